package order

import "math/bits"

type item struct {
	word uint64
	row  int32
}

const insertionSortLimit = 32

// sortItems is a stable radix sort on the word, from its highest bits that differ.
func sortItems(items, spare []item) {
	if len(items) <= insertionSortLimit {
		insertionSort(items)
		return
	}
	lo, hi, ordered := items[0].word, items[0].word, true
	for _, it := range items {
		ordered = ordered && it.word >= hi
		lo, hi = min(lo, it.word), max(hi, it.word)
	}
	if ordered {
		return
	}
	shift := max(bits.Len64(hi-lo), 8) - 8
	var next [256]int32
	for _, it := range items {
		next[byte((it.word-lo)>>shift)]++
	}
	total := int32(0)
	for i, count := range next {
		next[i], total = total, total+count
	}
	for _, it := range items {
		digit := byte((it.word - lo) >> shift)
		spare[next[digit]] = it
		next[digit]++
	}
	copy(items, spare)
	if shift == 0 {
		return
	}
	start := int32(0)
	for _, end := range next {
		if end-start > 1 {
			sortItems(items[start:end], spare)
		}
		start = end
	}
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, at := items[i], i
		for ; at > 0 && items[at-1].word > it.word; at-- {
			items[at] = items[at-1]
		}
		items[at] = it
	}
}
