package iceberg

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// A data file ends at about fileRows or fileBytes. One with a quarter of either is large enough to be left alone.
	fileRows  = 4 << 20
	fileBytes = 256 << 20
	// Smaller files are merged when tierFiles of them have a like number of rows.
	tierFiles = 8
	// A tiny file is rewritten as soon as it loses a row, since a file of deletes would cost as much.
	tinyRows  = 4096
	tinyBytes = 1 << 20
	// Any other is rewritten once one in deadShare of its rows is deleted.
	deadShare = 4
)

// chooseVictims returns the files whose live rows, if they have any, are written again beside so many new ones.
func chooseVictims(files []*dataFile, added int64) (victims []*dataFile) {
	var worn []*dataFile
	tiers := map[int][]*dataFile{}
	for _, f := range files {
		switch {
		case f.live == 0, f.dead != nil && f.Rows <= tinyRows && f.Bytes <= tinyBytes:
			victims = append(victims, f)
		case deadShare*(f.Rows-f.live) >= f.Rows:
			worn = append(worn, f)
		case f.Rows < fileRows/4 && f.Bytes < fileBytes/4:
			tier := (bits.Len64(uint64(f.live/tinyRows)) + 2) / 3
			tiers[tier] = append(tiers[tier], f)
		}
	}
	for _, tier := range tiers {
		if len(tier) >= tierFiles {
			victims = append(victims, tier...)
		}
	}
	// Scattered updates wear all files out together. They take turns, at a pace that keeps up, so that no cut waits for all.
	slices.SortFunc(worn, func(a, b *dataFile) int { return cmp.Compare(a.live*b.Rows, b.live*a.Rows) })
	for budget := max(fileRows, deadShare*added); len(worn) > 0 && budget > 0; worn = worn[1:] {
		victims, budget = append(victims, worn[0]), budget-worn[0].live
	}
	return victims
}
