package json

import (
	"slices"

	"pilaster/internal/document"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

// Encoder writes SQL values as json. It is the state of a call.
type Encoder struct {
	document.Parser
	call    *function.Call
	scratch []byte
	array   types.Array
	lists   [2]types.Array
	record  types.Record
	inner   *Encoder // for the parts of an array or a row
	keys    []byte
}

// EncoderOf returns a call's Encoder.
func EncoderOf(call *function.Call) *Encoder {
	e := function.StateOf[Encoder](call)
	e.call = call
	return e
}

// Append appends a row of a vector of type t.
func (e *Encoder) Append(dst []byte, t types.Type, v *vector.Vector, row int) ([]byte, error) {
	if v.Class == types.DecimalClass && !v.IsNull(row) {
		return quoteUnlessFinite(v.Decimal(row).AppendText(dst), len(dst)), nil
	}
	return e.appendValue(dst, t, v.Value(row), ",")
}

// AppendKey appends a row of a vector as the key of a member, in a result of the call's type.
func (e *Encoder) AppendKey(dst []byte, t types.Type, v *vector.Vector, row int) ([]byte, error) {
	switch {
	case v.IsNull(row) && e.call.Result.OID == JSONB.OID:
		return nil, invalid("key must not be null")
	case v.IsNull(row):
		return nil, errNullKey
	case t.IsArray() || t.IsRow() || Is(t):
		return nil, invalid("key value must be scalar, not array, composite, or json")
	}
	longer, err := e.Append(dst, t, v, row)
	if err == nil && longer[len(dst)] != '"' {
		longer = quoteFrom(longer, len(dst))
	}
	return longer, err
}

var errNullKey = sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")

// quoteFrom puts quotes around the end of dst, which needs no escapes.
func quoteFrom(dst []byte, start int) []byte {
	dst = append(dst, '"', '"')
	copy(dst[start+1:], dst[start:len(dst)-2])
	dst[start] = '"'
	return dst
}

func quoteUnlessFinite(dst []byte, start int) []byte {
	if dst[len(dst)-1]-'0' < 10 {
		return dst
	}
	return quoteFrom(dst, start)
}

// appendValue puts comma between the outermost items of an array or a row.
func (e *Encoder) appendValue(dst []byte, t types.Type, v types.Value, comma string) ([]byte, error) {
	format := &e.call.Session.Format
	switch {
	case v.Null:
		return append(dst, "null"...), nil
	case t.IsText():
		return document.AppendQuoted(dst, v.Bytes), nil
	case t.OID == types.BoolOID:
		return append(dst, [...]string{"false", "true"}[v.Word&1]...), nil
	case t.IsInteger() || t.Class() == types.FloatClass || t.OID == types.NumericOID:
		return quoteUnlessFinite(types.AppendText(dst, t, v, format), len(dst)), nil
	case t.Class() == types.IntClass:
		moment, _ := types.MomentOf(t, v, e.call.Zone())
		return append(moment.AppendISO(append(dst, '"')), '"'), nil
	case Is(t):
		return append(dst, v.Bytes...), nil
	case t.IsArray():
		if err := e.array.Read(t, v.Bytes); err != nil {
			return nil, err
		}
		return e.appendItems(dst, t.Element(), e.array.Dims, e.array.Items, comma)
	case t.IsRow():
		return e.appendRecord(dst, t, v.Bytes, comma)
	}
	if _, builtin := types.InfoOf(t.OID); !builtin && t.Category() == 'U' {
		// Its extension may have a cast to json, which Postgres would use.
		return nil, sqlerr.Unsupported("converting type %s to JSON", t).WithHint("Cast the value to text.")
	}
	e.scratch = types.AppendText(e.scratch[:0], t, v, format)
	return document.AppendQuoted(dst, e.scratch), nil
}

func (e *Encoder) appendItem(dst []byte, t types.Type, item []byte) ([]byte, error) {
	if item != nil && (t.IsInteger() || t.OID == types.NumericOID) {
		return quoteUnlessFinite(append(dst, item...), len(dst)), nil
	}
	v, err := types.ParseItem(t, item)
	if err != nil {
		return nil, err
	}
	if e.inner == nil {
		e.inner = &Encoder{call: e.call}
	}
	return e.inner.appendValue(dst, t, v, ",")
}

func (e *Encoder) appendItems(dst []byte, t types.Type, dims []types.Dimension, items [][]byte, comma string) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, step := 0, 1; i < len(items) && err == nil; i += step {
		if dst = document.Separate(dst, comma); len(dims) > 1 {
			step = len(items) / dims[0].Length
			dst, err = e.appendItems(dst, t, dims[1:], items[i:i+step], ",")
		} else {
			dst, err = e.appendItem(dst, t, items[i])
		}
	}
	return append(dst, ']'), err
}

func (e *Encoder) appendRecord(dst []byte, t types.Type, value []byte, comma string) ([]byte, error) {
	if t.Fields() == nil {
		return nil, types.ErrUnknownFields
	}
	err := e.record.Read(t, value)
	dst = append(dst, '{')
	for i, field := range t.Fields() {
		if err == nil {
			dst = append(document.AppendQuoted(document.Separate(dst, comma), []byte(field.Name)), ':')
			dst, err = e.appendItem(dst, field.Type, e.record.Items[i])
		}
	}
	return append(dst, '}'), err
}

// finish makes the json that ends dst, from start on, a value of the call's type.
func (e *Encoder) finish(dst []byte, start int, err error) ([]byte, error) {
	if err != nil || e.call.Result.OID != JSONB.OID {
		return dst, err
	}
	return e.Canonicalize(dst, start)
}

// NoteKey adds a key to a list for CheckUnique.
func NoteKey(keys, key []byte) []byte { return append(append(append(keys, ','), key...), ":0"...) }

// CheckUnique fails if a list holds a key twice.
func CheckUnique(p *document.Parser, keys []byte) error {
	if len(keys) == 0 {
		return nil
	}
	_, err := p.AppendCanonical(nil, slices.Concat([]byte{'{'}, keys[1:], []byte{'}'}))
	if err == nil && p.Repeated != nil {
		return errRepeated(p.Repeated)
	}
	return err
}

func errRepeated(key []byte) error {
	return sqlerr.New(sqlerr.DuplicateJSONKey, "duplicate JSON object key value: %s", key)
}
