package column

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"pilaster/connectors/mysql/wire"
)

// MariaDB's codes for columns that are declared COMPRESSED.
const compressedBlob, compressedVarchar = 140, 141

// Layout is how a column's values lie in the binlog.
type Layout struct {
	Code byte
	// A value has Size bytes, or else a length of Prefix bytes before it.
	Size, Prefix int
	// Width is the bytes of a CHAR or a BINARY, which the log gives without their padding.
	Width int
	// Digits and Scale are a decimal's. Scale is also the digits of a second's fraction.
	Digits, Scale int
	Labels        []string // in the column's character set, if the log has them
}

var fixedSizes = map[byte]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_LONGLONG: 8,
	mysql.MYSQL_TYPE_YEAR: 1, mysql.MYSQL_TYPE_DATE: 3, mysql.MYSQL_TYPE_TIME: 3, mysql.MYSQL_TYPE_TIMESTAMP: 4, mysql.MYSQL_TYPE_DATETIME: 8,
	mysql.MYSQL_TYPE_TIME2: 3, mysql.MYSQL_TYPE_TIMESTAMP2: 4, mysql.MYSQL_TYPE_DATETIME2: 5,
}

// ReadLayout takes a type's share of a table map's metadata.
func ReadLayout(code byte, metadata *wire.Cursor) Layout {
	l := Layout{Code: code, Size: fixedSizes[code]}
	next := func() int { return int(metadata.Uint(1)) }
	prefixFor := func(maxBytes int) int { return 1 + min(maxBytes>>8, 1) }
	switch code {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		l.Size = next()
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		l.Scale = next()
		l.Size += (l.Scale + 1) / 2
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		l.Digits, l.Scale = next(), next()
		l.Size = decimalBytes(max(l.Digits-l.Scale, 0)) + decimalBytes(l.Scale)
	case mysql.MYSQL_TYPE_BIT:
		l.Size = min(next(), 1) + next()
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR, compressedBlob:
		l.Prefix = next()
	case mysql.MYSQL_TYPE_VARCHAR, compressedVarchar:
		l.Prefix = prefixFor(int(metadata.Uint(2)))
	case mysql.MYSQL_TYPE_STRING:
		// The real type comes first, with the high bits of a long CHAR's length inverted into it.
		const lengthBits = 0x30
		actual, length := next(), next()
		if l.Code = byte(actual | lengthBits); l.Code == mysql.MYSQL_TYPE_STRING {
			l.Width = length | (^actual&lengthBits)<<4
			l.Prefix = prefixFor(l.Width)
		} else {
			l.Size = length
		}
	}
	return l
}

// Fits reports whether values that are laid out so are of the type.
func (l *Layout) Fits(t Type) bool {
	switch family := t.Family(); l.Code {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return integerBytes[t.Kind] == l.Size
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return t.Kind == "float" && l.Size == 4 || t.Kind == "double" && l.Size == 8
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return family == Decimal && l.Digits == t.Size && l.Scale == t.Scale
	case mysql.MYSQL_TYPE_BIT:
		return family == Bit && l.Size == (t.Size+7)/8
	case mysql.MYSQL_TYPE_YEAR:
		return family == Year
	case mysql.MYSQL_TYPE_DATE:
		return family == Date
	case mysql.MYSQL_TYPE_DATETIME2:
		return family == Datetime && l.Scale == t.Size
	case mysql.MYSQL_TYPE_TIMESTAMP2:
		return family == Timestamp && l.Scale == t.Size
	case mysql.MYSQL_TYPE_TIME2:
		return family == Time && l.Scale == t.Size
	case mysql.MYSQL_TYPE_ENUM:
		return family == Enum
	case mysql.MYSQL_TYPE_SET:
		return family == Set
	case mysql.MYSQL_TYPE_JSON:
		return family == JSON
	case mysql.MYSQL_TYPE_STRING:
		return family == Text || family == Binary || family == UUID || family == Inet
	case mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR, compressedBlob, compressedVarchar:
		return family == Text || family == Binary
	}
	return false
}
