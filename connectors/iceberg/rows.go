package iceberg

import (
	"context"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/vector"
	"pilaster/query/exec/gate"
	"pilaster/safets"
)

type groupMask [columnstore.BlockRows / 64]uint64

// piece is some rows of a row group.
type piece struct {
	group safets.RowGroup
	mask  *groupMask // nil for all that the snapshot sees
	rows  int
}

func maskedPiece(group safets.RowGroup, mask groupMask) piece {
	return piece{group, &mask, kernel.CountMask(mask[:])}
}

func (p piece) selected(into []int32) []int32 {
	mask := p.mask
	if mask == nil {
		mask = new(groupMask)
		p.group.Visible(mask[:])
	}
	return kernel.SelectMask(slices.Grow(into[:0], columnstore.BlockRows)[:columnstore.BlockRows], mask[:kernel.MaskWords(p.group.Len())], 0)
}

// selection is some rows of a table, in stored order.
type selection []piece

func (s selection) with(p piece) selection {
	if p.rows == 0 {
		return s
	}
	return append(s, p)
}

func (s selection) rows() (rows int64) {
	for _, p := range s {
		rows += int64(p.rows)
	}
	return rows
}

// spans divides the rows evenly into stretches of about limit or fewer.
func (s selection) spans(limit int64) (spans []selection) {
	all := s.rows()
	count := (all + limit - 1) / limit
	var from int
	var seen int64
	for i, p := range s {
		if seen += int64(p.rows); seen >= all*int64(len(spans)+1)/count {
			spans, from = append(spans, s[from:i+1]), i+1
		}
	}
	return spans
}

// stored reads one table of a snapshot, taking turns with queries.
type stored struct {
	*safets.Table
	// keyColumn is that of the storage key. The insert epoch follows it.
	keyColumn int
	gate      *gate.Gate
}

// readError is a failure to read the replica, which is one table's trouble.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func block(group safets.RowGroup, ordinal int) (*columnstore.Block, error) {
	b, err := safets.ColumnOnce(group, ordinal)
	if err != nil {
		return nil, readError{err}
	}
	return b, nil
}

// each holds a turn on a processor while it visits the pieces.
func (s stored) each(ctx context.Context, pieces selection, visit func(piece) error) error {
	s.gate.Enter(false)
	defer s.gate.Leave()
	for _, p := range pieces {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := visit(p); err != nil {
			return err
		}
		s.gate.Yield()
	}
	return nil
}

func (s stored) all() (all selection) {
	var mask groupMask
	for _, group := range s.Groups() {
		group.Visible(mask[:])
		all = all.with(piece{group: group, rows: kernel.CountMask(mask[:kernel.MaskWords(group.Len())])})
	}
	return all
}

// grewSince reports whether rows have come after an epoch. It may be true in vain.
func (s stored) grewSince(epoch catalog.Epoch) bool {
	return slices.ContainsFunc(s.Groups(), func(g safets.RowGroup) bool { return g.Stats(s.keyColumn+1).Max.Word > int64(epoch) })
}

// split returns the rows that were there at an epoch, and those that have come since.
func (s stored) split(ctx context.Context, epoch catalog.Epoch) (kept, added selection, err error) {
	err = s.each(ctx, s.all(), func(p piece) error {
		if stats := p.group.Stats(s.keyColumn + 1); stats.Max.Word <= int64(epoch) {
			kept = append(kept, p)
			return nil
		} else if stats.Min.Word > int64(epoch) {
			added = append(added, p)
			return nil
		}
		epochs, err := block(p.group, s.keyColumn+1)
		if err != nil {
			return err
		}
		var old, young groupMask
		p.group.Visible(young[:])
		old = young
		epochs.KeepRange(old[:kernel.MaskWords(p.group.Len())], 0, int64(epoch))
		for i := range young {
			young[i] &^= old[i]
		}
		kept, added = kept.with(maskedPiece(p.group, old)), added.with(maskedPiece(p.group, young))
		return nil
	})
	return kept, added, err
}

// eachKeys reads the storage keys of those pieces that are wanted, by the least and greatest key of their groups.
func (s stored) eachKeys(ctx context.Context, pieces selection, wanted func(p piece, least, greatest int64) bool, use func(p piece, rows []int32, keys []int64)) error {
	var rows []int32
	var keys, flat vector.Vector
	return s.each(ctx, pieces, func(p piece) error {
		if stats := p.group.Stats(s.keyColumn); !wanted(p, stats.Min.Word, stats.Max.Word) {
			return nil
		}
		b, err := block(p.group, s.keyColumn)
		if err == nil {
			rows = p.selected(rows)
			b.Read(rows, &keys)
			use(p, rows, keys.Flat(&flat).Words)
		}
		return err
	})
}

func (s stored) count(ctx context.Context, pieces selection) (census, error) {
	counts := census{}
	err := s.eachKeys(ctx, pieces, func(p piece, least, greatest int64) bool {
		if least>>pageBits == greatest>>pageBits {
			counts.add(least>>pageBits, p.rows)
			return false
		}
		counts.add(greatest>>pageBits, 0)
		return true
	}, func(_ piece, _ []int32, keys []int64) {
		for _, key := range keys {
			counts[key>>pageBits]++
		}
	})
	return counts, err
}

func (s *keySet) wants(_ piece, least, greatest int64) bool { return s.overlaps(least, greatest) }

// collect adds the keys of some rows to a set.
func (s stored) collect(ctx context.Context, pieces selection, into *keySet) error {
	return s.eachKeys(ctx, pieces, into.wants, func(_ piece, _ []int32, keys []int64) { into.add(keys) })
}

// among returns those of some rows whose keys are in a set.
func (s stored) among(ctx context.Context, pieces selection, set *keySet) (found selection, err error) {
	err = s.eachKeys(ctx, pieces, set.wants, func(p piece, rows []int32, keys []int64) {
		var mask groupMask
		for i, key := range keys {
			if has, _ := set.find(key); has {
				mask[rows[i]/64] |= 1 << (rows[i] % 64)
			}
		}
		found = found.with(maskedPiece(p.group, mask))
	})
	return found, err
}

// pieceReader reads some columns of pieces, a batch at a time.
type pieceReader struct {
	ordinals []int
	blocks   []*columnstore.Block
	vectors  []*vector.Vector
	rows     []int32
}

func newPieceReader(ordinals []int) *pieceReader {
	r := &pieceReader{ordinals: ordinals, blocks: make([]*columnstore.Block, len(ordinals))}
	for range ordinals {
		r.vectors = append(r.vectors, new(vector.Vector))
	}
	return r
}

func (r *pieceReader) read(p piece, use func([]*vector.Vector) error) (err error) {
	for i, ordinal := range r.ordinals {
		if r.blocks[i], err = block(p.group, ordinal); err != nil {
			return err
		}
	}
	r.rows = p.selected(r.rows)
	for rows := range slices.Chunk(r.rows, vector.BatchRows) {
		for i, b := range r.blocks {
			b.Read(rows, r.vectors[i])
		}
		if err := use(r.vectors); err != nil {
			return err
		}
	}
	return nil
}
