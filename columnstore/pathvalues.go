package columnstore

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"pilaster/columnstore/encoding"
	"pilaster/internal/document"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// maxNumberBytes keeps the numbers that are held as such within the range of a float8.
const maxNumberBytes = 40

// pathValues is what a path leads to in each of some documents. It loses nothing.
type pathValues struct {
	kind PathKind
	held *vector.Vector // NULL where the path is missing or null
	// nulls has 1 for each row where it is null, and 0 for the others. It is nil if there is none.
	nulls []int64
}

// valuesAt follows a path in each of the documents.
func valuesAt(documents *vector.Vector, path Path) *pathValues {
	keys, found := path.Keys(), make([][]byte, documents.Len())
	for row := range found {
		if !documents.IsNull(row) {
			found[row] = documents.Bytes(row)
			for _, key := range keys {
				found[row] = document.Member(found[row], key)
			}
		}
	}
	return newPathValues(len(found), func(row int) []byte { return found[row] })
}

// newPathValues takes the JSON of each row, which is empty where the path is missing.
func newPathValues(rows int, at func(row int) []byte) *pathValues {
	p := new(pathValues)
	for kind := stringKind; !p.fill(kind, rows, at); {
		kind++
	}
	return p
}

// fill reports whether all the rows are of a kind, which any are of the last.
func (p *pathValues) fill(kind PathKind, rows int, at func(row int) []byte) bool {
	*p = pathValues{kind: kind, held: vector.New(kind.class())}
	for row := range rows {
		switch value := at(row); {
		case len(value) == 0:
			p.held.AppendNull()
		case string(value) == "null":
			if p.held.AppendNull(); p.nulls == nil {
				p.nulls = make([]int64, rows)
			}
			p.nulls[row] = 1
		case !p.add(value):
			return false
		case cap(p.held.Words) < rows: // only now, since most kinds fail at the first value
			p.held.Words = slices.Grow(p.held.Words, rows-p.held.Len())
		}
	}
	return true
}

func (p *pathValues) add(value []byte) bool {
	switch held, kind := p.held, document.KindOf(value); {
	case p.kind == mixedKind:
		held.AppendBytes(value)
	case p.kind == stringKind && kind == document.String:
		held.AppendHeapTail(document.AppendUnquoted(held.Heap, value))
	case p.kind == booleanKind && kind == document.Boolean:
		held.AppendWord(types.BoolValue(value[0] == 't').Word)
	case kind != document.Number || len(value) > maxNumberBytes:
		return false
	case p.kind == integerKind:
		word, err := strconv.ParseInt(string(value), 10, 64)
		held.AppendWord(word)
		return err == nil
	case p.kind == numberKind:
		// A jsonb number is spelled as its numeric prints.
		return !bytes.ContainsAny(value, "eE") && held.AppendText(types.Of(types.NumericOID), value, nil) == nil
	default:
		return false
	}
	return true
}

// fits reports whether every value has the form.
func (p *pathValues) fits(form PathForm) bool {
	return !form.IsCast() || form.fits(p.kind, new(StatsOf(p.held)))
}

// as returns the values in a form that fits them. The result may be p.held.
func (p *pathValues) as(form PathForm) *vector.Vector {
	if p.kind.holds(form) {
		return p.held
	}
	out := vector.New(form.class())
	out.Words = make([]int64, 0, p.held.Len())
	for row := range p.held.Len() {
		switch {
		case form == AsJSON && p.nulls != nil && p.nulls[row] != 0:
			out.AppendBytes([]byte("null"))
		case p.held.IsNull(row):
			out.AppendNull()
		case form == AsNumeric:
			out.AppendDecimal(p.held.Decimal(row))
		case form == AsFloat8:
			out.AppendWord(vector.FloatWord(p.held.Decimal(row).Float64()))
		default:
			out.AppendHeapTail(p.appendSpelled(out.Heap, row, form))
		}
	}
	return out
}

// appendSpelled appends a value as JSON or as text.
func (p *pathValues) appendSpelled(dst []byte, row int, form PathForm) []byte {
	switch {
	case p.kind == stringKind:
		return document.AppendQuoted(dst, p.held.Bytes(row))
	case p.kind == booleanKind:
		return strconv.AppendBool(dst, p.held.Words[row] != 0)
	case p.kind != mixedKind:
		return p.held.Decimal(row).AppendText(dst)
	case form == AsText:
		return document.AppendAsText(dst, p.held.Bytes(row))
	default:
		return append(dst, p.held.Bytes(row)...)
	}
}

// append encodes the values, and overwrites them.
func (p *pathValues) append(dst []byte) ([]byte, Stats, Encoding) {
	if p.nulls != nil {
		dst = encoding.AppendBytes(dst, encoding.AppendInts(nil, p.nulls))
	}
	return appendBlock(dst, p.held, nil)
}

// decodePath returns the block of a form that fits, given what append wrote.
func decodePath(data []byte, info *pathInfo, form PathForm) (*Block, error) {
	rows := info.stats.Rows
	p, r := &pathValues{kind: info.kind, held: new(vector.Vector)}, encoding.NewReader(data)
	if info.hasNulls {
		flags := encoding.NewReader(r.Bytes())
		if form == AsJSON {
			p.nulls = make([]int64, rows)
			flags.Ints(p.nulls)
		}
		if err := cmp.Or(r.Err(), flags.Err()); err != nil {
			return nil, err
		}
	}
	held, err := decodeBlock(r.Take(r.Len()), info.kind.class(), new(info.stats))
	if err != nil || info.kind.holds(form) {
		return held, err
	}
	held.ReadRange(0, rows, p.held)
	return compact(p.as(form))
}

// compact returns v as narrow as a container would give it, with a dictionary if it has few strings. It overwrites v.
func compact(v *vector.Vector) (*Block, error) {
	data, stats, _ := appendBlock(nil, v, nil)
	return decodeBlock(data, v.Class, &stats)
}
