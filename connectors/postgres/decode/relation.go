package decode

import (
	"fmt"

	"github.com/jackc/pglogrepl"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// Target is a table whose changes are wanted.
type Target struct {
	Table *catalog.Table
	// Declared is each column's type as the source names it, in which a domain is itself.
	Declared []types.Type
	// Candidates, if set, are the columns that it may have had before the position that it is Ahead at.
	Candidates []Candidate
	// Rekeyed says that its key may not have been unique for a while before that position.
	Rekeyed bool
	// Unsure has the columns whose text may have meant something else before that position.
	Unsure []Unsure
	// Spelled says that it holds an enum or a composite type, which can change without a word in the stream.
	Spelled bool
}

// relation is a target, and what the stream last said of it.
type relation struct {
	Target
	copied Position
	naming []int     // the columns by which a row is found: the key, or all
	labels []*labels // if any column holds an enum, for each column

	described []described // as its rows are sent
	fresh     bool        // it was described since its last change, so its definition may have changed
	// places gives each column's place in a row as it is sent, or -1. It is nil if those are the same.
	places   []int
	identity []bool // the columns that an old row holds
}

// described is a column in a Relation message.
type described struct {
	name     string
	oid      types.OID
	mod      int32
	identity bool
}

func newRelation(target Target) *relation {
	columns := target.Table.Columns
	r := &relation{Target: target, naming: target.Table.Key, identity: make([]bool, len(columns)), fresh: true}
	r.copied, _ = ParsePosition(target.Table.Copied) // without one, it is zero
	for i, column := range columns {
		if len(target.Table.Key) == 0 {
			r.naming = append(r.naming, i)
		}
		if l := labelsOf(column.Type); l != nil {
			if r.labels == nil {
				r.labels = make([]*labels, len(columns))
			}
			r.labels[i] = l
		}
	}
	return r
}

// describe reads the rest of a Relation message.
func (s *Stream) describe(c *cursor) bool {
	id := c.uint32()
	c.name()  // schema
	c.name()  // table, which may be renamed freely
	c.uint8() // the kind of identity, of which the columns' flags say enough
	columns := []described{}
	for count := c.uint16(); count > 0 && !c.short; count-- {
		flags, name := c.uint8(), c.name()
		columns = append(columns, described{string(name), types.OID(c.uint32()), int32(c.uint32()), flags&1 != 0})
	}
	if s.described[id] = columns; s.relations[id] != nil {
		s.relations[id].fresh = true
	}
	return c.done()
}

// fit matches a description to the table, for the changes from a commit on. It says why it cannot, if so.
func (r *relation) fit(description []described, commit pglogrepl.LSN) (mismatch string) {
	r.described, r.places = description, nil
	switch {
	case r.described == nil:
		return "the source sent a change to it without describing it"
	case r.Candidates != nil && commit < LSN(r.Table.Ahead):
		if r.places = align(r.Candidates, r.described, len(r.Declared)); r.places == nil {
			return "its columns were changed in several steps, and the stream does not show which is which"
		}
	case len(r.described) != len(r.Declared):
		return fmt.Sprintf("its number of columns changed from %d to %d", len(r.Declared), len(r.described))
	default:
		for i, d := range r.described {
			if want := r.Table.Columns[i].Name; d.name != want || d.oid != r.Declared[i].OID || d.mod != r.Declared[i].Mod {
				return fmt.Sprintf("column %q was changed", want)
			}
		}
	}
	for i := range r.identity {
		place := i
		if r.places != nil {
			place = r.places[i]
		}
		r.identity[i] = place < 0 || r.described[place].identity
	}
	for _, i := range r.naming {
		if !r.identity[i] {
			return "its replica identity was changed"
		}
	}
	// Without its key, a table can be updated only under another identity.
	naming := 0
	for _, d := range r.described {
		if d.identity {
			naming++
		}
	}
	if r.Rekeyed && commit < LSN(r.Table.Ahead) && naming > len(r.naming) {
		return "its primary key was replaced, and it may have had duplicates meanwhile"
	}
	return ""
}

// arrange returns a row as it was sent in the table's own order, in dst's memory.
func (r *relation) arrange(dst *[]cell, row []cell) []cell {
	if row == nil {
		return nil
	}
	*dst = (*dst)[:0]
	for _, place := range r.places {
		if place < 0 {
			*dst = append(*dst, cell{kind: missingCell})
		} else {
			*dst = append(*dst, row[place])
		}
	}
	return *dst
}
