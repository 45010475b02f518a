package encoding

// A rival scheme is tried only on sequences with at least so many values, and bytes to save.
const minRivalValues, minRivalBytes = 256, 64

// sampleValues is how many values a rival scheme looks at before it does any work on the rest.
const sampleValues = 128

// rival appends values in a scheme of its own. It gives up early unless that may fit in budget bytes.
type rival func(dst []byte, values []int64, budget int) (encoded []byte, ok bool)

// AppendColumn is AppendInts for values that will be kept long, which repays trying more schemes.
func AppendColumn(dst []byte, values []int64) []byte {
	start := len(dst)
	dst = challenge(AppendInts(dst, values), start, values, appendBitmaps, 7, 8)
	// Entropy coding decodes more slowly, so it must win by far.
	return challenge(dst, start, values, appendCommonDeltas, 1, 2)
}

// challenge replaces dst[start:], which holds values, if the rival needs at most part/whole of that.
func challenge(dst []byte, start int, values []int64, try rival, part, whole int) []byte {
	size := len(dst) - start
	if len(values) < minRivalValues || size < minRivalBytes {
		return dst
	}
	budget := size * part / whole
	if both, ok := try(dst, values, budget); ok && len(both)-len(dst) <= budget {
		return append(both[:start], both[len(dst):]...)
	}
	return dst
}

// sampleRow returns the ith row of a sample, which is never row 0. The steps are uneven, lest they keep pace with a pattern.
func sampleRow(i, rows int) int {
	step := (rows - 1) / sampleValues
	return 1 + i*step + int(uint32(i)*0x9e3779b9>>16)%step
}

// Column fills dst with what AppendColumn wrote. If that is a bitmap for each value, it returns those values.
func (r *Reader) Column(dst []int64) (mapped []int64) {
	switch {
	case r.skip(intsBitmaps):
		return r.bitmaps(dst)
	case len(dst) > 0 && r.skip(intsCommonDelta):
		r.commonDeltas(dst)
	default:
		r.Ints(dst)
	}
	return nil
}

// skip reads the next byte if it is the given one.
func (r *Reader) skip(scheme byte) bool {
	return r.Len() > 0 && r.Rest()[0] == scheme && r.Byte() == scheme
}
