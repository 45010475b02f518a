package collation

import (
	"regexp"

	"pilaster/internal/types"
)

// Moments is the collation of dates and times that are kept as text, because some are in no calendar. It finds the
// spellings of a moment equal, such as 2024-3-1 and 2024-03-01 00:00:00. Searches in it go by bytes.
const Moments types.Collation = learnedProvider + "-nondeterministic:" + momentsName

const momentsName = "moments"

var momentFields = regexp.MustCompile(`^\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{1,6}))?)?)?(?: ?Z|\+00(?::00)?)?\s*$`)

// momentKey spells a moment in full. Any other text is its own key.
func momentKey(dst, text []byte) ([]byte, error) {
	fields := momentFields.FindSubmatch(text)
	if fields == nil {
		return append(dst, text...), nil
	}
	start := len(dst)
	dst = append(dst, "0000-00-00 00:00:00.000000"...)
	for i, end := range [...]int{4, 7, 10, 13, 16, 19, 20 + len(fields[7])} {
		copy(dst[start+end-len(fields[1+i]):], fields[1+i])
	}
	return dst, nil
}
