package types

import (
	"math/big"
	"math/bits"
)

// Int128 is a two's-complement 128-bit integer.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Int128Of widens x.
func Int128Of(x int64) Int128 { return Int128{uint64(x), x >> 63} }

// Add returns a+b, wrapping on overflow.
func (a Int128) Add(b Int128) Int128 {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return Int128{lo, a.Hi + b.Hi + int64(carry)}
}

// Int64 narrows a, if it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Big returns a as a new big.Int.
func (a Int128) Big() *big.Int {
	wide := big.NewInt(a.Hi)
	return wide.Lsh(wide, 64).Add(wide, new(big.Int).SetUint64(a.Lo))
}
