package mover

import (
	"context"
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// windowRows is how many rows a rewrite gathers at once.
const windowRows = 4096

// rewrite sorts the rows of chunks or slices into one container, and purges on the way.
//
// Snapshots keep the containers and chunks that they began with, so the result serves only
// those from the present safe timestamp on, and needs no version that is dead by then, unless it is retained.
// Those that history needs go to a part, which no current query reads.
type rewrite struct {
	files   *state.Files
	schema  *state.Schema
	safe    catalog.Epoch
	horizon catalog.Epoch // what is dead by then is purged
	pieces  []*piece
	fresh   bool                  // the locator has no entries for the rows
	rest    func(context.Context) // if set, is called between windows

	out       *output // nil if no row is left
	positions []int32 // in the result, of each kept row of each piece in turn
	scratch   vector.Vector

	past partWriter // takes the purged versions that history needs
	dead []*vector.Vector
	died []int64
}

// piece is a chunk, or rows from..to-1 of a row group.
type piece struct {
	chunk     *deltastore.Chunk
	container *state.Container
	group     int
	from, to  int
	share     float64 // of the chunk or group, that one row is
	deletes   *columnstore.DeleteVector

	kept   []int32
	first  int // the index in positions of kept[0]
	left   int // kept rows that are not yet written
	blocks []*columnstore.Block

	window []int32 // its rows in the present window
	offset int32   // of those in the gathered vectors
}

func (r *rewrite) addChunks(chunks []*deltastore.Chunk) {
	r.fresh = true
	for _, chunk := range chunks {
		r.pieces = append(r.pieces, &piece{chunk: chunk, to: chunk.Len(), share: 1 / float64(chunk.Len()), deletes: &chunk.Deletes})
	}
}

func (r *rewrite) addSlices(all []state.Slice) {
	for _, s := range all {
		for e := range s.Extents() {
			r.pieces = append(r.pieces, &piece{
				container: s.Container, group: e.Group, from: e.From, to: e.To, deletes: &s.Container.Deletes[e.Group],
				share: 1 / float64(s.Container.GroupRows(e.Group)),
			})
		}
	}
}

// appendTo adds the selected rows of one of a piece's columns to dst.
func (r *rewrite) appendTo(dst *vector.Vector, p *piece, column int, sel []int32) (err error) {
	if p.chunk != nil {
		dst.AppendRows(p.chunk.Columns()[column], sel)
		return nil
	}
	if p.blocks == nil {
		p.blocks = make([]*columnstore.Block, len(p.container.Columns()))
	}
	if p.blocks[column] == nil {
		// Long strings are not held whole, for each of the slices at once.
		if paged, err := p.container.AppendPaged(dst, p.group, column, sel); paged || err != nil {
			return err
		}
		if p.blocks[column], err = p.container.BlockOnce(p.group, column); err != nil {
			return err
		}
	}
	p.blocks[column].Read(sel, &r.scratch)
	dst.Append(&r.scratch)
	return nil
}

// choose lists the rows of a piece that some later snapshot may see.
func (r *rewrite) choose(p *piece) error {
	var mask [columnstore.BlockRows / 64]uint64
	p.deletes.Visible(mask[:], p.to, r.horizon)
	words := kernel.MaskWords(p.to)
	p.kept = kernel.SelectMask(make([]int32, 64*words), mask[:words], 0)
	skipped, _ := slices.BinarySearch(p.kept, int32(p.from))
	if p.kept = p.kept[skipped:]; p.deletes.LenAt(r.safe+1) == p.deletes.LenAt(r.safe) {
		return nil
	}
	// Nobody will see what the open transaction both made and deleted.
	epochs := new(vector.Vector)
	if err := r.appendTo(epochs, p, r.schema.StorageKeyColumn()+1, p.kept); err != nil {
		return err
	}
	p.deletes.Visible(mask[:], p.to, r.safe+1)
	n := 0
	for i, row := range p.kept {
		if epochs.Words[i] <= int64(r.safe) || mask[row/64]>>(row%64)&1 != 0 {
			p.kept[n] = row
			n++
		}
	}
	p.kept = p.kept[:n]
	return nil
}

// sort returns the indexes of the kept rows in key order, and the piece of each.
func (r *rewrite) sort(ctx context.Context) (order, owners []int32, err error) {
	for i, p := range r.pieces {
		if err := r.choose(p); err != nil {
			return nil, nil, err
		}
		p.first, p.left, p.blocks = len(owners), len(p.kept), nil
		owners = append(owners, slices.Repeat([]int32{int32(i)}, len(p.kept))...)
	}
	var keys columnstore.Keys
	for _, column := range r.schema.Order() {
		values := &vector.Vector{Words: make([]int64, 0, len(owners))}
		for _, p := range r.pieces {
			if len(p.kept) > 0 && err == nil {
				err = r.appendTo(values, p, column, p.kept)
			}
			p.blocks = nil
		}
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, values.Words)
	}
	return keys.Order(), owners, context.Cause(ctx)
}

