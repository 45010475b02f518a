package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// AppendDigits appends the digits of a finite d's coefficient, without a sign.
func (d Decimal) AppendDigits(dst []byte) []byte {
	if d.large != nil {
		return append(dst, new(big.Int).Abs(d.large).String()...)
	}
	hi, lo := d.small.magnitude()
	if hi == 0 {
		return strconv.AppendUint(dst, lo, 10)
	}
	high, low := bits.Div64(hi, lo, 1e19)
	return appendPadded(strconv.AppendUint(dst, high, 10), low, 19)
}

func appendPadded(dst []byte, x uint64, width int) []byte {
	switch {
	case width == 2 && x < 100:
		return append(dst, '0'+byte(x/10), '0'+byte(x%10))
	case width == 4 && x < 10000:
		return binary.LittleEndian.AppendUint32(dst, uint32(spellEight(x)>>32))
	}
	end := len(dst) + max(width, int(countDigits(x)), 1)
	padded := slices.Grow(dst, end-len(dst))[:end]
	spellLast(padded[len(dst):], x)
	return padded
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// AppendText appends d as Postgres prints it.
func (d Decimal) AppendText(dst []byte) []byte {
	if coefficient, scale, ok := d.Scaled(); ok && scale >= 0 {
		return AppendScaled(dst, coefficient, int(scale))
	}
	if d.IsNaN() {
		return append(dst, "NaN"...)
	}
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	if d.form != finite {
		return append(dst, "Infinity"...)
	}
	var room [40]byte
	digits := d.AppendDigits(room[:0])
	switch whole := len(digits) - int(d.scale); {
	case d.scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	}
}

func (d Decimal) String() string { return string(d.AppendText(nil)) }

// Float64 returns the float nearest to d, which is infinite if d is too large.
func (d Decimal) Float64() float64 {
	if coefficient, scale, ok := d.Scaled(); ok && scale <= MaxWordDigits && magnitude(coefficient) <= 1<<53 {
		return float64(coefficient) / float64(PowersOfTen[scale])
	}
	var room [48]byte
	f, _ := strconv.ParseFloat(string(d.AppendText(room[:0])), 64)
	return f
}

// FloatDecimal returns f rounded to the given number of significant digits.
func FloatDecimal(f float64, digits int) Decimal {
	var room [32]byte
	d, _ := ParseDecimal(strconv.AppendFloat(room[:0], f, 'g', digits, 64))
	return d
}

// ParseDecimal reads a numeric in any spelling that Postgres takes.
func ParseDecimal(text []byte) (Decimal, error) {
	body, negative := cutSign(trimSpace(text))
	d, ok := parseShortDecimal(body)
	if !ok {
		var err error
		if d, err = parseLongDecimal(body, text); err != nil {
			return d, err
		}
	}
	if negative {
		return d.Neg(), nil
	}
	return d, nil
}

// parseShortDecimal reads plain digits, perhaps with a point, that fit a word.
func parseShortDecimal(body []byte) (Decimal, bool) {
	if len(body) == 0 || len(body) > MaxWordDigits {
		return Decimal{}, false
	}
	coefficient, point := int64(0), -1
	for i, c := range body {
		switch {
		case isDigit(c):
			coefficient = coefficient*10 + int64(c-'0')
		case c == '.' && point < 0 && len(body) > 1:
			point = i
		default:
			return Decimal{}, false
		}
	}
	if point < 0 {
		return ScaledDecimal(coefficient, 0), true
	}
	return ScaledDecimal(coefficient, int32(len(body)-1-point)), true
}

func parseLongDecimal(body, text []byte) (Decimal, error) {
	switch {
	case bytes.EqualFold(trimSpace(text), []byte("nan")):
		return NaN(), nil
	case bytes.EqualFold(body, []byte("inf")) || bytes.EqualFold(body, []byte("infinity")):
		return Infinity(1), nil
	}
	var room [64]byte
	body, base := cutBase(body)
	digits, rest := cutDigits(room[:0], body, base)
	whole, exponent := len(digits), 0
	if base == 10 && len(rest) > 0 && rest[0] == '.' {
		digits, rest = cutDigits(digits, rest[1:], 10)
	}
	if base == 10 && len(digits) > 0 && len(rest) > 0 && rest[0]|0x20 == 'e' {
		unsigned, negative := cutSign(rest[1:])
		power, after := cutDigits(nil, unsigned, 10)
		if len(power) == 0 {
			return Decimal{}, invalidText(Numeric, string(text))
		}
		if exponent, _ = strconv.Atoi(string(power)); exponent > math.MaxInt32/2 {
			return Decimal{}, ErrNumericOverflow
		}
		if rest = after; negative {
			exponent = -exponent
		}
	}
	if len(digits) == 0 || len(rest) > 0 {
		return Decimal{}, invalidText(Numeric, string(text))
	}
	scale := len(digits) - whole - exponent
	digits = bytes.TrimLeft(digits, "0")
	switch {
	case scale > MaxScale, base != 10 && len(digits) > 4*MaxWholeDigits,
		base == 10 && len(digits) > 0 && len(digits)-scale > MaxWholeDigits:
		return Decimal{}, ErrNumericOverflow
	case len(digits) == 0:
		return ScaledDecimal(0, int32(max(scale, 0))), nil
	}
	return digitsDecimal(digits, base, int32(scale)).widen(int32(max(scale, 0))).Checked()
}

func digitsDecimal(digits []byte, base int, scale int32) Decimal {
	if base != 10 || len(digits) > 38 {
		coefficient, _ := new(big.Int).SetString(string(digits), base)
		return BigDecimal(coefficient, scale)
	}
	var small Int128
	for _, c := range digits {
		small, _ = small.Times(10)
		small = small.Add(Int128{Lo: uint64(c - '0')})
	}
	return WideDecimal(small, scale)
}

// The sign field of numeric's binary form.
const (
	signPositive         = 0x0000
	signNegative         = 0x4000
	signNaN              = 0xC000
	signPositiveInfinity = 0xD000
	signNegativeInfinity = 0xF000
)

// AppendBinary appends d in Postgres's binary form: a header, then digits in base 10000.
func (d Decimal) AppendBinary(dst []byte) []byte {
	// Postgres leaks a bit of its own header into the scale of an infinity.
	const infiniteScale = 32
	switch d.form {
	case notANumber:
		return bigEndian.AppendUint64(dst, signNaN<<16)
	case positiveInfinity:
		return bigEndian.AppendUint64(dst, signPositiveInfinity<<16|infiniteScale)
	case negativeInfinity:
		return bigEndian.AppendUint64(dst, signNegativeInfinity<<16|infiniteScale)
	}
	start := len(dst)
	dst = bigEndian.AppendUint64(dst, uint64(d.scale))
	if d.IsZero() {
		return dst
	}
	var room [40]byte
	digits := d.AppendDigits(room[:0])
	exponent := len(digits) - int(d.scale) - 1
	digits = bytes.TrimRight(digits, "0")
	for at := exponent&3 - 3; at < len(digits); at += 4 {
		group := uint16(0)
		for i := max(at, 0); i < at+4; i++ {
			if group *= 10; i < len(digits) {
				group += uint16(digits[i] - '0')
			}
		}
		dst = bigEndian.AppendUint16(dst, group)
	}
	bigEndian.PutUint16(dst[start:], uint16((len(dst)-start-8)/2))
	bigEndian.PutUint16(dst[start+2:], uint16(exponent>>2))
	if d.Sign() < 0 {
		bigEndian.PutUint16(dst[start+4:], signNegative)
	}
	return dst
}

// ParseShortBinaryDecimal reads the binary form of an everyday numeric. It gives up on
// any other, and on bad input, which ParseBinaryDecimal then takes.
func ParseShortBinaryDecimal(data []byte) (coefficient int64, scale int32, ok bool) {
	if len(data) < 8 {
		return 0, 0, false
	}
	header := bigEndian.Uint64(data)
	count, weight, sign := int32(header>>48), int32(int16(header>>32)), uint16(header>>16)
	scale = int32(uint16(header))
	shift := 4*(weight+1-count) + scale
	if count > 4 || len(data) != 8+2*int(count) || sign&^signNegative != 0 || scale > MaxScale ||
		shift < -3 || 4*count+shift > MaxWordDigits {
		return 0, 0, false
	}
	for digits := data[8:]; len(digits) >= 2; digits = digits[2:] {
		digit := int64(bigEndian.Uint16(digits))
		if digit > 9999 {
			return 0, 0, false
		}
		coefficient = coefficient*10000 + digit
	}
	switch shift { // constant divisors compile to multiplications
	case -3:
		coefficient /= 1000
	case -2:
		coefficient /= 100
	case -1:
		coefficient /= 10
	default:
		coefficient *= PowersOfTen[shift]
	}
	if sign == signNegative {
		coefficient = -coefficient
	}
	return coefficient, scale, true
}

// ParseBinaryDecimal reads what AppendBinary writes.
func ParseBinaryDecimal(data []byte) (Decimal, error) {
	if len(data) < 8 || len(data) != 8+2*int(bigEndian.Uint16(data)) {
		return Decimal{}, invalidBinary(Numeric)
	}
	weight, sign := int32(int16(bigEndian.Uint16(data[2:]))), bigEndian.Uint16(data[4:])
	scale := int32(bigEndian.Uint16(data[6:]))
	switch {
	case sign == signNaN:
		return NaN(), nil
	case sign == signPositiveInfinity:
		return Infinity(1), nil
	case sign == signNegativeInfinity:
		return Infinity(-1), nil
	case sign != signPositive && sign != signNegative || scale > MaxScale:
		return Decimal{}, invalidBinary(Numeric)
	}
	var room [64]byte
	digits := room[:0]
	for groups := data[8:]; len(groups) > 0; groups = groups[2:] {
		if bigEndian.Uint16(groups) > 9999 {
			return Decimal{}, invalidBinary(Numeric)
		}
		digits = appendPadded(digits, uint64(bigEndian.Uint16(groups)), 4)
	}
	d := digitsDecimal(digits, 10, int32(len(digits))-4*(weight+1)).Trunc(scale)
	if sign == signNegative {
		return d.Neg(), nil
	}
	return d, nil
}
