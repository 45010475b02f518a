package array

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	function.Define("array_to_string (anyarray text text?) text", function.Bytes(join), function.IsNotStrict)
	function.Define("string_to_array (text text text?) _text", listing(func(r *function.Row, items [][]byte) ([][]byte, error) {
		if r.IsNull(0) {
			return nil, function.ErrNull
		}
		var null []byte
		if r.Has(2) {
			null = r.Item(2, nil)
		}
		return split(r.Call, items, r.Bytes(0), r.Item(1, nil), null)
	}), function.IsNotStrict)
	function.DefineSet("string_to_table (text text text?) text", splitToTable, function.IsNotStrict)
	function.Define("parse_ident (text bool) _text", listing(parseIdentifiers))

	function.Define("enum_range (anyenum anyenum?) anyarray", listing(enumRange), function.IsNotStrict)
	function.Define("enum_first (anyenum) anyenum", enumEnd(0), function.IsNotStrict)
	function.Define("enum_last (anyenum) anyenum", enumEnd(1), function.IsNotStrict)
}

// listing makes a kernel whose result is a list of the items that f appends.
func listing(f func(r *function.Row, items [][]byte) ([][]byte, error)) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) (_ []byte, err error) {
		w := start(r.Call)
		w.result.Items, err = f(r, w.result.Items)
		return types.AppendList(dst, r.Result, w.result.Items), err
	})
}

func join(dst []byte, r *function.Row) ([]byte, error) {
	if r.IsNull(0) || r.IsNull(1) {
		return nil, function.ErrNull
	}
	a, err := start(r.Call).array(r, 0)
	if err != nil {
		return nil, err
	}
	element, format := r.Args[0].Element(), &r.Session.Format
	verbatim := element.PrintsAsDefault(format)
	var delimiter []byte
	for _, item := range a.Items {
		switch {
		case item == nil && (!r.Has(2) || r.IsNull(2)):
			continue
		case item == nil:
			dst = append(append(dst, delimiter...), r.Bytes(2)...)
		case verbatim:
			dst = append(append(dst, delimiter...), item...)
		default:
			dst = types.PrintItem(append(dst, delimiter...), element, item, format)
		}
		if err := function.CheckRoom(dst, 0); err != nil {
			return nil, err
		}
		delimiter = r.Bytes(1)
	}
	return dst, nil
}

// split cuts text at a delimiter or, if that is NULL, into characters. A part that equals null is NULL.
func split(call *function.Call, items [][]byte, text, delimiter, null []byte) ([][]byte, error) {
	if len(text) >= types.MaxArrayItems && (delimiter == nil || len(delimiter) > 0) && bytes.Count(text, delimiter) >= types.MaxArrayItems {
		return nil, types.ErrArrayTooLarge
	}
	search := call.Searcher()
	for more := len(text) > 0; more; {
		var part []byte
		if delimiter == nil {
			_, size := utf8.DecodeRune(text)
			part, text, more = text[:size], text[size:], size < len(text)
		} else {
			part, text, more = search.Cut(text, delimiter)
		}
		if null != nil && search.Equal(part, null) {
			part = nil
		}
		items = append(items, part)
	}
	return items, search.Err()
}

func splitToTable(call *function.Call, args []types.Value) (_ func(*vector.Vector, int) error, err error) {
	s := function.StateOf[struct {
		function.ItemSet
		items [][]byte
	}](call)
	var given [3][]byte
	for i, arg := range args {
		if given[i] = arg.Bytes; !arg.Null && arg.Bytes == nil {
			given[i] = []byte{}
		}
	}
	s.items, err = split(call, s.items[:0], given[0], given[1], given[2])
	return s.Start(call.Result, s.items), err
}

func parseIdentifiers(r *function.Row, items [][]byte) ([][]byte, error) {
	const blanks = " \t\n\r\v\f"
	invalid := func() error {
		return sqlerr.New(sqlerr.InvalidParameterValue, `string is not a valid identifier: "%s"`, r.Bytes(0))
	}
	for rest, more := r.Bytes(0), true; more; {
		var name []byte
		if name, rest = cutIdentifier(bytes.TrimLeft(rest, blanks)); len(name) == 0 {
			return nil, invalid()
		}
		items = append(items, name)
		if rest, more = bytes.CutPrefix(bytes.TrimLeft(rest, blanks), []byte{'.'}); !more && len(rest) > 0 && r.Word(1) != 0 {
			return nil, invalid()
		}
	}
	return items, nil
}

// cutIdentifier reads a quoted or plain name. It returns none if there is none.
func cutIdentifier(text []byte) (name, rest []byte) {
	for len(text) > 0 && text[0] == '"' {
		part, after, closed := bytes.Cut(text[1:], []byte{'"'})
		if !closed {
			return nil, nil
		}
		if name, text = append(name, part...), after; len(text) == 0 || text[0] != '"' {
			return name, text
		}
		name = append(name, '"')
	}
	for i, c := range text {
		switch {
		case c-'A' < 26:
			c += 'a' - 'A'
		case c-'a' < 26, c == '_', c >= utf8.RuneSelf, i > 0 && (c == '$' || c-'0' < 10):
		default:
			return name, text[i:]
		}
		name = append(name, c)
	}
	return name, nil
}

func enumRange(r *function.Row, items [][]byte) ([][]byte, error) {
	labels := r.Args[0].Opaque.Labels
	bounds := [2]int{0, len(labels) - 1}
	for n := range bounds {
		if !r.Has(1) || r.IsNull(n) {
			continue
		}
		if bounds[n] = slices.Index(labels, string(r.Bytes(n))); bounds[n] < 0 {
			return nil, function.UnknownLabel(r.Args[0], r.Bytes(n))
		}
	}
	for i := bounds[0]; i <= bounds[1]; i++ {
		items = append(items, []byte(labels[i]))
	}
	return items, nil
}

// enumEnd returns the first label, or for 1 the last.
func enumEnd(end int) function.Kernel {
	return function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
		labels := r.Args[0].Opaque.Labels
		if len(labels) == 0 {
			return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "enum %s contains no values", r.Args[0])
		}
		return append(dst, labels[end*(len(labels)-1)]...), nil
	})
}
