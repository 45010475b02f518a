package memory

import (
	"runtime"
	"unsafe"
)

const hugePage = 2 << 20

// Make is make for a slice that may be large and read at random. It asks for huge pages,
// without which most such reads would miss the TLB, and every 4 KB would cost a fault.
func Make[T any](length, capacity int) []T {
	s := make([]T, length, capacity)
	if size := capacity * int(unsafe.Sizeof(s[0])); size >= 2*hugePage {
		start := unsafe.Pointer(unsafe.SliceData(s))
		skip := int(-uintptr(start) % hugePage)
		adviseHuge(unsafe.Slice((*byte)(start), size)[skip : skip+(size-skip)/hugePage*hugePage])
	}
	return s
}

// prepareHeap asks for huge pages for the next so many bytes by which the heap grows, without
// touching them. Otherwise a query that meets a growing heap spends a quarter of its time in faults.
func prepareHeap(bytes int) {
	runtime.KeepAlive(Make[byte](bytes, bytes))
	runtime.GC()
}
