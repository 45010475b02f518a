package text

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/collation"
)

func init() {
	function.DefineEach("text bytea varbit", "|| (T T) T", concatenate)
	joinCasts := function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return r.AppendCast(r.AppendCast(dst, 0), 1), nil
	})
	function.Define("|| (text anynonarray) text", joinCasts)
	function.Define("|| (anynonarray text) text", joinCasts)
	function.Define("concat (any...) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendJoined(dst, r, 0, nil), nil
	}), function.IsNotStrict)
	function.Define("concat_ws (text any...) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		if r.IsNull(0) {
			return nil, function.ErrNull
		}
		return appendJoined(dst, r, 1, r.Bytes(0)), nil
	}), function.IsNotStrict)

	function.Define("lower (text) text", changingCase(collation.Lower))
	function.Define("upper (text) text", changingCase(collation.Upper))
	function.Define("initcap (text) text", changingCase(collation.Title))
	function.Define("casefold (text) text", changingCase(collation.Fold))
	function.Define("normalize (text text) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		form, err := normalForm(r.Bytes(1))
		return append(dst, form.Bytes(r.Bytes(0))...), err
	}))
	function.Define("is_normalized (text text) bool", function.Bools(func(r *function.Row) (bool, error) {
		form, err := normalForm(r.Bytes(1))
		return form.IsNormal(r.Bytes(0)), err
	}))

	function.Define("lpad (text int4 text?) text", padding(true))
	function.Define("rpad (text int4 text?) text", padding(false))
	function.Define("repeat (text int4) text", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		return appendRepeated(dst, r.Bytes(0), r.Word(1))
	}))
	function.Define("replace (text text text) text", function.Bytes(appendReplaced))
	function.Define("translate (text text text) text", function.Bytes(appendTranslated))
	function.DefineEach("text bytea bit", "overlay (T T int4 int4?) T", function.Bytes(appendOverlaid))
	function.DefineEach("text bytea", "reverse (T) T", function.Bytes(appendReversed))
	function.Define("chr (int4) text", function.Bytes(appendChar))
	function.Define("ascii (text) int4", function.Words(func(r *function.Row) (int64, error) {
		if c, size := utf8.DecodeRune(r.Bytes(0)); size > 0 {
			return int64(c), nil
		}
		return 0, nil
	}), function.IsTotal)
}

func concatenate(call *function.Call, args []*vector.Vector, out *vector.Vector) error {
	words := out.Alloc(types.BytesClass, call.Rows)
	heap := out.Heap
	for i := range words {
		left, right := args[0].Bytes(i), args[1].Bytes(i)
		if err := function.CheckRoom(heap, int64(len(left)+len(right))); err != nil {
			return err
		}
		words[i], heap = vector.Span(len(heap), len(left)+len(right)), append(append(heap, left...), right...)
	}
	out.Heap = heap
	return nil
}

func appendJoined(dst []byte, r *function.Row, first int, separator []byte) []byte {
	var before []byte
	for n := first; r.Has(n); n++ {
		if !r.IsNull(n) {
			dst, before = r.AppendText(append(dst, before...), n), separator
		}
	}
	return dst
}

func changingCase(to collation.Case) function.Kernel {
	return func(call *function.Call, args []*vector.Vector, out *vector.Vector) (err error) {
		caser := function.StateOf[collation.Caser](call)
		if *caser == nil {
			if *caser, err = collation.NewCaser(call.Args[0].Collation, to); err != nil {
				return err
			}
		}
		for i := range call.Rows {
			out.AppendHeapTail((*caser)(out.Heap, args[0].Bytes(i)))
		}
		return nil
	}
}

func normalForm(name []byte) (norm.Form, error) {
	for form, spelling := range [...]string{norm.NFC: "NFC", norm.NFD: "NFD", norm.NFKC: "NFKC", norm.NFKD: "NFKD"} {
		if spells(name, spelling) {
			return norm.Form(form), nil
		}
	}
	return norm.NFC, sqlerr.New(sqlerr.InvalidParameterValue, "invalid normalization form: %s", name)
}

// spells reports whether an argument is a given word, in any case.
func spells(argument []byte, word string) bool {
	return len(argument) == len(word) && strings.EqualFold(string(argument), word)
}

