package columnstore

import (
	"cmp"
	"math/bits"
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/vector"
)

// Keys is integer sort keys, as a slice of equal length for each of their columns.
type Keys [][]int64

// KeysOf returns the given columns of rows as Keys, sharing their memory.
func KeysOf(rows []*vector.Vector, columns []int) Keys {
	keys := make(Keys, len(columns))
	for i, column := range columns {
		keys[i] = rows[column].Words
	}
	return keys
}

// Row returns one key, in dst's memory.
func (k Keys) Row(dst []int64, row int32) []int64 {
	dst = dst[:0]
	for _, column := range k {
		dst = append(dst, column[row])
	}
	return dst
}

// compare orders rows by key, and equal keys by row.
func (k Keys) compare(a, b int32) int {
	for _, column := range k {
		if column[a] != column[b] {
			return cmp.Compare(column[a], column[b])
		}
	}
	return cmp.Compare(a, b)
}

// Order returns the rows in the order of their keys. Equal keys keep their order.
func (k Keys) Order() []int32 {
	rows := vector.Sequence(len(k[0]))
	if !slices.IsSortedFunc(rows, k.compare) {
		k.sort(rows)
	}
	return rows
}

const (
	radixBits    = 11
	minRadixRows = 256
)

// sort orders ascending rows by radix on the leading bits in which the first column
// varies, and then each run that those bits leave tied.
func (k Keys) sort(rows []int32) {
	if len(rows) < minRadixRows {
		slices.SortFunc(rows, k.compare)
		return
	}
	values := make([]int64, len(rows))
	kernel.Gather(values, k[0], rows)
	lo, hi := kernel.MinMax(values)
	width := bits.Len64(uint64(hi - lo))
	shift := max(width-32, 0)
	for i, value := range values {
		values[i] = int64(uint64(value-lo)>>shift<<32) | int64(rows[i])
	}
	values = radixSort(values, 32, 32+width-shift)
	for i, value := range values {
		rows[i] = int32(value)
	}
	if shift == 0 {
		if k = k[1:]; len(k) == 0 {
			return
		}
	}
	for from, to := 0, 1; from < len(rows); from, to = to, to+1 {
		for to < len(rows) && values[to]>>32 == values[from]>>32 {
			to++
		}
		if to-from > 1 {
			k.sort(rows[from:to])
		}
	}
}

// radixSort stably orders values by the given bits. It overwrites them.
func radixSort(values []int64, fromBit, toBit int) []int64 {
	const digits = 1 << radixBits
	spare := make([]int64, len(values))
	for bit := fromBit; bit < toBit; bit += radixBits {
		var starts [digits]int32
		for _, value := range values {
			starts[uint64(value)>>(bit&63)%digits]++
		}
		var sum int32
		for digit, count := range &starts {
			starts[digit], sum = sum, sum+count
		}
		for _, value := range values {
			at := &starts[uint64(value)>>(bit&63)%digits]
			spare[*at] = value
			*at++
		}
		values, spare = spare, values
	}
	return values
}
