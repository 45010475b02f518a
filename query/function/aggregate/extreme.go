package aggregate

import (
	"bytes"
	"cmp"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/money"
)

const lsnOID = 3220

func init() {
	for _, oid := range []types.OID{
		types.Int2OID, types.Int4OID, types.Int8OID, types.Float4OID, types.Float8OID, types.NumericOID,
		types.DateOID, types.TimeOID, types.TimestampOID, types.TimestamptzOID, types.IntervalOID,
		types.TextOID, types.BpcharOID, types.ByteaOID, types.TimetzOID, pgtype.InetOID, function.AnyEnum, money.OID, lsnOID,
	} {
		register("min", oid, newExtreme(least), oid)
		register("max", oid, newExtreme(greatest), oid)
	}
	register("bool_and", types.BoolOID, newExtreme(least), types.BoolOID)
	register("every", types.BoolOID, newExtreme(least), types.BoolOID)
	register("bool_or", types.BoolOID, newExtreme(greatest), types.BoolOID)
}

// direction is a mask that turns the search for the greatest word into one for the least.
type direction int64

const (
	least    direction = 0
	greatest direction = -1
)

// prefers reports whether a value that compares so with the best until now replaces it.
func (d direction) prefers(comparison int) bool {
	return comparison != 0 && (comparison > 0) == (d == greatest)
}

func newExtreme(d direction) constructor {
	return func(call *function.Call) (function.Accumulator, error) {
		if call.Args[0].Class() != types.BytesClass {
			return &wordExtreme{direction: d}, nil
		}
		normalize, err := function.OrderKey(call.Args[0])
		return &stringExtreme{direction: d, normalize: normalize}, err
	}
}

// wordExtreme finds the least or greatest of integers, floats and numerics.
type wordExtreme struct {
	direction
	presence
	best   []int64 // in the order of integers, masked by the direction
	scale  int32
	scaled bool
	others []optionalDecimal // the best numerics of other scales, or too large for a word
	keys   []int64
}

func (e *wordExtreme) Resize(n int) {
	known := len(e.best)
	e.resize(n)
	e.best = vector.Extend(e.best, n)
	kernel.Fill(e.best[known:], math.MaxInt64)
}

func (e *wordExtreme) Size() int64 { return sizeOf(e.seen) + sizeOf(e.best) + sizeOf(e.others) }

func (e *wordExtreme) adopt(scale int32) bool {
	if !e.scaled {
		e.scale, e.scaled = scale, true
	}
	return e.scale == scale
}

// orderedBits maps the bits of floats to integers in the same order, and back.
func orderedBits(word int64) int64 { return word ^ word>>63&math.MaxInt64 }

func (e *wordExtreme) Update(groups []int32, args []*vector.Vector) error {
	v := args[0]
	if v.Layout != vector.Plain || !e.adopt(v.Scale) {
		for row, group := range groups {
			e.offer(group, v.Decimal(row))
		}
		return nil
	}
	e.note(groups)
	words, best, mask := v.Words[:len(groups)], e.best, int64(e.direction)
	if v.Class == types.FloatClass {
		e.keys = vector.Resize(e.keys, len(words))
		for i, value := range v.Floats() {
			if e.keys[i] = orderedBits(words[i]); math.IsNaN(value) {
				e.keys[i] = vector.FloatWord(math.NaN()) // which is above infinity
			}
		}
		words = e.keys
	}
	if len(best) == 1 {
		lo, hi := kernel.MinMax(words)
		best[0] = min(best[0], lo^mask, hi^mask)
		return nil
	}
	for row, group := range groups {
		best[group] = min(best[group], words[row]^mask)
	}
	return nil
}

func (e *wordExtreme) offer(group int32, value types.Decimal) {
	e.others = vector.Extend(e.others, len(e.best))
	e.others[group] = e.better(e.others[group], value)
}

