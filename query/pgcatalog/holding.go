package pgcatalog

import (
	"slices"
	"strings"

	"pilaster/internal/types"
)

// Holding is what the replica has of a relation, for a session that could also ask the primary.
type Holding uint8

// The holdings.
const (
	Rows     Holding = iota // it is a table, or unknown
	Defined                 // it is a view of the source
	Mirrored                // it is a system relation, and says what the primary's does
	Unheld                  // it is a sequence, or a system relation that lacks some of the primary's rows
	Own                     // it is a system relation about the replica's own sessions
)

var (
	partial     = strings.Fields("pg_database pg_sequences")
	aboutItself = strings.Fields("pg_settings pg_stat_activity pg_stat_ssl pg_prepared_statements pg_cursors")
)

// Holding looks a relation up, in a schema or else on the search path. For a view, it also returns the definition.
func (s *Scope) Holding(schema, name string) (_ Holding, definition string) {
	class := s.lookupOne(relationKind, schema, name)
	switch oid := class.text("oid"); {
	case class.text("relkind") == "S":
		return Unheld, ""
	case class.found() && oidOf(oid) < firstSourceOID:
		if class.text("relnamespace") != catalogSchema || slices.Contains(slices.Concat(absent, secret, partial), name) {
			return Unheld, ""
		} else if slices.Contains(aboutItself, name) {
			return Own, ""
		}
		return Mirrored, ""
	case class.text("relkind") == "v":
		if definition, ok := s.definition("view "+oid, false); ok {
			return Defined, definition
		}
	}
	return Rows, ""
}

// Callee is a function, as far as its effects go.
type Callee struct {
	Builtin, Volatile bool
	// Refused is set if a query that calls it cannot be bound.
	Refused bool
	// Body is the SQL that the replica would put in a call's place, if there is any. Names in it are sought on SearchPath.
	Body       string
	SearchPath []string
}

// Callees returns the functions that a call with so many arguments can mean. caller is as for Routines.
func (s *Scope) Callees(schema, name string, args int, caller []string) (callees []Callee) {
	for _, p := range s.lookup(functionKind, schema, name) {
		most := int(p.int("pronargs"))
		if args < most-int(p.int("pronargdefaults")) || args > most && p.text("provariadic") == "0" || p.text("prokind") == "p" {
			continue
		}
		c := Callee{Builtin: oidOf(p.text("oid")) < firstSourceOID, Volatile: p.text("provolatile") == "v"}
		if c.Builtin {
			c.Body = s.writtenBody(p)
		} else if r := s.routine(p, caller); r.Refusal == nil && (r.Result.OID != types.Void.OID || !c.Volatile) {
			c.Body, c.SearchPath = r.Body, r.SearchPath
		} else {
			c.Refused = r.Refusal != nil
		}
		callees = append(callees, c)
	}
	return callees
}
