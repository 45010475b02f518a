package json

import (
	"sync"

	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
	"pilaster/query/function/json/jsonpath"
)

// The functions behind the SQL standard's syntax are described by values, such as a Query.
var described sync.Map

// shared returns one function for each description, so that equal expressions are seen to be.
func shared(description any, name string, kernel function.Kernel, traits ...function.Trait) *function.Function {
	fn := &function.Function{Name: name, Args: []types.OID{function.Any}, Variadic: true, Result: function.Any, Scalar: kernel}
	for _, trait := range traits {
		trait(fn)
	}
	first, _ := described.LoadOrStore(description, fn)
	return first.(*function.Function)
}

// Predicate is IS JSON.
type Predicate struct{ Scalar, Array, Object, UniqueKeys bool }

// Function returns the function, which takes text.
func (p Predicate) Function() *function.Function {
	return shared(p, "is_json", function.Bools(func(r *function.Row) (bool, error) {
		s, kind := stateOf(r.Call), document.KindOf(document.Trim(r.Bytes(0)))
		if wanted := p.Scalar && kind.IsScalar() || p.Array && kind == document.Array || p.Object && kind == document.Object; !wanted {
			return false, nil
		}
		if !p.UniqueKeys {
			return s.Check(r.Bytes(0)) == nil, nil
		}
		return s.checkUnique(r.Bytes(0)) == nil, nil
	}))
}

func (s *state) checkUnique(text []byte) (err error) {
	if s.scratch, err = s.AppendCanonical(s.scratch[:0], text); err == nil && s.Repeated != nil {
		return errRepeated(s.Repeated)
	}
	return err
}

// UniqueKeys returns json as it is, or fails if an object in it repeats a key.
var UniqueKeys = shared("unique", "json", function.Slices(func(r *function.Row) ([]byte, error) {
	return r.Bytes(0), stateOf(r.Call).checkUnique(r.Bytes(0))
}))

// Fitted returns JSON as text of a limited length, or fails if it is too long.
var Fitted = shared("fitted", "json", function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
	v, err := types.ParseText(r.Result, r.Bytes(0), nil)
	return append(dst, v.Bytes...), err
}))

// Goal is what a Query asks of a path.
type Goal uint8

// The goals, of JSON_EXISTS, JSON_VALUE and JSON_QUERY.
const (
	Existence Goal = iota
	Scalar
	Document
)

// Query is one of the standard's query functions.
type Query struct {
	Goal                       Goal
	WrapsAlways, WrapsSeveral  bool
	OmitsQuotes                bool
	RaisesEmpty, RaisesFailure bool
}

// The arguments of a Query. Pairs of a variable's name and its value follow.
const (
	contextArg = iota
	pathArg
	onEmptyArg
	onErrorArg
	firstVariableArg
)

// querying is the state of a Query.
type querying struct {
	search
	populator       populator
	encoder         Encoder
	values, scratch []byte
}

// Function returns the function. It takes a jsonb, a path, the results on empty and on error, and the variables.
func (q Query) Function() *function.Function {
	return shared(q, "json_query", function.Items(func(r *function.Row) ([]byte, error) {
		if r.IsNull(contextArg) || r.IsNull(pathArg) {
			return nil, nil
		}
		s := function.StateOf[querying](r.Call)
		path, err := s.prepare(r)
		if err != nil {
			return nil, err
		}
		item, found, err := q.evaluate(s, r, path)
		switch {
		case err == nil && found:
			return item, nil
		case err == nil && q.RaisesEmpty:
			return nil, sqlerr.New(sqlerr.NoJSONItem, "no SQL/JSON item found for specified path")
		case err == nil:
			return q.fallback(s, r, onEmptyArg)
		case q.RaisesFailure || jsonpath.IsFatal(err):
			return nil, err
		}
		return q.fallback(s, r, onErrorArg)
	}), function.IsNotStrict)
}

