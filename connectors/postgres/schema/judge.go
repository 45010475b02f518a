package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/catalog"
)

// Values of relkind, relreplident and attgenerated.
const (
	plainTable       = "r"
	partitionedTable = "p"

	defaultIdentity = "d"
	indexIdentity   = "i"
	fullIdentity    = "f"

	virtualColumn = "v"
)

var otherKinds = map[string]string{"m": "a materialized view", "f": "a foreign table", "S": "a sequence"}

// obstacle is why a relation is not replicated.
type obstacle struct {
	reason   string
	remedy   string // SQL for the source
	unlisted bool
}

func (r *Relation) isTable() bool { return r.Kind == plainTable || r.Kind == partitionedTable }

// judge excludes the relation if it cannot be published or copied.
func (s *Schema) judge(r *Relation) {
	r.unfit = s.borrowedObstacle(r, s.publishingObstacle(r))
	found := r.unfit
	if found == nil && !r.table.Virtual {
		found = s.accessObstacle(r)
	}
	if found != nil {
		t := r.table
		t.State, t.Reason, t.Remedy, t.Unlisted = catalog.Excluded, found.reason, found.remedy, found.unlisted
	}
}

func (s *Schema) publishingObstacle(r *Relation) *obstacle {
	const refusal = ", so the source would refuse to update it or delete from it once it was published"
	switch t := r.table; {
	case r.Kind == "v":
		return &obstacle{reason: "it is a view, whose definition has not been read", unlisted: true}
	case !r.isTable():
		return &obstacle{reason: "it is " + otherKinds[r.Kind] + ", and only tables are replicated", unlisted: true}
	case !r.wanted:
		return &obstacle{reason: "--tables does not choose it", unlisted: true}
	case t.Virtual:
		return nil
	case r.Unlogged:
		return &obstacle{reason: "it is unlogged, so its changes are not in the log", remedy: r.alter("SET LOGGED")}
	case len(t.Columns) == 0:
		return &obstacle{reason: "it has no stored columns"}
	case r.Identity == fullIdentity && s.options.SendsGenerated && len(t.Omitted) > 0:
		return &obstacle{reason: "its replica identity is FULL and includes a virtual generated column" + refusal, remedy: s.identityRemedy(r)}
	case r.Identity == fullIdentity || t.Key != nil:
		return nil
	case slices.ContainsFunc(r.Indexes, r.isIdentity):
		return &obstacle{reason: "its key has a generated column, which the source does not send", remedy: s.identityRemedy(r)}
	case r.Identity == defaultIdentity:
		return &obstacle{reason: "it has no primary key that can serve as its replica identity" + refusal, remedy: s.identityRemedy(r)}
	default:
		return &obstacle{reason: "it has no replica identity" + refusal, remedy: s.identityRemedy(r)}
	}
}

// identityRemedy returns the cheapest way to give a table a replica identity.
func (s *Schema) identityRemedy(r *Relation) string {
	if r.table.PrimaryKey != nil {
		return r.alter("REPLICA IDENTITY DEFAULT")
	}
	for _, ix := range r.Indexes {
		if r.uniqueColumns(ix) != nil {
			return r.alter("REPLICA IDENTITY USING INDEX " + ix.QuotedName)
		}
	}
	if s.options.SendsGenerated && len(r.table.Omitted) > 0 {
		return r.alter("ADD COLUMN row_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, REPLICA IDENTITY DEFAULT")
	}
	return r.alter("REPLICA IDENTITY FULL")
}

func (r *Relation) alter(action string) string {
	return fmt.Sprintf("ALTER TABLE %s %s;", r.SQL(), action)
}

// readColumns reports whether the role may read the columns that a copy does. If a publication
// lists some, it also returns those for a GRANT, which should not give away the others.
func (s *Schema) readColumns(r *Relation) (list string, granted bool) {
	if r.Readable {
		return "", true
	}
	names, granted := []string{"ctid"}, len(r.Granted) > 0
	for _, c := range r.Columns {
		if s.sends(r, c) || slices.Contains(r.FilterColumns, c.ID) {
			names = append(names, pgx.Identifier{c.Name}.Sanitize())
			granted = granted && slices.Contains(r.Granted, int16(c.ID))
		}
	}
	if s.options.Borrowed && r.SentColumns != nil {
		list = " (" + strings.Join(names, ", ") + ")"
	}
	return list, granted
}

// accessObstacle names all that the role lacks for a table, so that one round of SQL mends it.
func (s *Schema) accessObstacle(r *Relation) (found *obstacle) {
	lacks := func(lacking bool, reason, remedy string, args ...any) {
		switch remedy = fmt.Sprintf(remedy, args...); {
		case lacking && found == nil:
			found = &obstacle{reason: "role " + s.Role + " " + reason, remedy: remedy}
		case lacking:
			found.reason, found.remedy = found.reason+", and "+reason, found.remedy+" "+remedy
		}
	}
	lacks(!r.Reachable, "may not use its schema", "GRANT USAGE ON SCHEMA %s TO %s;", r.QuotedSchema, s.Role)
	columns, granted := s.readColumns(r)
	lacks(!granted, "may not read it", "GRANT SELECT%s ON %s TO %s;", columns, r.SQL(), s.Role)
	lacks(r.RowSecurity, "would copy only the rows that its row security policies show", "ALTER ROLE %s BYPASSRLS;", s.Role)
	if s.options.Borrowed {
		return found
	}
	if r.Owner == "" { // to be a member of a superuser is to be one
		lacks(!r.Owned, "must own it to publish it", "ALTER TABLE %s OWNER TO %s;", r.SQL(), s.Role)
	} else {
		lacks(!r.Owned, "must act as its owner to publish it", "GRANT %s TO %s;", r.Owner, s.Role)
	}
	return found
}
