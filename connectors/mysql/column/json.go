package column

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"pilaster/connectors/mysql/wire"
	"pilaster/internal/document"
)

// The tags of MySQL's binary JSON.
const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	literalTag
	int16Tag
	uint16Tag
	int32Tag
	uint32Tag
	int64Tag
	uint64Tag
	doubleTag
	stringTag
	opaqueTag = 15
)

// maxJSONDepth is the server's limit.
const maxJSONDepth = 100

// jsonPrinter prints a document as the server does.
type jsonPrinter struct {
	out []byte
	// budget is the bytes that values may yet take. Offsets that overlap could otherwise make the text grow exponentially.
	budget int
}

func appendJSON(dst, cell []byte) ([]byte, error) {
	if len(cell) == 0 { // what a NOT NULL column gets in place of a missing value
		return append(dst, "null"...), nil
	}
	p := jsonPrinter{out: dst, budget: len(cell)}
	if !p.value(cell[0], cell[1:], 0) {
		return dst, errMalformed
	}
	return p.out, nil
}

func (p *jsonPrinter) value(tag byte, data []byte, depth int) bool {
	c := wire.Cursor{Rest: data}
	switch tag {
	case smallObject, largeObject, smallArray, largeArray:
		return depth <= maxJSONDepth && p.container(tag, data, depth)
	case literalTag:
		p.out = append(p.out, [...]string{"null", "true", "false"}[min(c.Uint(1), 2)]...)
	case int16Tag, int32Tag, int64Tag:
		size := 2 << ((tag - int16Tag) / 2)
		p.out = strconv.AppendInt(p.out, int64(c.Uint(size))<<(64-8*size)>>(64-8*size), 10)
	case uint16Tag, uint32Tag, uint64Tag:
		p.out = strconv.AppendUint(p.out, c.Uint(2<<((tag-uint16Tag)/2)), 10)
	case doubleTag:
		p.double(math.Float64frombits(c.Uint(8)))
	case stringTag:
		p.out = document.AppendQuoted(p.out, p.counted(&c))
	case opaqueTag:
		if !p.opaque(byte(c.Uint(1)), p.counted(&c)) {
			return false
		}
	default:
		return false
	}
	return !c.Short && p.budget >= 0
}

func (p *jsonPrinter) counted(c *wire.Cursor) []byte {
	length, n := binary.Uvarint(c.Rest)
	c.Short = c.Short || n <= 0
	c.Bytes(n)
	data := c.Bytes(int(length))
	p.budget -= len(data)
	return data
}

func (p *jsonPrinter) container(tag byte, data []byte, depth int) bool {
	width, brackets := 2+2*int(tag&1), "[]"
	keys := wire.Cursor{Rest: data}
	count := int(keys.Uint(width))
	keys.Bytes(width)
	values := keys
	if tag <= largeObject {
		values.Bytes(count * (width + 2))
		brackets = "{}"
	}
	p.out = append(p.out, brackets[0])
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ", "...)
		}
		if tag <= largeObject {
			at := wire.Cursor{Rest: data}
			at.Bytes(int(keys.Uint(width)))
			key := at.Bytes(int(keys.Uint(2)))
			p.out, p.budget, values.Short = append(document.AppendQuoted(p.out, key), ": "...), p.budget-len(key), values.Short || at.Short
		}
		tag, content := byte(values.Uint(1)), values.Bytes(width)
		if inlined := tag >= literalTag && tag <= uint16Tag || width == 4 && (tag == int32Tag || tag == uint32Tag); !inlined {
			content = data[min(int(wire.Uint(content)), len(data)):]
		}
		if p.budget--; values.Short || p.budget < 0 || !p.value(tag, content, depth+1) {
			return false
		}
	}
	p.out = append(p.out, brackets[1])
	return !values.Short
}

// double uses an exponent where the server does, and marks a whole number as a double.
func (p *jsonPrinter) double(x float64) {
	size, start := math.Abs(x), len(p.out)
	if size == 0 || size >= 1e-15 && (size < 1e15 || x != math.Trunc(x)) {
		if p.out = strconv.AppendFloat(p.out, x, 'f', -1, 64); x == math.Trunc(x) {
			p.out = append(p.out, ".0"...)
		}
		return
	}
	p.out = strconv.AppendFloat(p.out, x, 'e', -1, 64)
	if plus := bytes.IndexByte(p.out[start:], '+'); plus >= 0 {
		p.out = append(p.out[:start+plus], p.out[start+plus+1:]...)
	}
}

// opaque prints a value of one of SQL's own types.
func (p *jsonPrinter) opaque(code byte, data []byte) bool {
	const microBits = 24
	packed := int64(wire.Uint(data[:min(len(data), 8)]))
	sign := packed>>63 | 1
	whole, micros := packed*sign>>microBits, packed*sign&(1<<microBits-1)
	switch code {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		if len(data) < 3 || data[1] > data[0] || len(data)-2 < decimalBytes(int(data[0]-data[1]))+decimalBytes(int(data[1])) {
			return false
		}
		p.out = appendDecimalText(p.out, data[2:], int(data[0]), int(data[1]))
		return true
	case mysql.MYSQL_TYPE_TIME:
		p.out = appendClock(append(p.out, '"'), sign*(packedClock(whole)+micros), fractionDigits)
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		p.out = packedMoment(whole, micros).appendText(append(p.out, '"'), code != mysql.MYSQL_TYPE_DATE, fractionDigits)
	default:
		const lineBytes = 57
		p.out = append(strconv.AppendInt(append(p.out, `"base64:type`...), int64(code), 10), ':')
		for ; len(data) > lineBytes; data = data[lineBytes:] {
			p.out = append(base64.StdEncoding.AppendEncode(p.out, data[:lineBytes]), `\n`...)
		}
		p.out = base64.StdEncoding.AppendEncode(p.out, data)
	}
	p.out = append(p.out, '"')
	return true
}