func (q Query) fallback(s *querying, r *function.Row, n int) ([]byte, error) {
	if r.Args[n].OID != JSONB.OID || r.IsNull(n) {
		return r.Item(n, &s.scratch), nil
	}
	item, err := q.document(s, r.Result, r.Bytes(n))
	if err != nil && !q.RaisesFailure {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not coerce ON EMPTY or ON ERROR expression to the RETURNING type").WithDetail("%v", err)
	}
	return item, err
}

func (s *querying) prepare(r *function.Row) (_ *jsonpath.Path, err error) {
	if s.Call == nil {
		s.Call, s.UseZone, s.encoder.call = r.Call, true, r.Call
		s.populator = populator{format: &r.Session.Format, canonical: true}
	}
	s.populator.items, s.populator.held = s.populator.items[:0], s.populator.held[:0]
	s.Variables, s.values, s.scratch = s.Variables[:0], s.values[:0], s.scratch[:0]
	for n := firstVariableArg; n < len(r.Args); n += 2 {
		v, row := r.Vector(n + 1)
		variable, start := jsonpath.Variable{Name: string(r.Bytes(n))}, len(s.values)
		if r.Args[n+1].Category() == 'D' && !v.IsNull(row) {
			moment, _ := types.MomentOf(r.Args[n+1], v.Value(row), r.Zone())
			s.Variables = append(s.Variables, jsonpath.Variable{Name: variable.Name, Item: jsonpath.MomentItem(moment)})
			continue
		}
		if s.values, err = s.encoder.Append(s.values, r.Args[n+1], v, row); err == nil {
			s.values, err = s.encoder.Canonicalize(s.values, start)
		}
		if err != nil {
			return nil, err
		}
		variable.JSON = s.values[start:]
		s.Variables = append(s.Variables, variable)
	}
	return s.memo.Get(r.Bytes(pathArg), jsonpath.Parse)
}

var (
	errNotScalar = sqlerr.New(sqlerr.JSONScalarRequired, "JSON path expression in JSON_VALUE must return single scalar item")
	errSeveral   = sqlerr.New(sqlerr.MoreThanOneJSONItem, "JSON path expression must return single item").
			WithHint("JSON_QUERY with the WITH WRAPPER clause wraps SQL/JSON items into an array.")
)

var booleanItems = [...][]byte{[]byte("f"), []byte("t")}

func (q Query) evaluate(s *querying, r *function.Row, path *jsonpath.Path) (item []byte, found bool, err error) {
	if q.Goal == Existence {
		found, err = s.Exists(path, r.Bytes(contextArg))
		return booleanItems[function.Truth(found)], true, err
	}
	items, err := s.Query(path, r.Bytes(contextArg))
	switch {
	case err != nil || len(items) == 0:
	case q.WrapsAlways || q.WrapsSeveral && len(items) > 1:
		s.scratch = appendWrapped(s.scratch, items)
		item, err = q.document(s, r.Result, s.scratch)
	case len(items) > 1:
		err = errSeveral
	case q.Goal == Document:
		item, err = q.document(s, r.Result, items[0].JSON)
	default:
		item, err = s.scalar(r.Result, items[0])
	}
	return item, len(items) > 0, err
}

func (q Query) document(s *querying, t types.Type, value []byte) ([]byte, error) {
	switch p := &s.populator; {
	case q.OmitsQuotes:
		return p.input(t, document.AppendAsText(nil, value))
	case t.OID == JSONB.OID:
		return value, nil
	case t.IsArray():
		return p.array(t, value)
	case t.IsRow():
		return p.record(t, value, nil)
	default:
		return p.input(t, value)
	}
}

func (s *querying) scalar(t types.Type, item jsonpath.Item) ([]byte, error) {
	switch kind := document.KindOf(item.JSON); {
	case kind == document.Null:
		return nil, nil
	case !kind.IsScalar():
		return nil, errNotScalar
	case Is(t):
		return item.JSON, nil
	case t.OID == types.TextOID && kind == document.String && !item.IsMoment():
		return document.Unquoted(item.JSON, &s.populator.text), nil
	}
	s.scratch = item.AppendAsSQL(s.scratch, s.populator.format)
	return s.populator.input(t, s.scratch)
}
