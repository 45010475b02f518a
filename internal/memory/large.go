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
func prepareHeap(bytes int) *frontier {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(Make[byte](bytes, bytes))))
	runtime.GC()
	first := start + -start%hugePage
	return &frontier{start: start, next: first, end: start + uintptr(bytes)}
}

// frontier is how far those pages are resident. The first touch of one can take milliseconds, which would show in the lag.
type frontier struct{ start, next, end uintptr }

// stayAhead faults in the pages that a heap of so many bytes will grow into next.
func (f *frontier) stayAhead(heap int64) {
	const lead = 16 * hugePage
	for ; f.next+hugePage <= min(f.start+uintptr(max(heap, 0))+lead, f.end); f.next += hugePage {
		populate(f.next, hugePage)
	}
}
