package function

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// elements holds a batch of arrays as one vector of the elements that are not NULL, so that
// whatever works on vectors works on arrays.
type elements struct {
	values, results vector.Vector
	shapes          []shape // of each row
	dims            []types.Dimension
	nulls           []bool // of each element
	array           types.Array
}

type shape struct{ dims, items int }

func (e *elements) load(t types.Type, in *vector.Vector) error {
	element := t.Element()
	e.values.Reset(element.Class())
	e.shapes, e.dims, e.nulls = e.shapes[:0], e.dims[:0], e.nulls[:0]
	for row := range in.Words {
		if in.IsNull(row) {
			e.shapes = append(e.shapes, shape{})
			continue
		}
		if err := e.array.Read(t, in.Bytes(row)); err != nil {
			return err
		}
		e.shapes, e.dims = append(e.shapes, shape{len(e.array.Dims), len(e.array.Items)}), append(e.dims, e.array.Dims...)
		for _, item := range e.array.Items {
			if e.nulls = append(e.nulls, item == nil); item == nil {
				continue
			}
			if err := e.values.AppendItem(element, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// The marks within the key of an array or a row. NULL sorts after every value.
const (
	endMark byte = iota
	valueMark
	nullMark
)

// AppendPartKey appends a row of what a KeyFunc made, so that keys laid end to end compare
// as their parts do, one after another.
func AppendPartKey(dst []byte, keys *vector.Vector, row int) []byte {
	if keys.IsNull(row) {
		return append(dst, nullMark)
	}
	if dst = append(dst, valueMark); keys.Layout == vector.Plain {
		return binary.BigEndian.AppendUint64(dst, uint64(keys.Words[row])^1<<63)
	}
	for _, c := range keys.Bytes(row) {
		if dst = append(dst, c); c == 0 {
			dst = append(dst, 0xff)
		}
	}
	return append(dst, 0, 0)
}

// Apply returns the keys of in, which are in scratch unless they are in itself.
func (key KeyFunc) Apply(in, scratch *vector.Vector) (*vector.Vector, error) {
	if key == nil || in.Len() == 0 {
		return in, nil
	}
	return scratch, key(in, scratch)
}

// ItemKey returns a function that cuts an item of type t down to a part that is the same
// for equal values, so that they need not be parsed. It returns nil if there is none.
func ItemKey(t types.Type) func(item []byte) []byte {
	switch {
	case t.Class() == types.FloatClass:
		return func(item []byte) []byte {
			if string(item) == "-0" {
				return item[1:]
			}
			return item
		}
	case t.OID == types.NumericOID:
		return func(item []byte) []byte {
			end := len(item)
			for end > 0 && item[end-1] == '0' {
				end--
			}
			if end == len(item) || bytes.IndexByte(item, '.') < 0 {
				return item
			}
			return bytes.TrimSuffix(item[:end], []byte{'.'})
		}
	}
	return nil
}

// nestedEqualityKey is EqualityKey for arrays and rows.
func nestedEqualityKey(t types.Type) (KeyFunc, error) {
	if t.IsRow() || ItemKey(t.Element()) == nil {
		return nestedKey(t, EqualityKey)
	}
	cut := ItemKey(t.Element())
	return func(in, out *vector.Vector) error {
		var a types.Array
		out.Reset(types.BytesClass)
		for row := range in.Words {
			if in.IsNull(row) {
				out.AppendNull()
				continue
			}
			if err := a.Read(t, in.Bytes(row)); err != nil {
				return err
			}
			for i, item := range a.Items {
				a.Items[i] = cut(item)
			}
			out.AppendHeapTail(a.Append(out.Heap, t))
		}
		return nil
	}, nil
}

// A KeyFunc may be called by several workers at once.
var spareElements = sync.Pool{New: func() any { return new(elements) }}

// nestedKey makes the keys of arrays or rows from those of their parts.
func nestedKey(t types.Type, keyOf func(types.Type) (KeyFunc, error)) (KeyFunc, error) {
	if t.IsRow() {
		return rowKey(t, keyOf)
	}
	key, err := keyOf(t.Element())
	if err != nil {
		return nil, err
	}
	return func(in, out *vector.Vector) error {
		e := spareElements.Get().(*elements)
		defer spareElements.Put(e)
		if err := e.load(t, in); err != nil {
			return err
		}
		keys, err := key.Apply(&e.values, &e.results)
		if err != nil {
			return err
		}
		out.Reset(types.BytesClass)
		e.appendKeys(out, keys, t.OID == types.OIDVectorOID)
		out.CopyNulls(in)
		return nil
	}, nil
}

// appendKeys orders arrays by their elements, then by their shape. An oidvector is first
// ordered by its length.
func (e *elements) appendKeys(out, keys *vector.Vector, lengthFirst bool) {
	dims, nulls, next := e.dims, e.nulls, 0
	for _, s := range e.shapes {
		dst := out.Heap
		if lengthFirst {
			dst = binary.BigEndian.AppendUint32(dst, uint32(s.items))
		}
		for _, null := range nulls[:s.items] {
			if null {
				dst = append(dst, nullMark)
			} else {
				dst, next = AppendPartKey(dst, keys, next), next+1
			}
		}
		out.AppendHeapTail(appendShapeKey(dst, dims[:s.dims]))
		dims, nulls = dims[s.dims:], nulls[s.items:]
	}
}

// appendShapeKey ends the key of an array.
func appendShapeKey(dst []byte, dims []types.Dimension) []byte {
	dst = append(dst, endMark, byte(len(dims)))
	for _, d := range dims {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Length))
	}
	for _, d := range dims {
		dst = binary.BigEndian.AppendUint32(dst, uint32(d.Lower)^1<<31)
	}
	return dst
}

// fields holds a batch of rows as a vector for each field.
type fields struct {
	values, results []vector.Vector
	record          types.Record
}

func (f *fields) load(t types.Type, in *vector.Vector) error {
	list := t.Fields()
	for i, field := range list {
		f.values[i].Reset(field.Type.Class())
	}
	for row := range in.Words {
		if in.IsNull(row) {
			for i := range list {
				f.values[i].AppendNull()
			}
			continue
		}
		err := f.record.Read(t, in.Bytes(row))
		for i := 0; i < len(list) && err == nil; i++ {
			err = f.values[i].AppendItem(list[i].Type, f.record.Items[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rowKey(t types.Type, keyOf func(types.Type) (KeyFunc, error)) (_ KeyFunc, err error) {
	if t.Fields() == nil {
		return nil, types.ErrUnknownFields
	}
	count := len(t.Fields())
	keyFuncs := make([]KeyFunc, count)
	for i, field := range t.Fields() {
		if keyFuncs[i], err = keyOf(field.Type); err != nil {
			return nil, err
		}
	}
	spare := sync.Pool{New: func() any {
		return &fields{values: make([]vector.Vector, count), results: make([]vector.Vector, count)}
	}}
	return func(in, out *vector.Vector) error {
		f := spare.Get().(*fields)
		defer spare.Put(f)
		err := f.load(t, in)
		keys := make([]*vector.Vector, count)
		for i := 0; i < count && err == nil; i++ {
			keys[i], err = keyFuncs[i].Apply(&f.values[i], &f.results[i])
		}
		if err != nil {
			return err
		}
		out.Reset(types.BytesClass)
		for row := range in.Words {
			dst := out.Heap
			for _, column := range keys {
				dst = AppendPartKey(dst, column, row)
			}
			out.AppendHeapTail(dst)
		}
		out.CopyNulls(in)
		return nil
	}, nil
}

// CheckComparable fails if a and b are rows, or arrays of rows, whose fields do not correspond.
func CheckComparable(a, b types.Type) error {
	if a.IsArray() && b.IsArray() {
		return CheckComparable(a.Element(), b.Element())
	}
	left, right := a.Fields(), b.Fields()
	if left == nil || right == nil {
		return nil
	}
	for i := range min(len(left), len(right)) {
		x, y := left[i].Type, right[i].Type
		if x.OID != y.OID {
			return sqlerr.New(sqlerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d", x, y, i+1)
		}
		if err := CheckComparable(x, y); err != nil {
			return err
		}
	}
	if len(left) != len(right) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
	return nil
}

// arrayCast is Cast between two array types.
func arrayCast(from, to types.Type) (*Function, CastContext, bool) {
	x, y := from.Element(), to.Element()
	fn, context, ok := Cast(x, y)
	if (fn == nil || printsAlike(x, y)) && !from.IsVector() {
		return nil, context, ok
	}
	return castElements, context, ok
}

// printsAlike reports whether a cast leaves the text of every value as it is.
func printsAlike(from, to types.Type) bool {
	switch to.OID {
	case types.Int4OID, types.Float8OID:
		return from.OID == types.Int2OID || from.OID == types.Int4OID
	case types.Int8OID, types.NumericOID:
		return from.IsInteger()
	case types.TextOID, types.VarcharOID:
		return from.IsInteger() || from.IsEnum() || slices.Contains([]types.OID{types.NumericOID, types.UUIDOID, types.NameOID}, from.OID)
	}
	return false
}

var castElements, constrainElements *Function

func init() {
	castElements = mappingElements("array_cast", func(from, to types.Type) *Function {
		fn, _, _ := Cast(from, to)
		return fn
	})
	constrainElements = mappingElements("array_constrain", func(_, to types.Type) *Function { return Constrain(to) })
}

// mappingElements makes a function that applies another, or none, to each element.
func mappingElements(name string, choose func(from, to types.Type) *Function) *Function {
	type state struct {
		elements
		inner   *Call
		scratch []byte
	}
	return &Function{Name: name, Args: []types.OID{AnyArray}, Result: AnyArray, Scalar: func(call *Call, args []*vector.Vector, out *vector.Vector) error {
		s, from, to := StateOf[state](call), call.Args[0].Element(), call.Result.Element()
		if err := s.load(call.Args[0], args[0]); err != nil {
			return err
		}
		results := &s.values
		if fn := choose(from, to); fn != nil && results.Len() > 0 {
			if s.inner == nil {
				s.inner = &Call{Session: call.Session, Args: []types.Type{from}, Result: to}
			}
			results, s.inner.Rows = &s.results, results.Len()
			results.Reset(to.Class())
			if err := fn.Scalar(s.inner, []*vector.Vector{&s.values}, results); err != nil {
				return err
			}
		}
		dims, nulls, next := s.dims, s.nulls, 0
		for _, shape := range s.shapes {
			s.array.Dims, s.array.Items = append(s.array.Dims[:0], dims[:shape.dims]...), s.array.Items[:0]
			for _, null := range nulls[:shape.items] {
				var item []byte
				if !null {
					item, next = results.Item(to, next, &s.scratch), next+1
				}
				s.array.Items = append(s.array.Items, item)
			}
			out.AppendHeapTail(s.array.Append(out.Heap, call.Result))
			dims, nulls, s.scratch = dims[shape.dims:], nulls[shape.items:], s.scratch[:0]
		}
		return CheckRoom(out.Heap, 0)
	}}
}
