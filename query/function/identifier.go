package function

import (
	"math"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// The casts of oid and "char", the types in which catalogs are written.
func init() {
	toOID := Bytes(func(dst []byte, r *Row) ([]byte, error) {
		if x := r.Word(0); r.Args[0].OID == types.Int8OID && (x < 0 || x > math.MaxUint32) {
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "OID out of range")
		}
		return types.AppendOID(dst, types.OID(r.Word(0))), nil
	})
	DefineCasts("int2 int4", "oid", Implicit, toOID, IsTotal)
	DefineCasts("int8", "oid", Implicit, toOID)
	DefineCasts("oid", "int4", Assignment, Words(func(r *Row) (int64, error) { return int64(int32(types.OIDOf(r.Bytes(0)))), nil }), IsTotal)
	DefineCasts("oid", "int8", Assignment, Words(func(r *Row) (int64, error) { return int64(types.OIDOf(r.Bytes(0))), nil }), IsTotal)

	DefineCasts("char", "text", Implicit, Identity, IsTotal)
	DefineCasts("char", "varchar bpchar", Assignment, Identity, IsTotal)
	DefineCasts("text varchar bpchar", "char", Assignment, Bytes(func(dst []byte, r *Row) ([]byte, error) {
		return types.AppendChar(dst, types.CharOf(r.Bytes(0))), nil
	}), IsTotal)
	DefineCasts("char", "int4", Explicit, Words(func(r *Row) (int64, error) { return int64(int8(types.CharOf(r.Bytes(0)))), nil }), IsTotal)
	DefineCasts("int4", "char", Explicit, Bytes(func(dst []byte, r *Row) ([]byte, error) {
		if x := r.Word(0); x < math.MinInt8 || x > math.MaxInt8 {
			return nil, OutOfRange(types.Char)
		}
		return types.AppendChar(dst, byte(r.Word(0))), nil
	}))
}

// wordKey makes the keys of a type whose text stands for an integer.
func wordKey[W types.OID | byte](read func([]byte) W) KeyFunc {
	return func(in, out *vector.Vector) error {
		keys := out.Alloc(types.IntClass, in.Len())
		for i := range keys {
			keys[i] = int64(read(in.Bytes(i)))
		}
		out.CopyNulls(in)
		return nil
	}
}
