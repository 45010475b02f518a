package aggregate

import (
	"bytes"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func init() {
	for _, oid := range []types.OID{types.TextOID, types.ByteaOID} {
		function.Register(&function.Function{
			Name: "string_agg", Args: []types.OID{oid, oid}, Result: oid,
			SeesNulls: true, OrderSensitive: true, Aggregate: folding((*concatenation).result),
		})
	}
	register("any_value", function.AnyElement, folding((*firstValue).result), function.AnyElement)
	for _, oid := range []types.OID{types.Int2OID, types.Int4OID, types.Int8OID} {
		register("bit_and", oid, folding(bitsResult(func(b *bitFolds) int64 { return ^b.cleared })), oid)
		register("bit_or", oid, folding(bitsResult(func(b *bitFolds) int64 { return b.set })), oid)
		register("bit_xor", oid, folding(bitsResult(func(b *bitFolds) int64 { return b.odd })), oid)
	}
}

// maxValueBytes is the size of Postgres's largest value.
const maxValueBytes = 1<<30 - 1

// concatenation keeps the first value's delimiter too, in case it is merged after another.
type concatenation struct {
	text []byte
	skip int
	seen bool
}

func (c *concatenation) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	if args[0].IsNull(row) {
		return 0, nil
	}
	var delimiter []byte
	if !args[1].IsNull(row) {
		delimiter = args[1].Bytes(row)
	}
	return c.append(len(delimiter), delimiter, args[0].Bytes(row))
}

func (c *concatenation) merge(other *concatenation) (int, error) {
	if !other.seen {
		return 0, nil
	}
	return c.append(other.skip, other.text, nil)
}

func (c *concatenation) append(skip int, first, second []byte) (grown int, err error) {
	if len(c.text)+len(first)+len(second) > maxValueBytes {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "string buffer exceeds maximum allowed length (%d bytes)", maxValueBytes)
	}
	if !c.seen {
		c.skip, c.seen = skip, true
	}
	before := cap(c.text)
	c.text = append(append(c.text, first...), second...)
	return cap(c.text) - before, nil
}

func (c *concatenation) result(out *vector.Vector) error {
	out.AppendValue(types.Value{Null: !c.seen, Bytes: c.text[c.skip:]})
	return nil
}

type firstValue struct {
	types.Value
	seen bool
}

func (f *firstValue) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	if f.seen {
		return 0, nil
	}
	return f.merge(&firstValue{args[0].Value(row), true})
}

func (f *firstValue) merge(other *firstValue) (int, error) {
	if f.seen {
		return 0, nil
	}
	*f = firstValue{types.Value{Word: other.Word, Bytes: bytes.Clone(other.Bytes)}, other.seen}
	return len(f.Bytes), nil
}

func (f *firstValue) result(out *vector.Vector) error {
	out.AppendValue(types.Value{Null: !f.seen, Word: f.Word, Bytes: f.Bytes})
	return nil
}

// bitFolds has the bits that some value sets, that some value clears, and that an odd number set.
type bitFolds struct {
	set, cleared, odd int64
}

func (b *bitFolds) add(_ *function.Call, args []*vector.Vector, row int) (int, error) {
	word := args[0].Words[row]
	return b.merge(&bitFolds{word, ^word, word})
}

func (b *bitFolds) merge(other *bitFolds) (int, error) {
	*b = bitFolds{b.set | other.set, b.cleared | other.cleared, b.odd ^ other.odd}
	return 0, nil
}

func bitsResult(pick func(*bitFolds) int64) func(*bitFolds, *vector.Vector) error {
	return func(b *bitFolds, out *vector.Vector) error {
		out.AppendValue(types.Value{Null: b.set|b.cleared == 0, Word: pick(b)})
		return nil
	}
}
