package json

import (
	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/json/jsonpath"
)

func init() {
	function.Define("@? jsonb_path_exists_opr (jsonb jsonpath) bool", function.Bools(zoned(false).exists))
	function.Define("@@ jsonb_path_match_opr (jsonb jsonpath) bool", function.Bools(zoned(false).match))
	for suffix, z := range map[string]zoned{"": false, "_tz": true} {
		args := suffix + " (jsonb jsonpath jsonb bool) "
		function.Define("jsonb_path_exists"+args+"bool", function.Bools(z.exists))
		function.Define("jsonb_path_match"+args+"bool", function.Bools(z.match))
		function.Define("jsonb_path_query_first"+args+"jsonb", function.Bytes(z.appendFirst))
		function.Define("jsonb_path_query_array"+args+"jsonb", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			items, err := z.rowQuery(r)
			return appendWrapped(dst, items), err
		}))
		function.DefineSet("jsonb_path_query"+args+"jsonb", z.set)
	}
}

// search is the state of a call that takes a path.
type search struct {
	jsonpath.Evaluator
	memo  function.Memo[*jsonpath.Path]
	items [][]byte
	set   function.ItemSet
}

// zoned says whether a function may use the session's time zone.
type zoned bool

func (z zoned) prepare(call *function.Call, path, variables []byte) (*search, *jsonpath.Path, error) {
	s := function.StateOf[search](call)
	if s.Call, s.UseZone, s.Object = call, bool(z), variables; variables != nil && document.KindOf(variables) != document.Object {
		return nil, nil, invalid(`"vars" argument is not an object`)
	}
	parsed, err := s.memo.Get(path, jsonpath.Parse)
	return s, parsed, err
}

// isSilent reports whether errors in the data are hidden, as they always are by the operators.
func isSilent(r *function.Row) bool { return r.WordOr(3, 1) != 0 }

func (z zoned) query(call *function.Call, value, path, variables []byte, silent bool) ([]jsonpath.Item, error) {
	s, parsed, err := z.prepare(call, path, variables)
	if err != nil {
		return nil, err
	}
	items, err := s.Query(parsed, value)
	if silent && !jsonpath.IsFatal(err) {
		return items, nil
	}
	return items, err
}

func (z zoned) rowQuery(r *function.Row) ([]jsonpath.Item, error) {
	return z.query(r.Call, r.Bytes(0), r.Bytes(1), r.BytesOr(2, nil), isSilent(r))
}

func (z zoned) exists(r *function.Row) (bool, error) {
	s, path, err := z.prepare(r.Call, r.Bytes(1), r.BytesOr(2, nil))
	if err != nil {
		return false, err
	}
	found, err := s.Exists(path, r.Bytes(0))
	if err != nil && isSilent(r) && !jsonpath.IsFatal(err) {
		return false, function.ErrNull
	}
	return found, err
}

func (z zoned) match(r *function.Row) (bool, error) {
	switch items, err := z.rowQuery(r); {
	case err != nil:
		return false, err
	case len(items) == 1 && document.KindOf(items[0].JSON) == document.Boolean:
		return items[0].JSON[0] == 't', nil
	case len(items) == 1 && document.KindOf(items[0].JSON) == document.Null, isSilent(r):
		return false, function.ErrNull
	}
	return false, sqlerr.New(sqlerr.SingletonJSONItemRequired, "single boolean result is expected")
}

func (z zoned) appendFirst(dst []byte, r *function.Row) ([]byte, error) {
	switch items, err := z.rowQuery(r); {
	case err != nil:
		return nil, err
	case len(items) == 0:
		return nil, function.ErrNull
	default:
		return append(dst, items[0].JSON...), nil
	}
}

func appendWrapped(dst []byte, items []jsonpath.Item) []byte {
	dst = append(dst, '[')
	for i := 0; i < len(items) && len(dst) < tooLong; i++ {
		dst = document.AppendItem(dst, nil, items[i].JSON)
	}
	return append(dst, ']')
}

func (z zoned) set(call *function.Call, args []types.Value) (func(*vector.Vector, int) error, error) {
	items, err := z.query(call, args[0].Bytes, args[1].Bytes, args[2].Bytes, args[3].Word != 0)
	s := function.StateOf[search](call)
	s.items = s.items[:0]
	for _, item := range items {
		s.items = append(s.items, item.JSON)
	}
	return s.set.Start(JSONB, s.items), err
}
