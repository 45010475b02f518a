package format

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"pilaster/internal/document"
	"pilaster/internal/unpack"
)

// Values that take no bytes in Avro take some in JSON, so what a record may grow to needs a bound.
const maxGrowth, growthAllowance = 256, 1 << 20

var errAvro = errors.New("it does not match its Avro schema")

// transcoder rewrites Avro's binary form as Connect's JSON.
type transcoder struct {
	schema  *avroSchema
	framing string

	in    unpack.Reader
	out   []byte
	limit int
}

func (x *transcoder) transcode(data []byte) ([]byte, error) {
	x.in, x.out, x.limit = *unpack.NewReader(data), x.out[:0], growthAllowance+maxGrowth*len(data)
	if x.value(x.schema.root, 0); x.in.Finish() != nil {
		return nil, errAvro
	}
	return x.out, nil
}

// require reports whether all is well, of which the condition is a part.
func (x *transcoder) require(condition bool) bool {
	if !condition {
		x.in.Fail("%w", errAvro)
	}
	return x.in.Err() == nil
}

func (x *transcoder) long() int64 { return x.in.Varint() }

func (x *transcoder) take(n int64) []byte {
	if !x.require(0 <= n && n <= int64(x.in.Len())) {
		return make([]byte, 8)
	}
	return x.in.Take(int(n))
}

// choose reads an index among n.
func (x *transcoder) choose(n int) (int64, bool) {
	i := x.long()
	return i, x.require(0 <= i && i < int64(n))
}

func (x *transcoder) value(t *avroType, depth int) {
	if !x.require(depth <= maxAvroDepth && len(x.out) <= x.limit) {
		return
	}
	switch t.kind {
	case "null":
		x.out = append(x.out, "null"...)
	case "boolean":
		x.out = strconv.AppendBool(x.out, x.take(1)[0] != 0)
	case "int", "long":
		x.out = strconv.AppendInt(x.out, x.long(), 10)
	case "float":
		x.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(x.take(4)))), 32)
	case "double":
		x.float(math.Float64frombits(binary.LittleEndian.Uint64(x.take(8))), 64)
	case "string":
		x.string()
	case "bytes":
		x.bytes(x.long())
	case "fixed":
		x.bytes(int64(t.Size))
	case "enum":
		if i, ok := x.choose(len(t.Symbols)); ok {
			x.out = document.AppendQuoted(x.out, []byte(t.Symbols[i]))
		}
	case "union":
		if i, ok := x.choose(len(t.parts)); ok {
			x.value(t.parts[i], depth+1)
		}
	case "record":
		x.out = append(x.out, '{')
		for i := range t.Fields {
			x.out = append(document.AppendQuoted(x.out, []byte(t.Fields[i].Name)), ':')
			x.value(t.parts[i], depth+1)
			x.out = append(x.out, ',')
		}
		x.close('}')
	case "array":
		x.blocks(t, '[', ']', depth)
	case "map":
		x.blocks(t, '{', '}', depth)
	}
}

func (x *transcoder) close(bracket byte) {
	if x.out[len(x.out)-1] == ',' {
		x.out = x.out[:len(x.out)-1]
	}
	x.out = append(x.out, bracket)
}

func (x *transcoder) blocks(t *avroType, opening, closing byte, depth int) {
	x.out = append(x.out, opening)
	for n := x.long(); n != 0; n = x.long() {
		if n < 0 {
			n, _ = -n, x.long() // the block's size follows
		}
		for ; n > 0 && x.in.Err() == nil; n-- {
			if t.kind == "map" {
				x.string()
				x.out = append(x.out, ':')
			}
			x.value(t.parts[0], depth+1)
			x.out = append(x.out, ',')
		}
	}
	x.close(closing)
}

func (x *transcoder) string() {
	text := x.take(x.long())
	x.require(utf8.Valid(text))
	x.out = document.AppendQuoted(x.out, text)
}

func (x *transcoder) bytes(n int64) {
	x.out = append(base64.StdEncoding.AppendEncode(append(x.out, '"'), x.take(n)), '"')
}

func (x *transcoder) float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		x.out = append(x.out, `"NaN"`...)
	case math.IsInf(f, 1):
		x.out = append(x.out, `"Infinity"`...)
	case math.IsInf(f, -1):
		x.out = append(x.out, `"-Infinity"`...)
	default:
		x.out = strconv.AppendFloat(x.out, f, 'g', -1, bits)
	}
}
