// Package types is Postgres's type system: type identity, single values, and their
// text and binary forms.
package types

// OID identifies a type as Postgres does.
type OID uint32

// The types that Pilaster computes with. Every other type is opaque: its values are
// the text that the source prints.
const (
	BoolOID        OID = 16
	ByteaOID       OID = 17
	NameOID        OID = 19
	Int8OID        OID = 20
	Int2OID        OID = 21
	Int4OID        OID = 23
	TextOID        OID = 25
	Float4OID      OID = 700
	Float8OID      OID = 701
	UnknownOID     OID = 705
	BpcharOID      OID = 1042
	VarcharOID     OID = 1043
	DateOID        OID = 1082
	TimeOID        OID = 1083
	TimestampOID   OID = 1114
	TimestamptzOID OID = 1184
	IntervalOID    OID = 1186
	NumericOID     OID = 1700
	UUIDOID        OID = 2950
)

// Type is a type as a column or an expression has it. A domain appears as its base type.
type Type struct {
	OID       OID
	Mod       int32       // atttypmod, or -1
	Collation Collation   `json:",omitempty"`
	Opaque    *Definition `json:",omitempty"` // set for opaque types only
}

// Collation names a text order as provider and locale, such as "libc:en_US.UTF-8",
// "icu:und" or "builtin:C.UTF-8". The empty name is plain C.
type Collation string

// Definition describes an opaque type.
type Definition struct {
	Name     string   // as format_type prints it
	Category byte     // typcategory
	Length   int16    // typlen
	Labels   []string `json:",omitempty"` // an enum's labels, in order
	Element  *Type    `json:",omitempty"` // an array's element type
	// ElementDomain is the domain that an array's elements are declared as.
	ElementDomain OID     `json:",omitempty"`
	Fields        []Field `json:",omitzero"`  // a row type's
	Array         OID     `json:",omitempty"` // typarray, of a type that the source defined
}

// The computed types, without modifier or collation.
var (
	Bool        = Of(BoolOID)
	Bytea       = Of(ByteaOID)
	Name        = Of(NameOID)
	Int8        = Of(Int8OID)
	Int2        = Of(Int2OID)
	Int4        = Of(Int4OID)
	Text        = Of(TextOID)
	Float4      = Of(Float4OID)
	Float8      = Of(Float8OID)
	Unknown     = Of(UnknownOID)
	Bpchar      = Of(BpcharOID)
	Varchar     = Of(VarcharOID)
	Date        = Of(DateOID)
	Time        = Of(TimeOID)
	Timestamp   = Of(TimestampOID)
	Timestamptz = Of(TimestamptzOID)
	Interval    = Of(IntervalOID)
	Numeric     = Of(NumericOID)
	UUID        = Of(UUIDOID)
)

// Of returns the type with the given OID and no modifier.
func Of(oid OID) Type { return Type{OID: oid, Mod: -1} }

// Class is how a type's values are held.
type Class uint8

const (
	// IntClass values are signed integers in the type's order: booleans as 0 and 1, and
	// dates and times as in Postgres's binary form, infinities included.
	IntClass Class = iota
	// FloatClass values are the bits of a float64. A float4 is widened exactly.
	FloatClass
	// BytesClass values are byte strings: text as it prints (char(n) keeps its padding),
	// and bytea, uuid and interval in Postgres's binary form.
	BytesClass
	// DecimalClass values are numerics.
	DecimalClass
)

// Class returns how t's values are held.
func (t Type) Class() Class {
	switch t.OID {
	case BoolOID, Int2OID, Int4OID, Int8OID, DateOID, TimeOID, TimestampOID, TimestamptzOID:
		return IntClass
	case Float4OID, Float8OID:
		return FloatClass
	case NumericOID:
		return DecimalClass
	default:
		return BytesClass
	}
}

// Value is one value of a type that is known from elsewhere.
type Value struct {
	Null  bool
	Word  int64  // IntClass and FloatClass
	Bytes []byte // BytesClass, and DecimalClass as Decimal.Encode writes it
}

// Null is the NULL of any type.
var Null = Value{Null: true}

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	if b {
		return Value{Word: 1}
	}
	return Value{}
}
