package types

import "fmt"

// modHeader is added to the modifiers of the character types and of numeric.
const modHeader = 4

// MaxNameBytes is the length to which a name is cut.
const MaxNameBytes = 63

var builtins = map[OID]struct {
	name, title string // pg_type.typname, and as format_type prints it
	length      int16
	category    byte
}{
	BoolOID:        {"bool", "boolean", 1, 'B'},
	ByteaOID:       {"bytea", "bytea", -1, 'U'},
	NameOID:        {"name", "name", MaxNameBytes + 1, 'S'},
	Int8OID:        {"int8", "bigint", 8, 'N'},
	Int2OID:        {"int2", "smallint", 2, 'N'},
	Int4OID:        {"int4", "integer", 4, 'N'},
	TextOID:        {"text", "text", -1, 'S'},
	Float4OID:      {"float4", "real", 4, 'N'},
	Float8OID:      {"float8", "double precision", 8, 'N'},
	UnknownOID:     {"unknown", "unknown", -2, 'X'},
	BpcharOID:      {"bpchar", "character", -1, 'S'},
	VarcharOID:     {"varchar", "character varying", -1, 'S'},
	DateOID:        {"date", "date", 4, 'D'},
	TimeOID:        {"time", "time without time zone", 8, 'D'},
	TimestampOID:   {"timestamp", "timestamp without time zone", 8, 'D'},
	TimestamptzOID: {"timestamptz", "timestamp with time zone", 8, 'D'},
	IntervalOID:    {"interval", "interval", 16, 'T'},
	NumericOID:     {"numeric", "numeric", -1, 'N'},
	UUIDOID:        {"uuid", "uuid", 16, 'U'},
}

// Lookup finds a computed type by its pg_type.typname.
func Lookup(name string) (Type, bool) {
	for oid, builtin := range builtins {
		if builtin.name == name {
			return Of(oid), true
		}
	}
	return Type{}, false
}

// TypeName returns a computed type's pg_type.typname, which also names the casts to it.
func (t Type) TypeName() string { return builtins[t.OID].name }

// IsComputed reports whether t is one of the types that are not opaque.
func (t Type) IsComputed() bool {
	_, ok := builtins[t.OID]
	return ok
}

// String returns t as format_type prints it, with its modifier if it has one.
func (t Type) String() string {
	builtin, ok := builtins[t.OID]
	switch {
	case t.Opaque != nil:
		return t.Opaque.Name
	case !ok:
		return fmt.Sprintf("type %d", t.OID)
	case t.Mod < 0:
		return builtin.title
	}
	switch t.OID {
	case BpcharOID, VarcharOID:
		return fmt.Sprintf("%s(%d)", builtin.title, t.MaxChars())
	case NumericOID:
		precision, scale := NumericMod(t.Mod)
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case TimeOID:
		return fmt.Sprintf("time(%d) without time zone", t.Mod)
	case TimestampOID:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Mod)
	case TimestamptzOID:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Mod)
	case IntervalOID:
		title := builtin.title + intervalRangeNames[t.Mod>>16]
		if precision := t.Mod & fullPrecision; precision != fullPrecision {
			return fmt.Sprintf("%s(%d)", title, precision)
		}
		return title
	}
	return builtin.title
}

// MaxChars returns the n of char(n) or varchar(n), or a negative number if there is none.
func (t Type) MaxChars() int { return int(t.Mod) - modHeader }

// Length returns t's pg_type.typlen.
func (t Type) Length() int16 {
	if t.Opaque != nil {
		return t.Opaque.Length
	}
	if builtin, ok := builtins[t.OID]; ok {
		return builtin.length
	}
	return -1
}

// Category returns t's pg_type.typcategory.
func (t Type) Category() byte {
	if t.Opaque != nil {
		return t.Opaque.Category
	}
	return builtins[t.OID].category
}

// IsText reports whether t is text, varchar, char or name.
func (t Type) IsText() bool {
	return t.OID == TextOID || t.OID == VarcharOID || t.OID == BpcharOID || t.OID == NameOID
}

// IsEnum reports whether t is an enum.
func (t Type) IsEnum() bool { return t.Opaque != nil && t.Opaque.Category == 'E' }

// IsInteger reports whether t is smallint, integer or bigint.
func (t Type) IsInteger() bool { return t.OID == Int2OID || t.OID == Int4OID || t.OID == Int8OID }
