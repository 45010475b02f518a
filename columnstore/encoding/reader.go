package encoding

import (
	"encoding/binary"

	"pilaster/internal/unpack"
)

// Reader decodes stored bytes, which may be damaged.
type Reader struct{ unpack.Reader }

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{*unpack.NewReader(data)} }

// AppendCount appends a number that is not negative.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendBytes appends data after its length.
func AppendBytes(dst, data []byte) []byte { return append(AppendCount(dst, len(data)), data...) }
