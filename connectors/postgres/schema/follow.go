package schema

import (
	"cmp"
	"fmt"
	"slices"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Follow returns what a replicated table has become. Only the two ends of its history are known,
// so its rows are kept only if no history between them could have changed a value unseen.
func (s *Schema) Follow(known *catalog.Table) capture.Change {
	r := s.relations[known.ID]
	before, ok := stateOf(known)
	switch {
	case r == nil:
		return capture.Change{Reason: "it was dropped"}
	case !ok:
		return capture.Change{Reason: "it was copied by another version of Pilaster"}
	case r.unfit != nil:
		return capture.Change{Reason: r.unfit.reason}
	}
	next, after := *r.table, r.state
	next.State, next.Reason, next.Remedy = known.State, "", "" // the stream needs no right to read it
	next.Ahead, next.Copied, next.Revision, next.SourceState = known.Ahead, known.Copied, known.Revision, known.SourceState
	if !next.Virtual {
		if len(known.Key) == 0 {
			next.Key = nil // whole rows go on naming them
		}
		if reason := cmp.Or(r.lostChanges(before), r.keepColumns(known, before, &next), r.otherKey(known)); reason != "" {
			return capture.Change{Reason: reason}
		}
	}

	// The stream must read its changes anew if the columns or their types are others, or if the key was gone for a while.
	revised := s.followTypes(known, before, &next, &after) || before.Attributes != after.Attributes || len(known.Columns) != len(next.Columns) ||
		len(known.Key) > 0 && before.KeyIndex != after.KeyIndex
	// A column that was written may have been different in between, though it is the same now.
	written := revised || !slices.EqualFunc(before.Columns, after.Columns, func(a, b columnState) bool { return a.Writer == b.Writer })
	if known.Ahead != nil {
		after.Base = before.Base
	}
	if revised || written && after.Base != nil {
		next.Revision++
	}
	if written && after.Base == nil {
		after.Base = before.base(known)
	}
	altered := written || !slices.Equal(before.Unique, after.Unique) || !known.Equal(&next)
	if next.SourceState = after.encode(); !altered && slices.Equal(next.SourceState, known.SourceState) {
		return capture.Change{Table: known}
	}
	return capture.Change{Table: &next, Altered: altered}
}

// followTypes notes in after what is unsure of each column's type, and reports whether the stream has more to refuse.
func (s *Schema) followTypes(known *catalog.Table, before state, next *catalog.Table, after *state) (more bool) {
	facts := map[string]bool{}
	for _, c := range before.Columns {
		for _, fact := range c.Spelling {
			facts[fact] = true
		}
	}
	after.Columns = slices.Clone(after.Columns)
	for i := range after.Columns {
		c := &after.Columns[i]
		if old := ordinalOf(known, next.Columns[i].ID); old >= 0 && known.Ahead != nil {
			c.Unsure = before.Columns[old].Unsure
		}
		refused := c.Unsure.texts()
		s.noteUnseen(&c.Unsure, c.Type, facts)
		more = more || !slices.Equal(refused, c.Unsure.texts())
	}
	return more
}

func (r *Relation) lostChanges(before state) string {
	switch {
	case before.Membership != r.Membership:
		return "it was taken out of the publication, so changes may have been missed"
	case r.mayHaveBeenUnlogged(before):
		return "it was rewritten, and may have been unlogged meanwhile"
	case before.Publication != r.state.Publication:
		return "the publication was altered, so changes may have been missed"
	case before.Attributes > r.Attributes:
		return "the source has gone back to before a column was added"
	}
	return ""
}

func (r *Relation) otherKey(known *catalog.Table) string {
	now := r.table
	sameKey := slices.EqualFunc(known.Key, now.Key, func(a, b int) bool { return known.Columns[a].ID == now.Columns[b].ID })
	if len(known.Key) > 0 && !sameKey || len(known.Key) == 0 && r.Identity != fullIdentity {
		return "its replica identity was changed"
	}
	return ""
}

// keepColumns gives next's columns their values in older rows, or says why those rows are no longer right.
func (r *Relation) keepColumns(known *catalog.Table, before state, next *catalog.Table) string {
	rewritten := before.File != r.File
	next.Columns = slices.Clone(next.Columns)
	for i := range next.Columns {
		is, to := &next.Columns[i], r.state.Columns[i]
		old := ordinalOf(known, is.ID)
		if old < 0 {
			declared := r.Columns[slices.IndexFunc(r.Columns, func(c column) bool { return c.ID == is.ID })]
			if is.Missing = missing(is.Type, declared.Missing); rewritten || is.ID <= before.Attributes || is.Missing == nil {
				return fmt.Sprintf("column %q was added, with values that only the source has", is.Name)
			}
			continue
		}
		was, from := known.Columns[old], before.Columns[old]
		retyped := from.Type != to.Type || from.Mod != to.Mod
		switch is.Missing = was.Missing; {
		case retyped && rewritten, was.Type.OID != is.Type.OID && (!isVarying(was.Type) || !isVarying(is.Type)):
			return fmt.Sprintf("the type of column %q was changed", was.Name)
		case !subset(from.Spelling, to.Spelling):
			return fmt.Sprintf("type %s of column %q was changed", was.Type, was.Name)
		case rewritten && mayBeConverted(from, to, before.Toast, r.Toast):
			return fmt.Sprintf("column %q was altered, and the table rewritten", was.Name)
		}
	}
	if rewritten && (before.Attributes != r.Attributes || len(known.Columns) != len(next.Columns)) {
		return "a column was dropped, and the table rewritten"
	}
	return ""
}

func isVarying(t types.Type) bool { return t.OID == types.TextOID || t.OID == types.VarcharOID }

// missing returns the value that a column got in the rows that were there when it was added, or nil if that cannot be read.
func missing(t types.Type, text *string) *types.Value {
	if text == nil {
		return new(types.Null)
	}
	v := vector.New(t.Class())
	if v.AppendText(t, []byte(*text), types.DefaultFormat) != nil {
		return nil
	}
	return new(v.Value(0))
}

// mayBeConverted reports whether a table's new file may come from ALTER COLUMN TYPE ... USING, which
// can change a column's values and not its type. That writes the column's definition. So does a
// VACUUM FULL or CLUSTER that fills in a default, or any other DDL before one of them or TRUNCATE.
// But only a conversion replaces the TOAST table and the column's default.
func mayBeConverted(from, to columnState, toastBefore, toastAfter uint32) bool {
	kept := func(a, b uint32) bool { return a != 0 && a == b }
	return from.Writer != to.Writer && !kept(toastBefore, toastAfter) && !kept(from.Default, to.Default)
}

func subset(few, many []string) bool {
	set := make(map[string]bool, len(many))
	for _, item := range many {
		set[item] = true
	}
	return !slices.ContainsFunc(few, func(item string) bool { return !set[item] })
}
