package wire

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/segmentio/kafka-go/compress"
)

var errInflated = fmt.Errorf("it is larger than %d MiB", maxInflated>>20)

func inflate(compression compress.Compression, data []byte) ([]byte, error) {
	codec := compression.Codec()
	if compression == compress.Snappy {
		return inflateSnappy(data)
	} else if codec == nil {
		return nil, fmt.Errorf("codec %d is unknown", compression)
	}
	stream := codec.NewReader(bytes.NewReader(data))
	defer stream.Close()
	inflated := bytes.NewBuffer(make([]byte, 0, 8*len(data)))
	if n, err := inflated.ReadFrom(io.LimitReader(stream, maxInflated+1)); err != nil || n <= maxInflated {
		return inflated.Bytes(), err
	}
	return nil, errInflated
}

// inflateSnappy reads one block, or Java's framing of several. kafka-go's reader allocates whatever their lengths claim.
func inflateSnappy(data []byte) (inflated []byte, err error) {
	const magic, header = "\x82SNAPPY\x00", 16
	r, framed := newReader(data), bytes.HasPrefix(data, []byte(magic))
	if framed {
		r.Take(header)
	}
	for r.Len() > 0 {
		length := r.Len()
		if framed {
			length = int(r.int32())
		}
		block, at := r.bytes(length), len(inflated)
		size, err := snappy.DecodedLen(block)
		if err != nil {
			return nil, err
		} else if size > maxInflated-at {
			return nil, errInflated
		}
		inflated = slices.Grow(inflated, size)[:at+size]
		if _, err := snappy.Decode(inflated[at:], block); err != nil {
			return nil, err
		}
	}
	return inflated, r.Err()
}
