package types

import (
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/internal/sqlerr"
)

const (
	jsonOID  OID = pgtype.JSONOID
	jsonbOID OID = pgtype.JSONBOID
	xmlOID   OID = pgtype.XMLOID
	voidOID  OID = 2278

	jsonbVersion = 1
)

// Void is the result of a function that has none. Its one value is the empty string.
var Void = Type{OID: voidOID, Mod: -1, Opaque: &Definition{Name: "void", Category: 'P', Length: 4}}

// A pgtype.Map is not safe for concurrent use.
var codecs = sync.Pool{New: func() any { return pgtype.NewMap() }}

// textEncoder turns the text that the source printed into the type's binary form.
type textEncoder func(dst, text []byte) ([]byte, error)

// rangeElements maps the built-in range types to the types of their bounds.
var rangeElements = map[OID]Type{
	pgtype.Int4rangeOID: Int4, pgtype.Int8rangeOID: Int8, pgtype.NumrangeOID: Numeric,
	pgtype.DaterangeOID: Date, pgtype.TsrangeOID: Timestamp, pgtype.TstzrangeOID: Timestamptz,
}

// Subtype returns the type of a built-in range's bounds, or else the zero Type.
func (t Type) Subtype() Type { return rangeElements[t.OID] }

// multiranges maps the built-in range types to their multirange types.
var multiranges = map[OID]OID{
	pgtype.Int4rangeOID: pgtype.Int4multirangeOID, pgtype.Int8rangeOID: pgtype.Int8multirangeOID, pgtype.NumrangeOID: pgtype.NummultirangeOID,
	pgtype.DaterangeOID: pgtype.DatemultirangeOID, pgtype.TsrangeOID: pgtype.TsmultirangeOID, pgtype.TstzrangeOID: pgtype.TstzmultirangeOID,
}

// Multirange returns the multirange type of a built-in range, or else the zero Type.
func (t Type) Multirange() Type { return builtin(multiranges[t.OID]) }

// Range undoes Multirange.
func (t Type) Range() Type {
	for member, multirange := range multiranges {
		if multirange == t.OID {
			return builtin(member)
		}
	}
	return Type{}
}

func opaqueEncoder(t Type) (textEncoder, error) {
	if send := t.codec().Send; send != nil {
		return func(dst, text []byte) ([]byte, error) { return send(dst, t, text) }, nil
	}
	switch t.OID {
	case jsonOID, xmlOID, voidOID:
		return appendVerbatim, nil
	case jsonbOID:
		return func(dst, text []byte) ([]byte, error) { return append(append(dst, jsonbVersion), text...), nil }, nil
	case pgtype.MacaddrOID, pgtype.Macaddr8OID, pgtype.BitOID, pgtype.VarbitOID,
		pgtype.XIDOID, pgtype.CIDOID, pgtype.XID8OID, pgtype.TIDOID, pgtype.PointOID,
		pgtype.LineOID, pgtype.LsegOID, pgtype.BoxOID, pgtype.PathOID, pgtype.PolygonOID, pgtype.CircleOID:
		return func(dst, text []byte) ([]byte, error) { return transcode(dst, t, text) }, nil
	}
	if element, ok := rangeElements[t.OID]; ok {
		return func(dst, text []byte) ([]byte, error) { return appendRange(dst, t, element, text) }, nil
	}
	if t.IsEnum() {
		return appendVerbatim, nil
	}
	return nil, sqlerr.Unsupported("binary output of type %s", t).WithHint("Cast the column to text, or ask for text results.")
}

func appendVerbatim(dst, text []byte) ([]byte, error) { return append(dst, text...), nil }

func malformed(t Type, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t, text)
}

func scanText(t Type, as uint32, text []byte, target any) error {
	m := codecs.Get().(*pgtype.Map)
	defer codecs.Put(m)
	if m.Scan(as, pgtype.TextFormatCode, text, target) != nil {
		return malformed(t, text)
	}
	return nil
}

func transcode(dst []byte, t Type, text []byte) ([]byte, error) {
	if len(text) == 0 && (t.OID == pgtype.BitOID || t.OID == pgtype.VarbitOID) {
		return bigEndian.AppendUint32(dst, 0), nil // pgx refuses a string of no bits
	}
	var value any
	if err := scanText(t, uint32(t.OID), text, &value); err != nil {
		return nil, err
	}
	m := codecs.Get().(*pgtype.Map)
	defer codecs.Put(m)
	encoded, err := m.Encode(uint32(t.OID), pgtype.BinaryFormatCode, value, dst)
	if err != nil || encoded == nil {
		return nil, malformed(t, text)
	}
	return encoded, nil
}

func appendRange(dst []byte, t, element Type, text []byte) ([]byte, error) {
	var bounds pgtype.Range[pgtype.Text]
	err := scanText(t, uint32(t.OID), text, &bounds)
	if err != nil {
		return nil, err
	}
	const empty, lowerInclusive, lowerMissing = 1, 2, 8 // the upper bound's flags are twice the lower's
	if bounds.LowerType == pgtype.Empty {
		return append(dst, empty), nil
	}
	flags := map[pgtype.BoundType]byte{pgtype.Inclusive: lowerInclusive, pgtype.Unbounded: lowerMissing}
	dst = append(dst, flags[bounds.LowerType]|flags[bounds.UpperType]<<1)
	for _, bound := range []pgtype.Text{bounds.Lower, bounds.Upper} {
		if bound.Valid && err == nil {
			dst, err = sendItem(dst, element, []byte(bound.String))
		}
	}
	return dst, err
}
