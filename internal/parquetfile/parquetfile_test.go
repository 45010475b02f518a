package parquetfile

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pilaster/internal/memory"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// write makes a file of one column. Its budget leaves no room to spare, so a row group ends with each batch.
func write(t rapid.TB, column Column, batches ...*vector.Vector) ([]byte, *Summary) {
	var file bytes.Buffer
	budget := memory.NewBudget(0)
	w, err := NewWriter(&file, []Column{column}, types.DefaultFormat, budget.Open())
	for i := 0; err == nil && i < len(batches); i++ {
		err = w.Write(batches[i : i+1])
	}
	if err != nil {
		t.Fatal(err)
	}
	summary, err := w.Close()
	if err != nil || summary.Bytes != int64(file.Len()) || budget.Used() != 0 {
		t.Fatalf("%v: %+v, for %d bytes, with %d still held", err, summary, file.Len(), budget.Used())
	}
	return file.Bytes(), summary
}

var sequence = Column{Name: "n", Source: types.Int8, Type: TypeOf(types.Int8), Required: true, Ascending: true}

func TestIntegersComeBackAcrossRowGroups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, got []int64
		var batches []*vector.Vector
		for _, words := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64(), 1, 300), 1, 4).Draw(t, "batches") {
			want, batches = append(want, words...), append(batches, &vector.Vector{Words: words})
		}
		file, summary := write(t, sequence, batches...)
		err := ReadAscending(bytes.NewReader(file), summary.Bytes, "n", func(values []int64) { got = append(got, values...) })
		if err != nil || !slices.Equal(got, want) || len(summary.Groups) != len(batches) || summary.Groups[0] != int64(len(magic)) {
			t.Fatalf("%v: got %v in the groups %v", err, got, summary.Groups)
		}
		if c := summary.Columns[0]; int64(binary.LittleEndian.Uint64(c.Min)) != slices.Min(want) || int64(binary.LittleEndian.Uint64(c.Max)) != slices.Max(want) {
			t.Fatalf("the bounds are %x and %x", c.Min, c.Max)
		}
	})
}

func TestDecimalsAreBoundedAsSignedNumbers(t *testing.T) {
	signed := func(bound []byte) *big.Int {
		n := new(big.Int).SetBytes(bound)
		return n.Sub(n, new(big.Int).Lsh(big.NewInt(int64(bound[0]>>7)), uint(8*len(bound))))
	}
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.IntRange(1, maxDigits).Draw(t, "precision")
		digits := rapid.StringOfN(rapid.RuneFrom([]rune("0123456789")), 1, precision, -1)
		var numbers []*big.Int
		var batches []*vector.Vector
		for range rapid.IntRange(1, 3).Draw(t, "batches") {
			v := vector.New(types.DecimalClass)
			for _, text := range rapid.SliceOfN(digits, 1, 5).Draw(t, "values") {
				text = rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign") + text
				n, _ := new(big.Int).SetString(text, 10)
				if err := v.AppendText(types.Numeric, []byte(text), types.DefaultFormat); err != nil {
					t.Fatal(err)
				}
				numbers = append(numbers, n)
			}
			v.AppendNull()
			batches = append(batches, v)
		}
		_, summary := write(t, Column{Name: "n", Source: types.Numeric, Type: Type{Kind: Decimal, Precision: int32(precision)}}, batches...)
		c, least, greatest := summary.Columns[0], slices.MinFunc(numbers, (*big.Int).Cmp), slices.MaxFunc(numbers, (*big.Int).Cmp)
		if signed(c.Min).Cmp(least) != 0 || signed(c.Max).Cmp(greatest) != 0 || c.Nulls != int64(len(batches)) {
			t.Fatalf("%v has %+v", numbers, c)
		}
	})
}

func TestStringsAreBoundedUnlessTheyAreLong(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []string
		var batches []*vector.Vector
		for _, texts := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[aé😀]{0,2}|z{200}`), 1, 5), 1, 3).Draw(t, "batches") {
			v := vector.New(types.BytesClass)
			for _, text := range texts {
				v.AppendBytes([]byte(text))
			}
			all, batches = append(all, texts...), append(batches, v)
		}
		_, summary := write(t, Column{Name: "s", Source: types.Text, Type: Text}, batches...)
		c, long := summary.Columns[0], slices.Contains(all, strings.Repeat("z", 200))
		if c.Min == nil && !long || c.Min != nil && (string(c.Min) != slices.Min(all) || string(c.Max) != slices.Max(all) || len(c.Max) > maxBoundBytes) {
			t.Fatalf("%q has the bounds %q and %q", all, c.Min, c.Max)
		}
	})
}

func FuzzReadAscending(f *testing.F) {
	file, _ := write(f, sequence, &vector.Vector{Words: []int64{1, 2, 3, 1 << 40}})
	f.Add(file)
	f.Fuzz(func(_ *testing.T, file []byte) {
		_ = ReadAscending(bytes.NewReader(file), int64(len(file)), "n", func([]int64) {}) // it must only not panic
	})
}
