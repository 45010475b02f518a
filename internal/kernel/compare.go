package kernel

import "bytes"

// The operations of compareSIMD.
const (
	opLess = iota
	opEqual
)

// Less sets dst[i] to 1 if a[i] < b[i] and else to 0, or the reverse if flip is 1.
func Less(dst, a, b []int64, flip int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i := uint(compareSIMD(dst, a, b, opLess, flip)); i < uint(len(a)); i++ {
		dst[i] = truth(a[i] < b[i]) ^ flip
	}
}

// Equal is Less for a[i] == b[i].
func Equal(dst, a, b []int64, flip int64) {
	dst, b = dst[:len(a)], b[:len(a)]
	for i := uint(compareSIMD(dst, a, b, opEqual, flip)); i < uint(len(a)); i++ {
		dst[i] = truth(a[i] == b[i]) ^ flip
	}
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Index is bytes.Index, and several times as fast on long text whose letters are as
// common as the needle's.
func Index(text, needle []byte) int {
	const stride = 64
	at := 0
	for starts := len(text) - len(needle) + 1; level != levelPortable && len(needle) > 1 && starts-at >= stride; at++ {
		if at += skipSIMD(text[at:starts], needle); bytes.HasPrefix(text[at:], needle) {
			return at
		}
	}
	if found := bytes.Index(text[at:], needle); found >= 0 {
		return at + found
	}
	return -1
}
