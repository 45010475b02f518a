//go:build !linux

package eager

func yield() {}
