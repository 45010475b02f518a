package safets

import "pilaster/columnstore"

// ColumnOnce is a group's Column for a reader that will not ask again. It evicts nothing that queries use.
func ColumnOnce(group RowGroup, ordinal int) (*columnstore.Block, error) {
	if stored, ok := group.(*storedGroup); ok {
		return stored.container.BlockOnce(stored.Group, ordinal)
	}
	return group.Column(ordinal)
}
