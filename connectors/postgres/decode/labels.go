package decode

import (
	"slices"

	"pilaster/internal/types"
)

// labels watches the enum labels in the values of a type. Adding or renaming a label does not make
// the source describe a table again, so only the values show it.
type labels struct {
	t     types.Type
	met   map[string]bool // for an enum, whether each of its labels has come in the stream
	parts []*labels       // for an array, of its element; for a row, of each field, or nil

	array  types.Array
	record types.Record
}

// sighting is the most surprising of the labels in a value.
type sighting uint8

const (
	metBefore sighting = iota
	firstMet
	unknownLabel
)

// labelsOf returns nil for a type that holds no enum.
func labelsOf(t types.Type) *labels {
	l := &labels{t: t}
	switch {
	case t.IsEnum():
		l.met = map[string]bool{}
		for _, label := range t.Opaque.Labels {
			l.met[label] = false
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

func (l *labels) sight(text []byte) (worst sighting) {
	switch {
	case l == nil || text == nil:
	case l.met != nil:
		if met, known := l.met[string(text)]; !known {
			return unknownLabel
		} else if !met {
			l.met[string(text)] = true
			return firstMet
		}
	case l.t.IsArray():
		if l.array.Read(l.t, text) != nil {
			return unknownLabel
		}
		for _, item := range l.array.Items {
			worst = max(worst, l.parts[0].sight(item))
		}
	default:
		if l.record.Read(l.t, text) != nil {
			return unknownLabel
		}
		for i, item := range l.record.Items {
			worst = max(worst, l.parts[i].sight(item))
		}
	}
	return worst
}

// sightLabels looks at the labels in a new row.
func (r *relation) sightLabels(row []cell) (worst sighting) {
	for i, l := range r.labels {
		if l != nil && row[i].hasValue() {
			worst = max(worst, l.sight(row[i].data))
		}
	}
	return worst
}
