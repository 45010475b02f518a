//go:build !linux

package memory

func adviseHuge([]byte) {}

func populate(_, _ uintptr) {}
