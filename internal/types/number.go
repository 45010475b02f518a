package types

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"pilaster/internal/sqlerr"
)

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// cutBase removes a prefix such as 0x.
func cutBase(text []byte) (rest []byte, base int) {
	if len(text) > 2 && text[0] == '0' {
		if i := strings.IndexByte("box", text[1]|0x20); i >= 0 {
			return bytes.TrimPrefix(text[2:], []byte("_")), [...]int{2, 8, 16}[i]
		}
	}
	return text, 10
}

// digitValue returns more than any base for a byte that is no digit.
func digitValue(c byte) int {
	switch {
	case isDigit(c):
		return int(c - '0')
	case isLetter(c):
		return int(c|0x20-'a') + 10
	}
	return math.MaxUint8
}

// cutDigits appends to dst the digits that start text, less single underscores among them.
func cutDigits(dst, text []byte, base int) (digits, rest []byte) {
	for i, c := range text {
		if digitValue(c) < base {
			dst = append(dst, c)
		} else if c != '_' || i == 0 || i+1 == len(text) || digitValue(text[i+1]) >= base {
			return dst, text[i:]
		}
	}
	return dst, nil
}

// IntRange returns the least and greatest values of smallint, integer or bigint.
func IntRange(oid OID) (lo, hi int64) {
	switch oid {
	case Int2OID:
		return math.MinInt16, math.MaxInt16
	case Int4OID:
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

func parseInt(t Type, text []byte) (int64, error) {
	body, negative := cutSign(trimSpace(text))
	x, plain := uint64(0), len(body) > 0 && len(body) <= MaxWordDigits
	for _, c := range body {
		x, plain = x*10+uint64(c-'0'), plain && isDigit(c)
	}
	var rest []byte
	if !plain {
		body, base := cutBase(body)
		if body, rest = cutDigits(nil, body, base); len(body) == 0 {
			return 0, invalidText(t, string(text))
		}
		x, _ = strconv.ParseUint(string(body), base, 64) // the greatest value on overflow
	}
	lo, hi := IntRange(t.OID)
	switch {
	case x > magnitude(lo) || x > uint64(hi) && !negative && len(rest) == 0:
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, string(text), Of(t.OID))
	case len(rest) > 0:
		return 0, invalidText(t, string(text))
	case negative:
		return -int64(x), nil
	}
	return int64(x), nil
}

func parseBool(text []byte) (int64, error) {
	word := string(trimSpace(text))
	for i, spelling := range [...]string{"false", "true", "no", "yes", "0", "1", "off", "on"} {
		if len(word) > 0 && len(word) <= len(spelling) && strings.EqualFold(word, spelling[:len(word)]) &&
			(len(word) > 1 || spelling[0] != 'o') {
			return int64(i % 2), nil
		}
	}
	return 0, invalidText(Bool, string(text))
}

var decimalFloat = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

func parseFloat(t Type, text []byte) (float64, error) {
	if t.OID == Float8OID {
		if x, ok := parsePlainFloat(text); ok {
			return x, nil
		}
	}
	number := string(trimSpace(text))
	body, negative := cutSign(trimSpace(text))
	mantissaEnds := "eE"
	if _, base := cutBase(body); base == 16 {
		if mantissaEnds = "pP"; !bytes.ContainsAny(body, "pP") {
			number += "p0"
		}
	}
	f, err := strconv.ParseFloat(number, 8*int(t.Length()))
	if f == 0 && err == nil {
		if end := bytes.IndexAny(body, mantissaEnds); end >= 0 {
			body = body[:end]
		}
		if len(bytes.Trim(body, "0.xX_")) > 0 {
			err = strconv.ErrRange
		}
	}
	switch {
	case bytes.EqualFold(body, []byte("nan")) && negative:
		return math.Copysign(NotANumber, -1), nil
	case bytes.EqualFold(body, []byte("nan")):
		return NotANumber, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, string(trimSpace(text)), t)
	case err != nil || bytes.IndexByte(text, '_') >= 0:
		// Postgres notices a number out of range before it looks at what follows.
		if prefix := decimalFloat.Find(trimSpace(text)); prefix != nil && string(prefix) != number {
			if _, err := parseFloat(t, prefix); err != nil {
				return 0, err
			}
		}
		return 0, invalidText(t, string(text))
	}
	return f, nil
}

// NotANumber is the float NaN with the bits that Postgres gives it.
var NotANumber = math.Float64frombits(0x7FF8 << 48)

func appendFloat(dst []byte, f float64, bitSize, extraDigits int) []byte {
	if bitSize == 64 && extraDigits > 0 {
		if coefficient, scale, ok := shortestDigits(f); ok {
			return AppendScaled(dst, coefficient, scale)
		}
	}
	switch {
	case f != f:
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	digits, exactBelow := 15, float64(1<<53)
	if bitSize == 32 {
		digits, exactBelow = 6, 1<<24
	}
	switch size := math.Abs(f); {
	case extraDigits <= 0:
		return strconv.AppendFloat(dst, f, 'g', max(digits+extraDigits, 1), 64)
	case size >= exactBelow:
		return appendLargeFloat(dst, f, bitSize)
	case size >= float64(PowersOfTen[digits]), size != 0 && size < 1e-4 && (bitSize == 64 || float32(size) < 1e-4):
		return strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
}

// appendLargeFloat appends the shortest digits that are strictly nearer to f than to its
// neighbors. Go also takes digits halfway to a neighbor, which Postgres does not.
func appendLargeFloat(dst []byte, f float64, bitSize int) []byte {
	neighbors := [2]float64{math.Nextafter(f, 0), math.Nextafter(f, 2*f)}
	if narrow := float32(f); bitSize == 32 {
		neighbors = [2]float64{float64(math.Nextafter32(narrow, 0)), float64(math.Nextafter32(narrow, 2*narrow))}
	}
	text := strconv.AppendFloat(nil, f, 'e', -1, bitSize)
	for precision := max(bytes.IndexByte(bytes.TrimPrefix(text, []byte("-")), 'e')-2, 0); ; precision++ {
		const exact = 1100 // bits enough for any integral float64
		gap, _, _ := big.ParseFloat(string(text), 10, exact, big.ToNearestEven)
		gap.Sub(gap, big.NewFloat(f))
		if gap.Cmp(big.NewFloat((neighbors[0]-f)/2)) != 0 && gap.Cmp(big.NewFloat((neighbors[1]-f)/2)) != 0 {
			return append(dst, text...)
		}
		text = strconv.AppendFloat(text[:0], f, 'e', precision+1, bitSize)
	}
}
