// Package kernel holds the hot loops over plain slices.
//
// A mask has one bit a row, least significant bit first. A selection lists row numbers.
// Callers supply destinations, which are at least as long as the result.
package kernel
