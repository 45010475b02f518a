package decode

import (
	"bytes"
	"slices"
	"strings"

	"pilaster/internal/types"
)

// labels checks the enum labels in the values of a type. A label can come and go between two looks
// at the catalog, and then only the values show it.
type labels struct {
	t     types.Type
	known map[string]bool // for an enum
	parts []*labels       // for an array, of its element; for a row, of each field, or nil

	array  types.Array
	record types.Record
}

// labelsOf returns nil for a type that holds no enum.
func labelsOf(t types.Type) *labels {
	l := &labels{t: t}
	switch {
	case t.IsEnum():
		l.known = map[string]bool{}
		for _, label := range t.Opaque.Labels {
			l.known[label] = true
		}
		return l
	case t.IsArray():
		l.parts = []*labels{labelsOf(t.Element())}
	case t.IsRow():
		for _, field := range t.Fields() {
			l.parts = append(l.parts, labelsOf(field.Type))
		}
	}
	if !slices.ContainsFunc(l.parts, func(part *labels) bool { return part != nil }) {
		return nil
	}
	return l
}

func (l *labels) knows(text []byte) bool {
	switch {
	case l == nil || text == nil:
		return true
	case l.known != nil:
		return l.known[string(text)]
	case l.t.IsArray():
		return l.array.Read(l.t, text) == nil && !slices.ContainsFunc(l.array.Items, func(item []byte) bool { return !l.parts[0].knows(item) })
	case l.record.Read(l.t, text) != nil:
		return false
	}
	for i, item := range l.record.Items {
		if !l.parts[i].knows(item) {
			return false
		}
	}
	return true
}

// knowsLabels looks at the labels in a new row.
func (r *relation) knowsLabels(row []cell) bool {
	for i, l := range r.labels {
		if row[i].hasValue() && !l.knows(row[i].data) {
			return false
		}
	}
	return true
}

// Unsure is a column whose values cannot be trusted if they hold one of some texts.
type Unsure struct {
	Column int
	Texts  []string
}

func (r *relation) isUnsure(row []cell) bool {
	return row != nil && slices.ContainsFunc(r.Unsure, func(u Unsure) bool {
		value := row[u.Column]
		return value.hasValue() && slices.ContainsFunc(u.Texts, func(text string) bool {
			if r.Table.Columns[u.Column].Type.IsEnum() {
				return string(value.data) == text
			}
			// Within another value a label may be escaped, from its first special character on.
			if special := strings.IndexAny(text, `"\`); special >= 0 {
				text = text[:special]
			}
			return bytes.Contains(value.data, []byte(text))
		})
	})
}
