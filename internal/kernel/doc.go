// Package kernel holds the hot loops over plain slices.
//
// A mask has one bit a row, least significant bit first. A selection lists row numbers.
// Callers supply destinations, which are at least as long as the result.
//
// On amd64 each loop starts in AVX2 or AVX-512 assembly, chosen at run time, and portable
// Go finishes what that leaves. Elsewhere, and with the purego tag, the Go does it all.
package kernel

// The instruction sets, of which level is the one in use.
const (
	levelPortable = iota
	levelAVX2
	levelAVX512
)
