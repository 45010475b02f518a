package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

const stateVersion = 1

// state is the fingerprint that is stored with a table, as its SourceState.
type state struct {
	Version     int
	File        uint32
	Toast       uint32
	Membership  uint32
	Publication string
	Columns     []columnState // parallel to the table's Columns
	Unique      []uint32      // the indexes behind the table's Unique
	KeyIndex    uint32
}

type columnState struct {
	Type     types.OID // as declared, which may be a domain
	Mod      int32
	Writer   uint32
	Default  uint32   `json:",omitempty"`
	Spelling []string `json:",omitempty"`
}

func (s state) encode() []byte {
	encoded, _ := json.Marshal(s) // numbers and strings cannot fail
	return encoded
}

func stateOf(table *catalog.Table) (s state, ok bool) {
	err := json.Unmarshal(table.SourceState, &s)
	return s, err == nil && s.Version == stateVersion && len(s.Columns) == len(table.Columns) && len(s.Unique) == len(table.Unique)
}

// Declared returns the types of a table's columns as the stream names them.
func Declared(table *catalog.Table) (declared []types.Type, ok bool) {
	s, ok := stateOf(table)
	for _, c := range s.Columns {
		declared = append(declared, types.Type{OID: c.Type, Mod: c.Mod})
	}
	return declared, ok
}

// Follow returns what a replicated table has become, or nil and the reason if its rows may no
// longer be right. The catalog may be ahead of the stream, so the result promises nothing new.
func (s *Schema) Follow(known *catalog.Table) (table *catalog.Table, reason string) {
	r := s.relations[known.ID]
	before, ok := stateOf(known)
	switch {
	case r == nil:
		return nil, "it was dropped"
	case !ok:
		return nil, "it was copied by another version of Pilaster"
	case r.unfit != nil:
		return nil, r.unfit.reason
	}
	if reason := r.difference(known, before); reason != "" {
		return nil, reason
	}

	next, after := *known, r.state
	next.Schema, next.Name, next.Children = r.Schema, r.Name, r.Children
	next.RowType, next.RowArrayType = r.RowType, r.RowArrayType
	if len(next.Children) == 0 && len(known.Children) == 0 {
		next.Children = known.Children
	}
	next.Columns = slices.Clone(r.table.Columns)
	for i := range next.Columns {
		// A constraint that was dropped and added again did not hold in between.
		untouched := before.Columns[i].Writer == after.Columns[i].Writer || slices.Contains(known.Key, i)
		next.Columns[i].NotNull = known.Columns[i].NotNull && untouched
	}
	next.Unique, after.Unique = nil, nil
	for i, ordinals := range known.Unique {
		nullable := slices.ContainsFunc(ordinals, func(i int) bool { return !next.Columns[i].NotNull })
		if !nullable && slices.Contains(r.state.Unique, before.Unique[i]) {
			next.Unique, after.Unique = append(next.Unique, ordinals), append(after.Unique, before.Unique[i])
		}
	}
	if !slices.Equal(known.PrimaryKey, r.table.PrimaryKey) {
		next.PrimaryKey = nil
	}
	if next.SourceState = after.encode(); reflect.DeepEqual(&next, known) {
		return known, ""
	}
	return &next, ""
}

// difference says what has happened to the relation that the stream cannot convey, if anything.
func (r *Relation) difference(known *catalog.Table, before state) string {
	now := r.table
	for i, was := range known.Columns {
		if i >= len(now.Columns) || now.Columns[i].ID != was.ID {
			return fmt.Sprintf("column %q was dropped", was.Name)
		}
		is, from, to := now.Columns[i], before.Columns[i], r.state.Columns[i]
		switch {
		case is.Name != was.Name:
			return fmt.Sprintf("column %q was renamed to %q", was.Name, is.Name)
		case from.Type != to.Type || from.Mod != to.Mod || is.Type.Collation != was.Type.Collation:
			return fmt.Sprintf("the type of column %q was changed", was.Name)
		case !subset(from.Spelling, to.Spelling):
			return fmt.Sprintf("type %s of column %q was changed", was.Type, was.Name)
		case mayBeConverted(before, r.state, i):
			return fmt.Sprintf("column %q was altered, and the table rewritten", was.Name)
		}
	}
	switch {
	case len(now.Columns) > len(known.Columns):
		return fmt.Sprintf("column %q was added", now.Columns[len(known.Columns)].Name)
	case !slices.Equal(now.Omitted, known.Omitted):
		return "its generated columns were changed"
	case len(known.Key) > 0 && !slices.Equal(now.Key, known.Key), len(known.Key) == 0 && !now.Virtual && r.Identity != fullIdentity:
		return "its replica identity was changed"
	case len(known.Key) > 0 && r.Identity == fullIdentity && before.KeyIndex != r.state.KeyIndex:
		return "its primary key was replaced" // and the stream does not show when there was none
	case before.Membership != r.Membership:
		return "it was taken out of the publication, so changes may have been missed"
	case r.mayHaveBeenUnlogged(before):
		return "it was rewritten, and may have been unlogged meanwhile"
	case before.Publication != r.state.Publication:
		return "the publication was altered, so changes may have been missed"
	}
	return ""
}

// mayBeConverted reports whether ALTER COLUMN TYPE ... USING may have changed a column's values,
// though not its type. That writes the column's definition and makes a new file. So does a
// VACUUM FULL or CLUSTER that fills in a default, or any of them or TRUNCATE after other DDL.
// But only a conversion replaces the TOAST table and the column's default.
func mayBeConverted(before, after state, column int) bool {
	from, to := before.Columns[column], after.Columns[column]
	kept := func(a, b uint32) bool { return a != 0 && a == b }
	return from.Writer != to.Writer && before.File != after.File && !kept(before.Toast, after.Toast) && !kept(from.Default, to.Default)
}

func subset(few, many []string) bool {
	set := make(map[string]bool, len(many))
	for _, item := range many {
		set[item] = true
	}
	return !slices.ContainsFunc(few, func(item string) bool { return !set[item] })
}
