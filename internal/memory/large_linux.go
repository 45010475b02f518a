package memory

import "golang.org/x/sys/unix"

func adviseHuge(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_HUGEPAGE) // only advice, which a kernel may lack
}

// populate makes pages resident, and leaves what they hold.
func populate(start, length uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, length, unix.MADV_POPULATE_WRITE) // likewise
}
