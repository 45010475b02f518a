package memory

import (
	"math/bits"
	"sync"
	"unsafe"
	"weak"
)

// leastSpare is the fewest words that are worth keeping.
const leastSpare = 2048

// spares has, by the logarithm of their size, arrays of words that their owners are done with. Using one again saves clearing
// it and collecting it. They are held weakly, so they take no more room than other garbage.
var spares [bits.UintSize]struct {
	sync.Mutex
	arrays []weak.Pointer[int64]
}

// GrowWords returns words with room for n more, which may hold anything. If it moves them it recycles their old array.
func GrowWords(words []int64, n int) []int64 {
	need := len(words) + n
	if need <= cap(words) {
		return words
	}
	var moved []int64
	if need < leastSpare {
		moved = make([]int64, 0, max(need, 2*len(words)))
	} else {
		moved = takeWords(bits.Len(uint(need - 1)))
	}
	moved = append(moved, words...)
	Recycle(words)
	return moved
}

func takeWords(class int) []int64 {
	shelf := &spares[class]
	shelf.Lock()
	var first *int64
	for last := len(shelf.arrays) - 1; first == nil && last >= 0; last-- {
		first, shelf.arrays = shelf.arrays[last].Value(), shelf.arrays[:last]
	}
	if shelf.Unlock(); first == nil {
		return Make[int64](0, 1<<class)
	}
	return unsafe.Slice(first, 1<<class)[:0]
}

// Recycle gives up an array to which nothing else refers.
func Recycle(words []int64) {
	if cap(words) < leastSpare || bits.OnesCount(uint(cap(words))) != 1 {
		return
	}
	shelf, first := &spares[bits.TrailingZeros(uint(cap(words)))], weak.Make(unsafe.SliceData(words))
	shelf.Lock()
	defer shelf.Unlock()
	shelf.arrays = append(shelf.arrays, first)
}
