package safets

import (
	"iter"

	"pilaster/columnstore"
)

// Blocks yields what each stored block of a column takes, and each block of its paths.
func (t *Table) Blocks(ordinal int) iter.Seq[columnstore.BlockUsage] {
	return func(yield func(columnstore.BlockUsage) bool) {
		seen := map[*Container]bool{}
		for _, s := range t.layout.Slices {
			// Like StoredBytes, this counts all of a container that any slice still uses.
			for group := 0; !seen[s.Container] && group < s.Container.Groups(); group++ {
				for _, usage := range s.Container.Usage(group, ordinal) {
					if !yield(usage) {
						return
					}
				}
			}
			seen[s.Container] = true
		}
	}
}