func (e *wordExtreme) better(best optionalDecimal, value types.Decimal) optionalDecimal {
	if !best.seen || e.prefers(value.Cmp(best.Decimal)) {
		return optionalDecimal{value, true}
	}
	return best
}

func (e *wordExtreme) decimal(group int) types.Decimal {
	return types.ScaledDecimal(e.best[group]^int64(e.direction), e.scale)
}

func (e *wordExtreme) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*wordExtreme)
	sameScale := source.scaled && e.adopt(source.scale)
	for i, group := range from {
		if int(group) < len(source.others) && source.others[group].seen {
			e.offer(to[i], source.others[group].Decimal)
		}
		switch {
		case !source.seen[group]:
		case sameScale:
			e.best[to[i]], e.seen[to[i]] = min(e.best[to[i]], source.best[group]), true
		default:
			e.offer(to[i], source.decimal(int(group)))
		}
	}
	return nil
}

func (e *wordExtreme) Result(from, to int, out *vector.Vector) error {
	if e.others != nil {
		return e.mixedResult(from, to, out)
	}
	words := out.Alloc(out.Class, to-from)
	for i, best := range e.best[from:to] {
		switch word := best ^ int64(e.direction); {
		case !e.seen[from+i]:
			words[i] = 0
		case out.Class == types.FloatClass:
			words[i] = orderedBits(word)
		default:
			words[i] = word
		}
	}
	out.Scale = e.scale
	e.markNulls(from, out)
	return nil
}

func (e *wordExtreme) mixedResult(from, to int, out *vector.Vector) error {
	for group := from; group < to; group++ {
		var best optionalDecimal
		if group < len(e.others) {
			best = e.others[group]
		}
		if e.seen[group] {
			best = e.better(best, e.decimal(group))
		}
		if err := best.appendTo(out); err != nil {
			return err
		}
	}
	return nil
}

// stringExtreme finds the least or greatest of values held as bytes, by their sort keys.
type stringExtreme struct {
	direction
	normalize function.KeyFunc // nil if the values are their own keys
	best      []candidate
	keys      vector.Vector
	grown     int64
}

type candidate struct {
	value, key []byte
	word       int64 // the key, if keys are integers
	seen       bool
}

func (e *stringExtreme) Resize(n int) { e.best = vector.Extend(e.best, n) }

func (e *stringExtreme) Size() int64 { return sizeOf(e.best) + e.grown }

func (e *stringExtreme) Update(groups []int32, args []*vector.Vector) error {
	v, keys := args[0], args[0]
	if e.normalize != nil {
		keys = &e.keys
		if err := e.normalize(v, keys); err != nil {
			return err
		}
	}
	for row, group := range groups {
		next := candidate{value: v.Bytes(row), seen: true}
		if keys.Layout == vector.Plain {
			next.word = keys.Words[row]
		} else {
			next.key = keys.Bytes(row)
		}
		e.offer(&e.best[group], &next)
	}
	return nil
}

func (e *stringExtreme) offer(best, next *candidate) {
	if best.seen && !e.prefers(cmp.Or(cmp.Compare(next.word, best.word), bytes.Compare(next.key, best.key))) {
		return
	}
	e.grown -= int64(cap(best.value) + cap(best.key))
	*best = candidate{append(best.value[:0], next.value...), append(best.key[:0], next.key...), next.word, true}
	e.grown += int64(cap(best.value) + cap(best.key))
}

func (e *stringExtreme) Merge(other function.Accumulator, from, to []int32) error {
	source := other.(*stringExtreme)
	for i, group := range from {
		if next := &source.best[group]; next.seen {
			e.offer(&e.best[to[i]], next)
		}
	}
	return nil
}

func (e *stringExtreme) Result(from, to int, out *vector.Vector) error {
	for _, best := range e.best[from:to] {
		out.AppendValue(types.Value{Null: !best.seen, Bytes: best.value})
	}
	return nil
}
