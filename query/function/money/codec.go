// Package money holds the type money, in the locales that write it as -$1,234.56. A value is held as it prints.
package money

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// OID is the type's.
const OID types.OID = 790

const scale = 2

func init() {
	types.RegisterCodec(OID, types.Codec{Parse: parse, Send: send, Receive: receive})
	function.DefineWordKeys(OID, Read)
}

var dollarLocales = []string{"C", "POSIX", "en_US", "en_AU", "en_CA", "en_NZ"}

func checkLocale(f *types.Format) error {
	if name, _, _ := strings.Cut(cmp.Or(f.Monetary, "C"), "."); !slices.Contains(dollarLocales, name) {
		return sqlerr.Unsupported(`money in lc_monetary "%s"`, f.Monetary).WithHint("Cast the value to text.")
	}
	return nil
}

// Read returns a value in cents.
func Read(value []byte) (cents int64, _ error) {
	start := int(function.Truth(len(value) > 0 && value[0] == '-'))
	if len(value) < start+len("$0.00") || value[start] != '$' || value[len(value)-1-scale] != '.' {
		return 0, sqlerr.Unsupported(`computing with money that is written as "%s"`, value).WithHint("Cast the value to text.")
	}
	for _, c := range value[start+1:] {
		if c >= '0' {
			cents = cents*10 + int64(c-'0')
		}
	}
	return cents * int64(1-2*start), nil
}

// Append appends the value of some cents.
func Append(dst []byte, cents int64) []byte {
	var room [len("-$92,233,720,368,547,758.08")]byte
	size, at := uint64(max(cents, -cents)), len(room)-len(".00")
	room[at], room[at+1], room[at+2] = '.', '0'+byte(size/10%10), '0'+byte(size%10)
	for size /= 100; size >= 1000; size, at = size/1000, at-4 {
		group := uint32(size % 1000)
		*(*[4]byte)(room[at-4:]) = [...]byte{',', '0' + byte(group/100), '0' + byte(group/10%10), '0' + byte(group%10)}
	}
	for more := true; more; more = size > 0 {
		at--
		room[at], size = '0'+byte(size%10), size/10
	}
	room[at-2], room[at-1] = '-', '$'
	return append(dst, room[at-1-int(function.Truth(cents < 0)):]...)
}

const blanks = " \t\n\v\f\r"

func skipSymbol(text []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(bytes.TrimLeft(text, blanks), []byte{'$'}), blanks)
}

func parse(dst []byte, _ types.Type, text []byte, f *types.Format) ([]byte, error) {
	if err := checkLocale(f); err != nil {
		return nil, err
	}
	rest, negative := skipSymbol(text), false
	if len(rest) > 0 && strings.IndexByte("-(+", rest[0]) >= 0 {
		rest, negative = rest[1:], rest[0] != '+'
	}
	size, rest := cutCents(skipSymbol(rest))
	const limit = 1 << 63
	if size <= limit && len(bytes.Trim(rest, blanks+")-+$")) > 0 {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type money: "%s"`, text)
	}
	if negative = negative || bytes.IndexByte(rest, '-') >= 0; size > limit || size == limit && !negative {
		return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type money`, text)
	}
	return Append(dst, int64(size)*(1-2*function.Truth(negative))), nil
}

// cutCents reads digits, among which commas mean nothing, and rounds them to cents. An amount that is too large stays so.
func cutCents(text []byte) (size uint64, rest []byte) {
	push := func(digit byte) { size = min(size, math.MaxUint64/10-1)*10 + uint64(digit-'0') }
	decimals := -1 // until the point
	for ; len(text) > 0; text = text[1:] {
		if c := text[0]; c-'0' < 10 && decimals < scale {
			if push(c); decimals >= 0 {
				decimals++
			}
		} else if c == '.' && decimals < 0 {
			decimals = 0
		} else if c != ',' {
			break
		}
	}
	for range scale - max(decimals, 0) {
		push('0')
	}
	if len(text) > 0 && text[0]-'5' < 5 {
		size++
	}
	return size, bytes.TrimLeft(text, "0123456789")
}

func send(dst []byte, _ types.Type, value []byte) ([]byte, error) {
	cents, err := Read(value)
	return binary.BigEndian.AppendUint64(dst, uint64(cents)), err
}

func receive(dst []byte, _ types.Type, data []byte) ([]byte, error) {
	if len(data) != 8 {
		return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type money")
	}
	return Append(dst, int64(binary.BigEndian.Uint64(data))), nil
}
