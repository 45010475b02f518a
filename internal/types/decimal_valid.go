package types

// ValidDecimal reports whether src has a shape that Decimal.Encode writes, so that
// DecodeDecimal can read it. Stored bytes are checked with it when they are loaded.
func ValidDecimal(src []byte) bool {
	if len(src) == 0 {
		return false
	}
	const header = 3
	switch decimalForm(src[0]) {
	case notANumber, positiveInfinity, negativeInfinity:
		return len(src) == 1
	case finite:
		return len(src) == header+8
	case encoded128:
		return len(src) == header+16
	case encodedLargePositive, encodedLargeNegative:
		return len(src) >= header+16
	default:
		return false
	}
}
