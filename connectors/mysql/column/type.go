// Package column maps MySQL's types to Postgres's, and turns their values into vectors: as text from a
// copy, and in binary from the log. Both ways give the same value, or the same refusal.
package column

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/types"
	"pilaster/query/function/collation"
)

// Type is a column's type on the source.
type Type struct {
	Kind string // such as int or varchar, without synonyms
	// Size is a length, a decimal's precision, or the digits of a second's fraction.
	Size      int      `json:",omitempty"`
	Scale     int      `json:",omitempty"`
	Unsigned  bool     `json:",omitempty"`
	Labels    []string `json:",omitempty"`
	Charset   string   `json:",omitempty"`
	Collation string   `json:",omitempty"`
	// AsText keeps a date or a JSON document as it prints, for the values that Postgres's type lacks.
	AsText bool `json:",omitempty"`
}

// Family is the kinds whose values are read in one way.
type Family uint8

// The families.
const (
	Unknown Family = iota
	Integer
	Decimal
	Float
	Bit
	Year
	Date
	Datetime
	Timestamp
	Time
	Text
	Binary
	Enum
	Set
	JSON
	UUID
	Inet
)

var families = map[string]Family{
	"tinyint": Integer, "smallint": Integer, "mediumint": Integer, "int": Integer, "bigint": Integer,
	"decimal": Decimal, "float": Float, "double": Float, "bit": Bit,
	"year": Year, "date": Date, "datetime": Datetime, "timestamp": Timestamp, "time": Time,
	"char": Text, "varchar": Text, "tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text,
	"binary": Binary, "varbinary": Binary, "tinyblob": Binary, "blob": Binary, "mediumblob": Binary, "longblob": Binary, "vector": Binary,
	"geometry": Binary, "point": Binary, "linestring": Binary, "polygon": Binary, "multipoint": Binary, "multilinestring": Binary,
	"multipolygon": Binary, "geomcollection": Binary, "geometrycollection": Binary,
	"enum": Enum, "set": Set, "json": JSON, "uuid": UUID, "inet4": Inet, "inet6": Inet,
}

var integerBytes = map[string]int{"tinyint": 1, "smallint": 2, "mediumint": 3, "int": 4, "bigint": 8}

// Family returns Unknown for a type that cannot be replicated.
func (t Type) Family() Family { return families[t.Kind] }

// HasCharset reports whether the type's values are text.
func (t Type) HasCharset() bool { return slices.Contains([]Family{Text, Enum, Set}, t.Family()) }

// MayBeText reports whether AsText applies to the type.
func (t Type) MayBeText() bool { return slices.Contains([]Family{Date, Datetime, JSON}, t.Family()) }

// modifierHeader is what Postgres adds to the modifiers of varchar and numeric.
const modifierHeader = 4

// Postgres returns the narrowest type that has every value.
func (t Type) Postgres() types.Type {
	with := func(oid types.OID, modifier int) types.Type {
		base, _ := types.ByOID(oid)
		base.Mod, base.Collation = int32(modifier), Collation(t.Collation)
		return base
	}
	if t.AsText {
		text := types.Text
		if t.Family() != JSON {
			text.Collation = collation.Moments
		}
		return text
	}
	switch t.Family() {
	case Integer:
		bits := 8 * integerBytes[t.Kind]
		if t.Unsigned {
			bits++
		}
		switch {
		case bits <= 16:
			return types.Int2
		case bits <= 32:
			return types.Int4
		case bits <= 64:
			return types.Int8
		}
		return with(types.NumericOID, 20<<16+modifierHeader)
	case Decimal:
		return with(types.NumericOID, t.Size<<16+t.Scale+modifierHeader)
	case Float:
		if t.Kind == "float" {
			return types.Float4
		}
		return types.Float8
	case Bit:
		return with(pgtype.BitOID, t.Size)
	case Year:
		return types.Int2
	case Date:
		return types.Date
	case Datetime:
		return with(types.TimestampOID, t.Size)
	case Timestamp:
		return with(types.TimestamptzOID, t.Size)
	case Time:
		return types.Interval
	case Binary:
		return types.Bytea
	case JSON:
		return with(pgtype.JSONBOID, -1)
	case UUID:
		return types.UUID
	case Inet:
		return with(pgtype.InetOID, -1)
	}
	if t.Size > 0 {
		return with(types.VarcharOID, t.Size+modifierHeader)
	}
	return with(types.TextOID, -1)
}

// Collation returns the replica's name for one of the source's collations. Nearly all of them find some
// different strings equal, if only for trailing spaces.
func Collation(name string) types.Collation {
	switch name {
	case "", "binary", "utf8mb4_0900_bin", "utf8mb4_nopad_bin", "utf8mb3_nopad_bin", "ascii_nopad_bin":
		return ""
	}
	return types.Collation(collationPrefix + name)
}

const collationPrefix = "mysql-nondeterministic:"

// CollationName undoes Collation.
func CollationName(c types.Collation) string { return strings.TrimPrefix(string(c), collationPrefix) }

// Selection returns what a copy selects for the column.
func (t Type) Selection(quoted string) string {
	switch t.Family() {
	case Float:
		return quoted + " * 1e0" // by itself it is rounded for print
	case Bit:
		return "CAST(" + quoted + " AS UNSIGNED)"
	case UUID, Inet:
		return "CAST(" + quoted + " AS BINARY)"
	}
	return quoted
}

// Holds reports whether changing a column from another type to this one leaves every value as it is.
func (t Type) Holds(old Type) bool {
	if t.Family() != old.Family() || t.Charset != old.Charset || t.AsText != old.AsText || t.Postgres().Class() != old.Postgres().Class() {
		return false
	}
	grown := func(kinds ...string) bool {
		return slices.Contains(kinds, old.Kind) && slices.Index(kinds, t.Kind) > slices.Index(kinds, old.Kind)
	}
	switch t.Family() {
	case Integer:
		return t.Kind == old.Kind && t.Unsigned == old.Unsigned || integerBytes[t.Kind] > integerBytes[old.Kind] && (old.Unsigned || !t.Unsigned)
	case Enum, Set:
		return len(t.Labels) >= len(old.Labels) && slices.Equal(t.Labels[:len(old.Labels)], old.Labels)
	}
	if t.Kind != old.Kind {
		return grown("tinytext", "text", "mediumtext", "longtext") || grown("varchar", "mediumtext", "longtext") || grown("tinyblob", "blob", "mediumblob", "longblob")
	}
	padded := t.Kind == "binary" || t.Family() == Bit || t.Family() == Float || t.AsText
	return t.Scale == old.Scale && (old.Unsigned || !t.Unsigned) && (t.Size == old.Size || t.Size > old.Size && !padded)
}
