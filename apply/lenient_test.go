package apply

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

func applyLeniently(t *testing.T, s *Store, b *batcher) {
	batch := b.take()
	for _, changes := range batch.Tables {
		changes.Lenient = true
	}
	must(t, s.Apply(t.Context(), batch))
}

func TestLenientChangesAreUpsertsAndIdempotentDeletes(t *testing.T) {
	for _, keyType := range []types.Type{types.Int8, types.Text} {
		s, err := Open(Options{Dir: t.TempDir()})
		must(t, err)
		table := newTable(1, []int{0}, keyType, types.Int8)
		loadTable(t, s, table, 0, nil)
		random, b := rand.New(rand.NewPCG(1, 2)), new(batcher)
		pending, committed := map[int]row{}, map[int]row{}
		for round := range 200 {
			for range random.IntN(60) {
				key := random.IntN(25)
				r := row{integer(key), integer(random.Int64())}
				if keyType == types.Text {
					r[0] = text(strconv.Itoa(key))
				}
				switch random.IntN(9) {
				case 0:
					b.commit()
					committed = maps.Clone(pending)
				case 1, 2, 3, 4:
					b.add(table, capture.Delete, r, nil)
					delete(pending, key)
				default:
					b.add(table, capture.Update, r, r)
					pending[key] = r
				}
			}
			if applyLeniently(t, s, b); round%7 == 0 {
				must(t, s.Flush(t.Context()))
			}
			snapshot := s.Clock().Pin()
			expectRows(t, snapshot, table, slices.Collect(maps.Values(committed)))
			snapshot.Release()
		}

		absent := row{types.Value{Word: 99, Bytes: []byte("99")}, types.Null}
		b.add(table, capture.Update, absent, absent, 1)
		b.commit()
		applyLeniently(t, s, b)
		if got := s.Catalog().Table(1); got.State != catalog.Copying || got.Reason != capture.ErrNoOldRow.Error() {
			t.Errorf("a value was made up: the table is %s: %s", got.State, got.Reason)
		}
		must(t, s.Close())
	}
}
