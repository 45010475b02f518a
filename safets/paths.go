package safets

import "pilaster/columnstore"

// pathGroup is a RowGroup that may have paths of its jsonb columns as blocks of their own.
type pathGroup interface {
	HasPath(ordinal int, p columnstore.PathColumn) (stored, fits bool)
	PathStats(ordinal int, p columnstore.PathColumn) columnstore.Stats
	PathBlock(ordinal int, p columnstore.PathColumn) (*columnstore.Block, error)
}

// pathsOf looks through masks, which hide rows and leave the blocks as they are.
func pathsOf(group RowGroup) (pathGroup, bool) {
	if masked, ok := group.(*maskedGroup); ok {
		return pathsOf(masked.RowGroup)
	}
	g, ok := group.(pathGroup)
	return g, ok
}

// HasPath is columnstore.Container.HasPath for any row group.
func HasPath(group RowGroup, ordinal int, p columnstore.PathColumn) (stored, fits bool) {
	if g, ok := pathsOf(group); ok {
		return g.HasPath(ordinal, p)
	}
	return false, false
}

// PathStats is columnstore.Container.PathStats for any row group.
func PathStats(group RowGroup, ordinal int, p columnstore.PathColumn) columnstore.Stats {
	if g, ok := pathsOf(group); ok {
		return g.PathStats(ordinal, p)
	}
	return columnstore.Stats{Rows: group.Len(), Nulls: columnstore.UnknownNulls}
}

// PathBlock returns a path of a jsonb column of any row group.
func PathBlock(group RowGroup, ordinal int, p columnstore.PathColumn) (*columnstore.Block, error) {
	if g, ok := pathsOf(group); ok {
		return g.PathBlock(ordinal, p)
	}
	documents, err := group.Column(ordinal)
	if err != nil {
		return nil, err
	}
	return documents.Path(p), nil
}

func (g *storedGroup) HasPath(ordinal int, p columnstore.PathColumn) (stored, fits bool) {
	return g.container.HasPath(g.Group, ordinal, p)
}

func (g *storedGroup) PathStats(ordinal int, p columnstore.PathColumn) columnstore.Stats {
	return g.container.PathStats(g.Group, ordinal, p)
}

func (g *storedGroup) PathBlock(ordinal int, p columnstore.PathColumn) (*columnstore.Block, error) {
	return g.container.PathBlock(g.Group, ordinal, p)
}
