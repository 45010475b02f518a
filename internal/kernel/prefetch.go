package kernel

import "unsafe"

// Prefetch starts to bring the listed elements into the cache, so that their misses overlap
// each other and the work that comes first. Indexes outside the table are harmless.
func Prefetch[T any](table []T, indexes []int64) {
	var element T
	size := int(unsafe.Sizeof(element))
	prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(table))), size*len(table)), size, indexes)
}

func prefetch(table []byte, size int, indexes []int64) {
	var sum byte
	for _, index := range indexes[prefetchSIMD(unsafe.SliceData(table), size, indexes):] {
		if at := uint64(index) * uint64(size); at < uint64(len(table)) {
			sum += table[at]
		}
	}
	keep(sum)
}

// keep stops the compiler from dropping reads that are made only to fill the cache.
//
//go:noinline
func keep(byte) {}
