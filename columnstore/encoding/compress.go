package encoding

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The schemes of a run of bytes.
const (
	bytesRaw byte = iota
	bytesZstd
)

const (
	// minCompressed is the size below which compressing is not worth a try.
	minCompressed = 128
	// maxZstdRatio is the most that zstd can achieve: a 128 KiB block in 4 bytes.
	maxZstdRatio = 1 << 15
	// zstdSlack is the room past the end that the decoder's fast path needs.
	zstdSlack = 16
)

// The constructors fail only on bad options, and these are fixed.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
)

// AppendCompressed appends data, compressed if that helps. It does not store the length.
func AppendCompressed(dst, data []byte) []byte {
	if len(data) >= minCompressed {
		buffer := newBuffer()
		defer releaseBuffer(buffer)
		*buffer = zstdEncoder().EncodeAll(data, *buffer)
		if len(*buffer) < len(data)-len(data)/16 {
			return AppendBytes(append(dst, bytesZstd), *buffer)
		}
	}
	return append(append(dst, bytesRaw), data...)
}

// Compressed returns, in new memory, the size bytes that AppendCompressed wrote.
func (r *Reader) Compressed(size int) []byte { return r.appendCompressed(nil, size) }

func (r *Reader) appendCompressed(dst []byte, size int) []byte {
	switch scheme := r.Byte(); scheme {
	case bytesRaw:
		return append(dst, r.Take(size)...)
	case bytesZstd:
		frame := r.Bytes()
		if size/maxZstdRatio > len(frame) {
			r.Fail("%d compressed bytes cannot hold %d", len(frame), size)
			return nil
		}
		dst = slices.Grow(dst, size+zstdSlack)
		data, err := zstdDecoder().DecodeAll(frame, dst[len(dst):len(dst):len(dst)+size+zstdSlack])
		if err != nil {
			r.Fail("zstd: %w", err)
		} else if len(data) != size {
			r.Fail("%d bytes were decompressed instead of %d", len(data), size)
		}
		return append(dst, data...) // where it lies already
	default:
		r.Fail("compression scheme %d is unknown", scheme)
		return nil
	}
}
