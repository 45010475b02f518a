package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// These read /proc, and so fail on any system but Linux.

// CPUTime returns the processor time of a process and of its children, living and ended.
func CPUTime(pid int) (time.Duration, error) {
	const tick, firstTime = 10 * time.Millisecond, 11 // after the name come user, system, and both for ended children
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	var total time.Duration
	for _, field := range strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[firstTime : firstTime+4] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	if err != nil {
		return 0, err
	}
	for _, field := range strings.Fields(string(children)) {
		child, _ := strconv.Atoi(field) // the kernel wrote it
		used, err := CPUTime(child)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
			return CPUTime(pid) // it has ended, and its time is now its parent's
		}
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

// PeakMemory returns the most bytes that a process has had resident.
func PeakMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kilobytes int64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kilobytes)
	return kilobytes << 10, err
}
