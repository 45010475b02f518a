package apply

import (
	"cmp"
	"errors"

	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

var errNoRows = errors.New("the table's rows are being replaced")

// Find implements capture.Finder.
func (s *Store) Find(table catalog.TableID, filters []capture.Filter, each func([]*vector.Vector, int) error) (err error) {
	closed := s.state.View(func(w *state.Writer) { err = find(w.Generation(table), filters, each) })
	return cmp.Or(closed, err)
}

// Find implements capture.Finder.
func (l *load) Find(table catalog.TableID, filters []capture.Filter, each func([]*vector.Vector, int) error) (err error) {
	failure := l.store.state.Update(func(w *state.Writer) error {
		g, failure := l.tables[table].install(w)
		err = find(g, filters, each)
		return failure
	})
	return cmp.Or(failure, err)
}

// finder reads the filters' columns of each row group that their bounds allow, and the others only where a row passes.
type finder struct {
	filters []capture.Filter
	each    func([]*vector.Vector, int) error
	columns []*vector.Vector
	live    [columnstore.BlockRows / 64]uint64
	sel     []int32
}

func find(g *state.Generation, filters []capture.Filter, each func([]*vector.Vector, int) error) error {
	if g == nil {
		return errNoRows
	}
	f := &finder{filters: filters, each: each, columns: g.NewVectors()[:len(g.Columns)], sel: make([]int32, columnstore.BlockRows)}
	for _, p := range g.Partitions {
		for _, s := range p.Slices {
			for extent := range s.Extents() {
				s.Container.Undeleted(f.live[:], extent, state.LastEpoch)
				stats := func(column int) columnstore.Stats { return s.Container.Stats(extent.Group, column) }
				if err := f.search(extent.To, stats, func(column int) (*columnstore.Block, error) { return s.Container.Block(extent.Group, column) }); err != nil {
					return err
				}
			}
		}
		for delta := range p.Deltas() {
			for _, chunk := range delta.Chunks() {
				rows := chunk.Len()
				chunk.Deletes.Visible(f.live[:], rows, state.LastEpoch)
				stats := func(column int) columnstore.Stats { return chunk.Stats(column, rows) }
				if err := f.search(rows, stats, func(column int) (*columnstore.Block, error) { return chunk.Block(column, rows), nil }); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *finder) search(rows int, stats func(int) columnstore.Stats, block func(int) (*columnstore.Block, error)) error {
	var found [columnstore.BlockRows / 64]uint64
	words := kernel.MaskWords(rows)
	read := func(column int, sel []int32) error {
		b, err := block(column)
		if err == nil {
			b.Read(sel, f.columns[column])
		}
		return err
	}
	for _, filter := range f.filters {
		mask := f.live
		if filter.Bounded {
			if s := stats(filter.Columns[0]); !s.HasRange || s.Max.Word < filter.Min || s.Min.Word > filter.Max {
				continue
			}
			b, err := block(filter.Columns[0])
			if err != nil {
				return err
			}
			b.KeepRange(mask[:kernel.MaskWords(b.Len())], filter.Min, filter.Max)
		}
		sel := kernel.SelectMask(f.sel, mask[:words], 0)
		for i := 0; len(sel) > 0 && i < len(filter.Columns); i++ {
			if err := read(filter.Columns[i], sel); err != nil {
				return err
			}
		}
		for i, row := range sel {
			if filter.Wants(f.columns, i) {
				found[row/64] |= 1 << (row % 64)
			}
		}
	}
	sel := kernel.SelectMask(f.sel, found[:words], 0)
	for column := 0; len(sel) > 0 && column < len(f.columns); column++ {
		if err := read(column, sel); err != nil {
			return err
		}
	}
	for i := range sel {
		if err := f.each(f.columns, i); err != nil {
			return err
		}
	}
	return nil
}
