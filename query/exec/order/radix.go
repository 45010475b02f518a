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
	var ends [256]int32
	if _, exact := distribute(items, spare, &ends); exact {
		return
	}
	start := int32(0)
	for _, end := range ends {
		if end-start > 1 {
			sortItems(items[start:end], spare)
		}
		start = end
	}
}

// distribute orders items by the highest byte in which they differ, and leaves in next
// where each bucket ends, unless they were in order already. exact says that they now are.
func distribute(items, spare []item, next *[256]int32) (moved, exact bool) {
	lo, hi, ordered := items[0].word, items[0].word, true
	for _, it := range items {
		ordered = ordered && it.word >= hi
		lo, hi = min(lo, it.word), max(hi, it.word)
	}
	if ordered {
		return false, true
	}
	shift := max(bits.Len64(hi-lo), 8) - 8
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
	return true, shift == 0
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
