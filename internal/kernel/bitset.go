package kernel

// Bitset is a set of integers in a narrow range.
type Bitset struct {
	Min, Max int64
	Bits     []uint64 // bit i stands for Min+i
}

// NewBitset returns an empty set that can hold lo through hi.
func NewBitset(lo, hi int64) *Bitset {
	return &Bitset{Min: lo, Max: hi, Bits: make([]uint64, uint64(hi-lo)/64+1)}
}

// Add inserts x, which lies within the set's range.
func (s *Bitset) Add(x int64) {
	at := uint64(x - s.Min)
	s.Bits[at/64] |= 1 << (at % 64)
}

// Has reports whether x is in the set.
func (s *Bitset) Has(x int64) bool {
	at := uint64(x - s.Min)
	return at <= uint64(s.Max-s.Min) && s.Bits[at/64]>>(at%64)&1 != 0
}
