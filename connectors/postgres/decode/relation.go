package decode

import (
	"fmt"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// Target is a table whose changes are wanted.
type Target struct {
	Table *catalog.Table
	// Declared is each column's type as the source names it, in which a domain is itself.
	Declared []types.Type
}

// relation is a target, and what the stream last said of it.
type relation struct {
	Target
	naming []int             // the columns by which a row is found: the key, or all
	labels []map[string]bool // for each column that is an enum, the labels met so far

	identity []bool // the columns that an old row holds
	fresh    bool   // it was described since its last change, so its definition may have changed
	mismatch string // why its changes do not fit the table
}

func newRelation(target Target) *relation {
	columns := target.Table.Columns
	r := &relation{
		Target: target, naming: target.Table.Key, identity: make([]bool, len(columns)),
		mismatch: "the source sent a change to it without describing it",
	}
	for i, column := range columns {
		if len(target.Table.Key) == 0 {
			r.naming = append(r.naming, i)
		}
		if column.Type.IsEnum() {
			if r.labels == nil {
				r.labels = make([]map[string]bool, len(columns))
			}
			r.labels[i] = map[string]bool{}
		}
	}
	return r
}

// describe reads the rest of a Relation message.
func (r *relation) describe(c *cursor) bool {
	c.name()  // schema
	c.name()  // table, which may be renamed freely
	c.uint8() // the kind of identity, of which the columns' flags say enough
	count := int(c.uint16())
	r.fresh, r.mismatch = true, ""
	if count != len(r.Declared) {
		r.mismatch = fmt.Sprintf("its number of columns changed from %d to %d", len(r.Declared), count)
	}
	for i := 0; i < count && !c.short; i++ {
		flags, name, oid, mod := c.uint8(), c.name(), types.OID(c.uint32()), int32(c.uint32())
		if r.mismatch != "" {
			continue
		}
		r.identity[i] = flags&1 != 0
		if want := r.Table.Columns[i].Name; string(name) != want || oid != r.Declared[i].OID || mod != r.Declared[i].Mod {
			r.mismatch = fmt.Sprintf("column %q was changed", want)
		}
	}
	for _, i := range r.naming {
		if r.mismatch == "" && !r.identity[i] {
			r.mismatch = "its replica identity was changed"
		}
	}
	return c.done()
}

// newLabel reports whether a row has an enum label that no row before it had. Adding or
// renaming a label does not make the source describe the table again.
func (r *relation) newLabel(row []cell) (found bool) {
	for i, labels := range r.labels {
		if labels != nil && row[i].hasValue() && !labels[string(row[i].data)] {
			labels[string(row[i].data)], found = true, true
		}
	}
	return found
}
