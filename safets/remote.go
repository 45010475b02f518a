package safets

import (
	"pilaster/columnstore"
	"pilaster/internal/catalog"
)

// Vouched returns the epoch of the snapshot that Vouch last took, if there is one.
func (c *Clock) Vouched() (epoch catalog.Epoch, known bool) {
	if s := c.vouched.Load(); s != nil {
		return s.version.Epoch, true
	}
	return 0, false
}

// remoteGroup is a RowGroup whose blocks may have to come from a bucket.
type remoteGroup interface {
	misses() int64
	prefetch(ordinal int, path columnstore.Path) bool
}

func remoteOf(group RowGroup) (remoteGroup, bool) {
	if masked, ok := group.(*maskedGroup); ok {
		return remoteOf(masked.RowGroup)
	}
	g, ok := group.(remoteGroup)
	return g, ok
}

// Misses is columnstore.Container.Misses for any row group.
func Misses(group RowGroup) int64 {
	if g, ok := remoteOf(group); ok {
		return g.misses()
	}
	return 0
}

// Prefetch is columnstore.Container.Prefetch for any row group.
func Prefetch(group RowGroup, ordinal int, path columnstore.Path) bool {
	g, ok := remoteOf(group)
	return !ok || g.prefetch(ordinal, path)
}

func (g *storedGroup) misses() int64 { return g.container.Misses() }

func (g *storedGroup) prefetch(ordinal int, path columnstore.Path) bool {
	return g.container.Prefetch(g.Group, ordinal, path)
}
