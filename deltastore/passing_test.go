package deltastore

import (
	"testing"

	"pilaster/columnstore"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

var passingColumns = []columnstore.Column{{ID: 1, Class: types.IntClass}, {ID: 2, Class: types.BytesClass}}

// samplePassing has three versions of one row, of which the first two share a value.
func samplePassing() PassingRecord {
	counts, bodies := vector.New(types.IntClass), vector.New(types.BytesClass)
	for n := range int64(3) {
		counts.AppendWord(n)
	}
	bodies.AppendBytes([]byte("kept"))
	bodies.AppendNull()
	p := &Passing{Series: 7, Born: []int64{1, 2, 4}, Died: []int64{2, 4, 5}, Columns: []*vector.Vector{counts, bodies}, Picks: map[int][]int64{1: {0, 0, 1}}}
	other := *p
	other.Series = 8
	return PassingRecord(nil).Append(&other).Append(p)
}

func TestPassingVersionsAreReadAtTheirEpochs(t *testing.T) {
	only, err := samplePassing().Only(7, 3, passingColumns)
	must(t, err)
	for _, record := range []PassingRecord{samplePassing(), only} {
		rows, count, err := record.At(7, 3, passingColumns)
		if must(t, err); count != 1 || rows[0].Words[0] != 1 || string(rows[1].Bytes(0)) != "kept" {
			t.Errorf("epoch 3 sees %d versions: %+v", count, rows)
		}
		if _, count, err = record.At(7, 5, passingColumns); err != nil || count != 0 {
			t.Errorf("epoch 5 sees %d versions (%v)", count, err)
		}
	}
}

func FuzzPassing(f *testing.F) {
	f.Add([]byte(samplePassing()))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, count, err := PassingRecord(data).At(7, 3, passingColumns)
		for i := 0; err == nil && i < len(rows); i++ {
			if rows[i].Len() != count {
				t.Fatalf("a column has %d of %d rows", rows[i].Len(), count)
			}
		}
	})
}