func (r *rewrite) build(ctx context.Context) error {
	order, owners, err := r.sort(ctx)
	for _, p := range r.pieces {
		if err == nil && p.left == 0 {
			err = r.archive(p)
			p.blocks = nil
		}
	}
	if err != nil {
		return err
	}
	if len(order) == 0 {
		return r.past.finish()
	}
	if r.out, err = newOutput(r.files, r.schema, r.fresh); err != nil {
		return err
	}
	r.positions = make([]int32, len(order))
	for position, i := range order {
		r.positions[i] = int32(position)
	}
	gathered, sel := r.schema.NewVectors(), make([]int32, 0, windowRows)
	var involved []*piece
	for len(order) > 0 {
		sel, involved = sel[:0], involved[:0]
		// A window ends with a row group, so that only one group of each slice is in memory. It
		// also holds no more than a group's worth of rows, which bounds its bytes if they are wide.
		for exhausted, groups := false, 0.0; !exhausted && groups < 1 && len(sel) < min(windowRows, len(order)); {
			i := order[len(sel)]
			p := r.pieces[owners[i]]
			if len(p.window) == 0 {
				involved = append(involved, p)
			}
			sel = append(sel, int32(len(p.window)))
			p.window = append(p.window, p.kept[int(i)-p.first])
			p.left--
			exhausted, groups = p.left == 0, groups+p.share
		}
		if err := r.gather(gathered, involved); err != nil {
			return err
		}
		for n := range sel {
			sel[n] += r.pieces[owners[order[n]]].offset
		}
		if err := r.out.append(gathered, sel); err != nil {
			return err
		}
		if r.rest != nil {
			r.rest(ctx)
		}
		if order = order[len(sel):]; ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if err := r.past.finish(); err != nil {
		return err
	}
	return r.out.finish(r.safe)
}

// gather sets the vectors to the pieces' windows, end to end.
func (r *rewrite) gather(gathered []*vector.Vector, pieces []*piece) error {
	for column, v := range gathered {
		v.Reset(v.Class)
		for _, p := range pieces {
			p.offset = int32(v.Len())
			if err := r.appendTo(v, p, column, p.window); err != nil {
				return err
			}
		}
	}
	for _, p := range pieces {
		if p.window = p.window[:0]; p.left == 0 {
			if err := r.archive(p); err != nil { // while its blocks are at hand
				return err
			}
			p.blocks, p.window = nil, nil
		}
	}
	return nil
}

// install adds the result to a generation, with the deletions that its rows have met since.
func (r *rewrite) install(w *state.Writer, g *state.Generation) error {
	if r.past.install(w, g.Series); r.out == nil {
		return nil
	}
	var deaths []state.Death
	result := r.out.rows
	for _, p := range r.pieces {
		if p.deletes.Newest() <= r.horizon {
			continue
		}
		for row, epoch := range p.deletes.Since(0) {
			if epoch <= r.horizon {
				continue
			}
			if i, kept := slices.BinarySearch(p.kept, int32(row)); kept {
				group, row := result.Locate(int64(r.positions[p.first+i]))
				deaths = append(deaths, state.Death{Place: state.Place{Container: result, Group: int32(group), Row: int32(row)}, Epoch: epoch})
			}
		}
	}
	w.DeleteAll(deaths)
	return r.out.install(g)
}

// Spill writes row versions straight to a container of the generation, and not to the log.
// It is for a batch that turns out too large for memory, and is called within its Update.
func Spill(files *state.Files, w *state.Writer, g *state.Generation, rows []*vector.Vector) error {
	out, err := newOutput(files, g.Schema, true)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := out.append(rows, columnstore.KeysOf(rows, g.Order()).Order()); err != nil {
		return err
	}
	if err := out.finish(w.Head.Epoch); err != nil {
		return err
	}
	return out.install(g)
}
