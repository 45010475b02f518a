package columnstore

import (
	"pilaster/internal/kernel"
)

// bitmaps has the rows of each of a block's few values, and those of NULL. A test of
// them reads an eighth of the bytes that the narrowest words take, and needs no pass for NULLs.
type bitmaps []bitmap

type bitmap struct {
	word int64
	null bool
	rows []uint64
}

// mapValues gives the block bitmaps, if words lists all that it has.
func (b *Block) mapValues(words []int64) {
	if words == nil {
		return
	}
	add := func(m bitmap) []uint64 {
		m.rows = make([]uint64, kernel.MaskWords(b.Len()))
		kernel.FillMask(m.rows, b.Len())
		b.KeepNulls(m.rows, m.null)
		b.mapped = append(b.mapped, m)
		return m.rows
	}
	for _, word := range words {
		b.words.KeepRange(add(bitmap{word: word}), word, word)
	}
	if b.form.Nulls != nil {
		add(bitmap{null: true})
	}
}

func (all bitmaps) bytes() (size int64) {
	for _, m := range all {
		size += 8 * int64(len(m.rows))
	}
	return size
}

// keep clears the rows that are NULL or whose word fails the test. It reads the bitmaps
// of the values that pass, or of the others if those are fewer.
func (all bitmaps) keep(mask []uint64, test func(word int64) bool) {
	var room [2][8][]uint64
	passing, failing := room[0][:0], room[1][:0]
	for _, m := range all {
		if !m.null && test(m.word) {
			passing = append(passing, m.rows)
		} else {
			failing = append(failing, m.rows)
		}
	}
	mask = mask[:len(all[0].rows)]
	switch {
	case len(passing) == 1:
		for i, rows := range passing[0][:len(mask)] {
			mask[i] &= rows
		}
	case len(failing) <= len(passing)+1:
		for _, rows := range failing {
			for i, rows := range rows[:len(mask)] {
				mask[i] &^= rows
			}
		}
	default:
		var union [BlockRows / 64]uint64
		for _, rows := range passing {
			for i, rows := range rows {
				union[i] |= rows
			}
		}
		for i := range mask {
			mask[i] &= union[i]
		}
	}
}
