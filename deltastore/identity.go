package deltastore

import (
	"bytes"
	"math"

	"github.com/zeebo/xxh3"

	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Identities names rows, with a vector for each column of a table's key, or for every
// column if it has none. NULL matches NULL, and NaN matches NaN.
type Identities []*vector.Vector

// IdentitiesOf returns the given columns of rows.
func IdentitiesOf(rows []*vector.Vector, columns []int) Identities {
	ids := make(Identities, len(columns))
	for i, column := range columns {
		ids[i] = rows[column]
	}
	return ids
}

// Codes returns, in dst's memory, a number for each of the rows from..to-1 that equal
// identities share: a lone integer itself, or else a hash. Codes are stored, so how they
// are made is part of the format.
func (ids Identities) Codes(dst []int64, from, to int) []int64 {
	dst = vector.Resize(dst, to-from)
	if len(ids) == 1 && ids[0].Class == types.IntClass {
		for i := range dst {
			dst[i] = ids[0].Value(from + i).Word
		}
		return dst
	}
	clear(dst)
	for _, v := range ids {
		if v.Class == types.IntClass && v.Layout == vector.Plain && v.Nulls == nil {
			for i, word := range v.Words[from:to] {
				dst[i] = mix(dst[i], word)
			}
			continue
		}
		for i := range dst {
			dst[i] = mix(dst[i], digest(v, from+i))
		}
	}
	return dst
}

// mix is the output function of SplitMix64, which is a bijection.
func mix(code, word int64) int64 {
	x := uint64(code) + uint64(word) + 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return int64(x ^ x>>31)
}

// digest returns a word that depends on a value, and not on its vector's layout.
func digest(v *vector.Vector, row int) int64 {
	switch {
	case v.IsNull(row):
		return math.MinInt64 + 1
	case v.Class == types.BytesClass:
		return int64(xxh3.Hash(v.Bytes(row)))
	case v.Class == types.DecimalClass:
		if coefficient, scale, ok := v.Decimal(row).Scaled(); ok {
			return coefficient ^ int64(scale)<<48
		}
		return int64(xxh3.Hash(v.Value(row).Bytes))
	default:
		return word(v, row)
	}
}

// word returns an integer or the bits of a float, with all NaNs alike.
func word(v *vector.Vector, row int) int64 {
	w := v.Value(row).Word
	if v.Class == types.FloatClass && math.IsNaN(math.Float64frombits(uint64(w))) {
		return -1
	}
	return w
}

// Same reports whether row i has the identity of row j of other.
func (ids Identities) Same(i int, other Identities, j int) bool {
	for column, a := range ids {
		if !sameValue(a, i, other[column], j) {
			return false
		}
	}
	return true
}

func sameValue(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Class == types.BytesClass:
		return bytes.Equal(a.Bytes(i), b.Bytes(j))
	case a.Layout == vector.Plain && b.Layout == vector.Plain && a.Class != types.FloatClass:
		return a.Words[i] == b.Words[j] && a.Scale == b.Scale
	case a.Class == types.DecimalClass:
		return bytes.Equal(a.Value(i).Bytes, b.Value(j).Bytes)
	default:
		return word(a, i) == word(b, j)
	}
}
