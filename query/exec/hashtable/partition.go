package hashtable

import (
	"math"
	"math/bits"
	"slices"

	"pilaster/internal/kernel"
	"pilaster/internal/memory"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Partition splits the listed groups into n lists, so that equal keys of any tables of
// the same types land in lists of the same number.
func (t *Table) Partition(groups []int32, n int) [][]int32 {
	parts := make([][]int32, n)
	for i := range parts {
		parts[i] = make([]int32, 0, len(groups)/n*9/8)
	}
	t.eachHash(groups, func(batch []int32, hashes []int64) {
		for i, hash := range hashes {
			// The low half, since tables place keys by the high one.
			part := uint64(uint32(hash)) * uint64(n) >> 32
			parts[part] = append(parts[part], batch[i])
		}
	})
	return parts
}

// eachHash gives visit some groups at a time, with hashes that are the same in any table of the same types.
func (t *Table) eachHash(groups []int32, visit func(batch []int32, hashes []int64)) {
	var hashes []int64
	var column vector.Vector
	for batch := range slices.Chunk(groups, vector.BatchRows) {
		hashes = vector.Resize(hashes, len(batch))
		clear(hashes)
		for c, d := range t.domains {
			if d.keyType.Class() == types.DecimalClass {
				continue // each table codes these at a scale of its own
			}
			column.Gather(t.keys[c], batch)
			if d.strings.len() > 0 {
				for i, code := range column.Words {
					column.Words[i] = int64(d.strings.hashes[max(code, 0)])
				}
			}
			mix(hashes, &column)
		}
		for i, hash := range hashes {
			hashes[i] = int64(scramble(hash) >> 16)
		}
		visit(batch, hashes)
	}
}

// A set of hashes has at least this many bits for each group, of which about one in as many
// is then taken for shared in vain.
const hashBitsPerGroup = 8

// Overlap returns, for each table, the groups whose key another table may have too. Often
// they are few: keys may be nearly unique, and a scan in key order keeps workers' keys apart.
// With earlier, only the tables before each count.
func Overlap(tables []*Table, earlier bool, parallel func(n int, task func(i int) error) error) ([][]int32, error) {
	shared, marks := make([][]int32, len(tables)), make([][]int64, len(tables))
	lo, hi, dense := jointRange(tables)
	if !dense {
		total := 0
		for _, t := range tables {
			total += t.groups
		}
		lo, hi = 0, 1<<bits.Len(uint(total*hashBitsPerGroup))-1
	}
	sets := make([]*kernel.Bitset, len(tables))
	err := parallel(len(tables), func(i int) error {
		sets[i] = kernel.NewBitset(lo, hi)
		if marks[i] = tables[i].keys[0].Words; !dense {
			marks[i] = memory.Make[int64](0, tables[i].groups)
			tables[i].eachHash(vector.Sequence(tables[i].groups), func(_ []int32, hashes []int64) {
				for _, hash := range hashes {
					marks[i] = append(marks[i], hash&hi)
				}
			})
		}
		for _, key := range marks[i] {
			sets[i].Add(key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	keepRepeated(sets, earlier)
	return shared, parallel(len(tables), func(i int) error {
		if !slices.ContainsFunc(sets[i].Bits, func(word uint64) bool { return word != 0 }) {
			return nil
		}
		mask, keys := make([]uint64, kernel.MaskWords(len(marks[i]))), kernel.PackedWords(marks[i])
		kernel.FillMask(mask, keys.Len())
		keys.KeepSet(mask, sets[i])
		shared[i] = kernel.SelectMask(make([]int32, 64*len(mask)), mask, 0)
		return nil
	})
}

// keepRepeated leaves in each set the members that another has too, or an earlier one.
func keepRepeated(sets []*kernel.Bitset, earlier bool) {
	for at := range sets[0].Bits {
		var seen, repeated uint64
		for _, set := range sets {
			word := set.Bits[at]
			if earlier {
				set.Bits[at] &= seen
			}
			seen, repeated = seen|word, repeated|seen&word
		}
		for _, set := range sets {
			set.Bits[at] &= repeated
		}
	}
}

func jointRange(tables []*Table) (lo, hi int64, dense bool) {
	lo, hi = math.MaxInt64, math.MinInt64
	groups := 0
	for _, t := range tables {
		if len(t.keys) != 1 || t.domains[0].keyType.Class() != types.IntClass || t.keys[0].Nulls != nil || t.groups == 0 {
			return 0, 0, false
		}
		keys := t.keys[0].Words
		least, greatest := keys[0], keys[len(keys)-1]
		if t.mode != ascending {
			least, greatest = kernel.MinMax(keys)
		}
		lo, hi, groups = min(lo, least), max(hi, greatest), groups+t.groups
	}
	return lo, hi, uint64(hi-lo) <= uint64(bitsPerRow*groups/len(tables))
}
