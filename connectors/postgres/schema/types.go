package schema

import (
	"fmt"
	"slices"
	"strings"

	"pilaster/internal/types"
)

type typeEntry struct {
	Name     string
	Category string
	Length   int16
	Element  types.OID
	Array    types.OID
	Fields   []column  // of a composite
	Base     types.OID // of a domain
	BaseMod  int32
	BaseName string
	Labels   []struct {
		OID, Writer uint32
		Text        string
	}
	Ages  []int32     // of the last change to each label or field
	Parts []types.OID // a range's bound, or a composite's fields, in which a dropped one is 0
}

func (d *description) columnType(c column) types.Type {
	t := d.resolve(c.Type, c.Mod, c.TypeName)
	t.Collation = d.Collations[c.Collation].name()
	return t
}

// resolve looks through domains, and describes what it finds if that is opaque.
func (d *description) resolve(oid types.OID, mod int32, name string) types.Type {
	entry := d.Types[oid]
	if entry.Base != 0 {
		return d.resolve(entry.Base, entry.BaseMod, entry.BaseName)
	}
	t := types.Type{OID: oid, Mod: mod}
	if t.IsComputed() {
		return t
	}
	// The catalog is read with an empty search path, and clients have public on theirs.
	t.Opaque = &types.Definition{Name: strings.TrimPrefix(name, "public."), Category: entry.Category[0], Length: entry.Length}
	for _, label := range entry.Labels {
		t.Opaque.Labels = append(t.Opaque.Labels, label.Text)
	}
	if entry.Category == "A" && entry.Element != 0 {
		element := d.resolve(entry.Element, mod, d.Types[entry.Element].Name)
		t.Opaque.Element, t.Opaque.ElementDomain = &element, d.domain(entry.Element)
	}
	if _, builtin := types.InfoOf(oid); !builtin {
		t.Opaque.Array = entry.Array
	}
	if entry.Category == "C" {
		t.Opaque.Fields = []types.Field{}
	}
	for _, c := range entry.Fields {
		t.Opaque.Fields = append(t.Opaque.Fields, types.Field{Name: c.Name, Type: d.columnType(c), Declared: d.domain(c.Type)})
	}
	return t
}

// domain returns oid if it is a domain's, and else 0.
func (d *description) domain(oid types.OID) types.OID {
	if d.Types[oid].Base == 0 {
		return 0
	}
	return oid
}

// spelling lists the facts on which the text of a type's values rests. A stored value stays
// right for as long as none of them is withdrawn.
func (d *description) spelling(facts []string, oid types.OID) []string {
	entry := d.Types[oid]
	if entry == nil {
		return facts
	}
	for _, label := range entry.Labels {
		facts = append(facts, fmt.Sprintf("%d.%d=%s", label.OID, label.Writer, label.Text))
	}
	if entry.Category == "C" && entry.Base == 0 {
		facts = append(facts, fmt.Sprint(oid, entry.Parts))
	}
	for _, part := range entry.parts() {
		facts = d.spelling(facts, part)
	}
	return facts
}

// mayBeRespelled reports whether the text of a type's values may have come to mean something else
// since a transaction of the given age. For an enum it takes two changes to give one label another's
// text, and the stream refuses a text that is no label's.
func (d *description) mayBeRespelled(oid types.OID, age int32) bool {
	entry := d.Types[oid]
	if entry == nil {
		return false
	}
	changes := 0
	for _, changed := range entry.Ages {
		if 0 <= changed && changed < age {
			changes++
		}
	}
	return changes > 1 || changes > 0 && entry.Labels == nil ||
		slices.ContainsFunc(entry.parts(), func(part types.OID) bool { return d.mayBeRespelled(part, age) })
}

// parts returns the types that values of this one are made of, and zeros.
func (t *typeEntry) parts() []types.OID { return append([]types.OID{t.Base, t.Element}, t.Parts...) }
