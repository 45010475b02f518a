package formatting

import (
	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	function.DefineEach("int8 numeric", "pg_size_pretty (T) text", function.Bytes(appendSize))
}

// appendSize prints bytes in the first unit that needs no more than about four digits.
func appendSize(dst []byte, r *function.Row) ([]byte, error) {
	whole := func(n int64) types.Decimal { return types.ScaledDecimal(n, 0) }
	size := r.Decimal(0) // an integer reads as a numeric of scale 0
	if size.Abs().Cmp(whole(10*1024)) < 0 {
		return append(size.AppendText(dst), " bytes"...), nil
	}
	// From here on the size is in halves of the unit, so that it can be rounded.
	size, unit := size.Mul(whole(2)), ""
	for _, unit = range [...]string{" kB", " MB", " GB", " TB", " PB"} {
		if size, _ = size.Quotient(whole(1024), 0, false); size.Abs().Cmp(whole(20*1024-1)) < 0 {
			break
		}
	}
	size, err := size.Quotient(whole(2), 0, true)
	return append(size.AppendText(dst), unit...), err
}
