// Package encoding turns sequences of integers, floats and byte strings into compact
// bytes and back. It knows nothing of NULLs, types or files.
//
// Each sequence starts with a byte that names its scheme. Schemes nest: run lengths,
// deltas and dictionary codes are themselves integer sequences, encoded by whichever
// scheme suits them. The count of values is not stored; the reader supplies it.
// docs/storage-format.md gives the layouts.
package encoding

// MaxValues is the length of the longest sequence.
const MaxValues = 1 << 14
