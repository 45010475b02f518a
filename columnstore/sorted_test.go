package columnstore

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Keys of every shape sort as a stable comparison sort has them, and are then found as a
// binary search finds them.
func TestOrderAndSeek(t *testing.T) {
	integers := slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return s.class != types.IntClass })
	for seed := range uint64(42) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := pick(r, 1+r.IntN(300), 1+r.IntN(3*BlockRows))
		columns := []*vector.Vector{integers[int(seed)%len(integers)].generate(r, rows, 0)}
		order := []int{0}
		if seed%2 == 1 {
			columns, order = append(columns, pick(r, integers...).generate(r, rows, 0)), []int{0, 1}
		}
		keys := KeysOf(columns, order)
		want := vector.Sequence(rows)
		slices.SortFunc(want, keys.compare)
		if !slices.Equal(keys.Order(), want) {
			t.Fatalf("seed %d: the order is wrong", seed)
		}
		var sorted [][]int64
		for _, row := range want {
			sorted = append(sorted, keys.Row(nil, row))
		}
		unique := len(order) == 1 && len(slices.CompactFunc(slices.Clone(sorted), slices.Equal)) == rows
		c := containerOf(t, NewCache(1<<30), new(vector.Scratch).Gather(columns, want).Columns...)
		var cursor Cursor
		cursor.Reset(NewSorted(c, order, unique))
		for range 500 {
			key := slices.Clone(sorted[pick(r, r.IntN(rows), min(r.IntN(4)*BlockRows, rows-1))])
			key[r.IntN(len(key))] += pick(r, 0, 0, 1, -1, anyInt(r))
			at, exists := slices.BinarySearchFunc(sorted, key, slices.Compare)
			if found := cursor.Seek(key); found != exists || cursor.Position() != int64(at) {
				t.Fatalf("seed %d: seeking %v gave %d, %v, and not %d, %v", seed, key, cursor.Position(), found, at, exists)
			}
			if exists && cursor.Next(key) != (at+1 < rows && slices.Equal(sorted[at+1], key)) {
				t.Fatalf("seed %d: Next is wrong after %v", seed, key)
			}
		}
		must(t, cursor.Err())
	}
}

func TestDeleteVectorAtEveryEpoch(t *testing.T) {
	const rows, epochs = 200, 12
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		var d DeleteVector
		died := map[int]catalog.Epoch{}
		for i := range 120 {
			row, epoch := r.IntN(rows), catalog.Epoch(1+i/epochs)
			if seed%2 == 1 {
				epoch = catalog.Epoch(1 + r.IntN(epochs))
			}
			if fresh := d.Delete(row, epoch); fresh != (died[row] == 0) {
				t.Fatalf("deleting row %d gave %v", row, fresh)
			} else if fresh {
				died[row] = epoch
			}
		}
		for epoch := range catalog.Epoch(epochs + 1) {
			mask := make([]uint64, kernel.MaskWords(rows))
			d.Visible(mask, rows, epoch)
			for row := range rows {
				if visible := mask[row/64]>>(row%64)&1 != 0; visible != (died[row] == 0 || died[row] > epoch) {
					t.Fatalf("row %d, deleted at %d, is visible at %d: %v", row, died[row], epoch, visible)
				}
			}
			if d.LenAt(epoch) != rows-kernel.CountMask(mask) {
				t.Fatalf("LenAt(%d) = %d", epoch, d.LenAt(epoch))
			}
		}
	}
}