func appendRepeated(dst, s []byte, count int64) ([]byte, error) {
	size := max(count, 0) * int64(len(s))
	if err := function.CheckRoom(dst, size); err != nil || size == 0 {
		return dst, err
	}
	start := len(dst)
	dst = append(slices.Grow(dst, int(size)), s...)
	for end := start + int(size); len(dst) < end; {
		dst = append(dst, dst[start:min(len(dst), start+end-len(dst))]...)
	}
	return dst, nil
}

func padding(left bool) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) (_ []byte, err error) {
		s, missing := types.CutChars(r.Bytes(0), int(r.Word(1)))
		fill := r.BytesOr(2, space)
		if len(fill) == 0 {
			return append(dst, s...), nil
		}
		if err = function.CheckRoom(nil, utf8.UTFMax*r.Word(1)); err != nil {
			return nil, err
		}
		if !left {
			dst, s = append(dst, s...), nil
		}
		width := countChars(fill)
		dst, err = appendRepeated(dst, fill, int64(missing/width))
		return append(append(dst, fill[:charOffset(fill, missing%width)]...), s...), err
	})
}

func appendReplaced(dst []byte, r *function.Row) ([]byte, error) {
	for rest := r.Bytes(0); ; {
		before, after, found := r.Searcher().Cut(rest, r.Bytes(1))
		if dst = append(dst, before...); !found {
			return dst, r.Searcher().Err()
		}
		if err := function.CheckRoom(dst, int64(len(r.Bytes(2)))); err != nil {
			return nil, err
		}
		dst, rest = append(dst, r.Bytes(2)...), after
	}
}

// translation holds what each character becomes, which is dropped if it has no counterpart.
type translation struct {
	from, to string
	ready    bool
	ascii    [utf8.RuneSelf]rune
	others   map[rune]rune
}

const dropped = -1

func (t *translation) prepare(from, to []byte) {
	t.from, t.to, t.ready = string(from), string(to), true
	for c := range t.ascii {
		t.ascii[c] = rune(c)
	}
	if clear(t.others); t.others == nil {
		t.others = map[rune]rune{}
	}
	targets := []rune(t.to)
	for i, c := range slices.Backward([]rune(t.from)) { // so that the first mention counts
		target := rune(dropped)
		if i < len(targets) {
			target = targets[i]
		}
		if c < utf8.RuneSelf {
			t.ascii[c] = target
		} else {
			t.others[c] = target
		}
	}
}

func appendTranslated(dst []byte, r *function.Row) ([]byte, error) {
	t := function.StateOf[translation](r.Call)
	if !t.ready || t.from != string(r.Bytes(1)) || t.to != string(r.Bytes(2)) {
		t.prepare(r.Bytes(1), r.Bytes(2))
	}
	for text := r.Bytes(0); len(text) > 0; {
		c, size := utf8.DecodeRune(text)
		if text = text[size:]; c < utf8.RuneSelf {
			c = t.ascii[c]
		} else if target, listed := t.others[c]; listed {
			c = target
		}
		if c != dropped {
			dst = utf8.AppendRune(dst, c)
		}
	}
	return dst, nil
}

func appendOverlaid(dst []byte, r *function.Row) ([]byte, error) {
	s, insert, from := r.Bytes(0), r.Bytes(1), r.Word(2)
	to := from + r.WordOr(3, int64(lengthIn(r.Call, insert)))
	switch {
	case from <= 0:
		return nil, errNegativeLength
	case to > math.MaxInt32:
		return nil, function.OutOfRange(types.Int4)
	}
	dst = append(append(dst, s[:offsetIn(r.Call, s, from-1)]...), insert...)
	return append(dst, s[offsetIn(r.Call, s, to-1):]...), nil
}

func appendReversed(dst []byte, r *function.Row) ([]byte, error) {
	s := r.Bytes(0)
	if isBinary(r.Call) || countChars(s) == len(s) {
		dst = append(dst, s...)
		slices.Reverse(dst[len(dst)-len(s):])
		return dst, nil
	}
	for len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst, nil
}

func appendChar(dst []byte, r *function.Row) ([]byte, error) {
	switch c := rune(r.Word(0)); {
	case c < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case c == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case c > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", c)
	case !utf8.ValidRune(c):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", c)
	default:
		return utf8.AppendRune(dst, c), nil
	}
}
