package eager

import "syscall"

// yield lets the peer run, if it waits for this processor.
func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
