package state

import (
	"cmp"
	"slices"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// LastEpoch sees every deletion, committed or not, as the locator does.
const LastEpoch = ^catalog.Epoch(0)

// Place is where a row version is: in a chunk, or else in a row group of a container.
type Place struct {
	Chunk      *deltastore.Chunk
	Container  *Container
	Group, Row int32
	StorageKey int64
}

// Value returns a vector that has one column of the row, perhaps scratch, and its row there.
func (p *Place) Value(column int, scratch *vector.Vector) (*vector.Vector, int, error) {
	if p.Chunk != nil {
		return p.Chunk.Columns()[column], int(p.Row), nil
	}
	return scratch, 0, p.Container.Value(int(p.Group), column, int(p.Row), scratch)
}

// Delete hides a row version from epoch on. It returns false if it was deleted before.
func (w *Writer) Delete(p *Place, epoch catalog.Epoch) bool {
	if p.Chunk != nil {
		return p.Chunk.Deletes.Delete(int(p.Row), epoch)
	}
	c := p.Container
	if !c.unsaved {
		c.unsaved, w.unsaved[c] = true, w.Head.LogEnd
	}
	if c.from != 0 { // one that is new has its deletions saved with its manifest
		w.Entry.Place(c.ID, c.GroupStart(int(p.Group))+int64(p.Row), epoch)
	}
	return c.Deletes[p.Group].Delete(int(p.Row), epoch)
}

// Death is the deletion of a row version.
type Death struct {
	Place
	Epoch catalog.Epoch
}

// DeleteAll deletes in the order of epochs, which keeps delete vectors quick to read.
func (w *Writer) DeleteAll(deaths []Death) {
	slices.SortFunc(deaths, func(a, b Death) int { return cmp.Compare(a.Epoch, b.Epoch) })
	for i := range deaths {
		w.Delete(&deaths[i].Place, deaths[i].Epoch)
	}
}

// DeleteKeys turns deletions by storage key into deletions by position, in one pass over the
// row groups that may hold them. It ignores versions that are deleted or purged already.
func (g *Generation) DeleteKeys(d deltastore.Deletions) error {
	if len(d.Rows) == 0 {
		return nil
	}
	doomed := newDoomedKeys(d)
	var storageKeys vector.Vector
	for _, p := range g.Partitions {
		for delta := range p.Deltas() {
			for _, chunk := range delta.Chunks() {
				keys := deltastore.StorageKeys(chunk.Columns()).Words
				if doomed.within(keys[0], keys[len(keys)-1]) {
					doomed.match(keys, Place{Chunk: chunk})
				}
			}
		}
		for _, s := range p.Slices {
			if s.Container.lastKey < doomed.keys[0] {
				continue
			}
			for extent := range s.Extents() {
				if stats := s.Container.Stats(extent.Group, g.StorageKeyColumn()); !doomed.within(stats.Min.Word, stats.Max.Word) {
					continue
				}
				block, err := s.Container.BlockOnce(extent.Group, g.StorageKeyColumn())
				if err != nil {
					return err
				}
				block.ReadRange(extent.From, extent.To, &storageKeys)
				doomed.match(storageKeys.Words, Place{Container: s.Container, Group: int32(extent.Group), Row: int32(extent.From)})
			}
		}
	}
	g.writer.DeleteAll(doomed.found)
	return nil
}

// doomedKeys is a set of storage keys to be deleted.
type doomedKeys struct {
	keys, epochs []int64 // ascending by key
	filter       []bool  // by the low bits of a key, whether it may be in the set
	found        []Death
}

func newDoomedKeys(d deltastore.Deletions) *doomedKeys {
	const maxFilter = 1 << 24
	size := 64
	for size < min(32*len(d.Rows), maxFilter) {
		size *= 2
	}
	s := &doomedKeys{filter: make([]bool, size)}
	for _, i := range (columnstore.Keys{d.Rows}).Order() {
		s.keys, s.epochs = append(s.keys, d.Rows[i]), append(s.epochs, d.Epochs[i])
		s.filter[d.Rows[i]&int64(size-1)] = true
	}
	return s
}

func (s *doomedKeys) within(lo, hi int64) bool {
	i, _ := slices.BinarySearch(s.keys, lo)
	return i < len(s.keys) && s.keys[i] <= hi
}

// match looks for doomed keys among those of the rows that begin at first.
func (s *doomedKeys) match(keys []int64, first Place) {
	for row, key := range keys {
		if !s.filter[key&int64(len(s.filter)-1)] {
			continue
		}
		if i, found := slices.BinarySearch(s.keys, key); found {
			place := first
			place.Row += int32(row)
			s.found = append(s.found, Death{place, catalog.Epoch(s.epochs[i])})
		}
	}
}

// SaveDeletions journals a container's new deletions by position, so that the records that
// have them by storage key can go.
func (w *Writer) SaveDeletions(c *Container) {
	if !c.unsaved {
		return
	}
	var d deltastore.Deletions
	for group := range c.Deletes {
		for row, epoch := range c.Deletes[group].Since(c.saved[group]) {
			d.Add(c.GroupStart(group)+int64(row), epoch)
		}
		c.saved[group] = c.Deletes[group].Len()
	}
	if len(d.Rows) > 0 {
		w.Entry.SaveDeletions(c.ID, w.files.newID(), &d)
	}
	c.unsaved = false
	delete(w.unsaved, c)
}

// UnsavedBefore returns the containers with deletions that only records before position have.
func (w *Writer) UnsavedBefore(position deltastore.LogPosition) (containers []*Container) {
	for c, since := range w.unsaved {
		if since < position {
			containers = append(containers, c)
		}
	}
	return containers
}
