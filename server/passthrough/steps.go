package passthrough

import (
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/query"
	"pilaster/query/parse"
)

// step is what the session must know of a statement that the primary runs.
type step struct {
	then     func() // keeps the replica's half in step, once it has succeeded
	explains string // the format, if it is EXPLAIN
	ends     bool   // it may end the transaction or its failure, after which the next statement is routed anew
	copiesIn bool
}

// isForLocalCursor reports whether a statement is about a cursor that was opened before the transaction moved.
func (s *Session) isForLocalCursor(stmt *pg.Node) bool {
	name := stmt.GetFetchStmt().GetPortalname() + stmt.GetClosePortalStmt().GetPortalname() + stmt.GetDeclareCursorStmt().GetPortalname()
	return name != "" && s.local.HasPortal(name)
}

// stepOf describes a statement that is about to be forwarded.
func (s *Session) stepOf(stmt parse.Statement) step {
	switch n := stmt.Node.GetNode().(type) {
	case *pg.Node_TransactionStmt:
		return s.transactionStep(n.TransactionStmt)
	case *pg.Node_ExplainStmt:
		return step{explains: explainFormat(n.ExplainStmt)}
	case *pg.Node_CopyStmt:
		return step{copiesIn: n.CopyStmt.IsFrom}
	case *pg.Node_PrepareStmt:
		s.link.need() // only the primary knows the types of its parameters
		return step{then: func() {
			if definition := (&query.Definition{Prepare: stmt}); s.local.Declare(n.PrepareStmt.Name, definition) == nil {
				s.link.statements[n.PrepareStmt.Name] = definition
			}
		}}
	case *pg.Node_DeallocateStmt:
		if n.DeallocateStmt.Isall {
			return step{then: s.deallocateAll}
		}
		return step{then: func() { s.deallocate(n.DeallocateStmt.Name) }}
	case *pg.Node_ClosePortalStmt:
		if n.ClosePortalStmt.Portalname == "" {
			return step{then: s.local.ClosePortals}
		}
	case *pg.Node_DiscardStmt:
		if n.DiscardStmt.Target == pg.DiscardMode_DISCARD_ALL {
			return step{ends: true, then: s.discard}
		}
	}
	return step{}
}

func (s *Session) transactionStep(stmt *pg.TransactionStmt) (st step) {
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_PREPARE:
		if st.ends = true; stmt.Chain {
			st.then = func() { s.trip.chained = true }
		}
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT, pg.TransactionStmtKind_TRANS_STMT_RELEASE, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		if st.ends = stmt.Kind == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO; s.local.HasPortals() {
			st.then = func() { s.local.Mirror(stmt) }
		}
	default:
	}
	return st
}

func (s *Session) deallocate(name string) {
	s.local.CloseStatement(name)
	delete(s.link.statements, name)
}

func (s *Session) deallocateAll() {
	s.local.DeallocateAll()
	maps.DeleteFunc(s.link.statements, func(name string, _ *query.Definition) bool { return name != "" })
}

// discard leaves a link that can be lost without harm. A Sync always follows, so it runs under the link's lock.
func (s *Session) discard() {
	s.deallocateAll()
	s.local.Discard()
	s.link.needed = false
}

// prepareFor gives the primary what a statement refers to, or fails if the primary would misread it.
func (s *Session) prepareFor(stmt *pg.Node) error {
	switch n := stmt.GetNode().(type) {
	case *pg.Node_ExplainStmt:
		return s.prepareFor(n.ExplainStmt.Query)
	case *pg.Node_CreateTableAsStmt:
		return s.prepareFor(n.CreateTableAsStmt.Query)
	case *pg.Node_ExecuteStmt:
		return s.provide(n.ExecuteStmt.Name)
	case *pg.Node_PrepareStmt:
		s.reserve(n.PrepareStmt.Name)
	case *pg.Node_DeallocateStmt:
		if !n.DeallocateStmt.Isall {
			s.reserve(n.DeallocateStmt.Name)
		}
	case *pg.Node_VariableSetStmt:
		if strings.HasPrefix(strings.ToLower(n.VariableSetStmt.Name), "pilaster.") {
			return s.local.CheckSet(n.VariableSetStmt)
		}
	}
	return nil
}

// sendOwn sends a message of the session's own, whose failure is that of the client's next.
func (s *Session) sendOwn(r request, message pgproto3.FrontendMessage) {
	encoded, _ := message.Encode(nil) // it is no larger than what the client has sent
	r.kind, r.audience = encoded[0], errorsOnly
	s.link.send(r, encoded[5:])
}

func (s *Session) closeThere(name string) {
	if had := s.link.statements[name]; had != nil {
		delete(s.link.statements, name)
		// If it is skipped, the name is still taken.
		s.sendOwn(request{undo: func() { s.link.statements[name] = had }}, &pgproto3.Close{ObjectType: 'S', Name: name})
	}
}

func (s *Session) parseThere(name string, d *query.Definition) {
	s.link.statements[name] = d
	s.sendOwn(request{undo: func() { delete(s.link.statements, name) }}, &pgproto3.Parse{Name: name, Query: d.SQL, ParameterOIDs: d.Params})
}

// reserve has a name be taken on the primary just if it is in the session.
func (s *Session) reserve(name string) {
	if s.local.Definition(name) == nil {
		s.closeThere(name)
	} else if s.link.statements[name] == nil {
		s.parseThere(name, new(query.Definition))
	}
}

// provide has a name stand for the same statement on the primary as in the session, or for none.
func (s *Session) provide(name string) error {
	d := s.local.Definition(name)
	if s.link.statements[name] == d {
		return nil
	}
	if s.closeThere(name); d == nil {
		return nil
	}
	if s.parseThere(name, d); d.Results == nil || name == "" {
		return nil
	}
	// The client keeps the columns that it was told, and the primary checks only against its own.
	results := d.Results
	s.sendOwn(request{described: func(oids []uint32) { results = oids }}, &pgproto3.Describe{ObjectType: 'S', Name: name})
	if _, err := s.link.drain(true); err != nil || slices.Equal(results, d.Results) {
		return err
	}
	s.closeThere(name)
	return query.ErrStalePlan
}

// sweep closes the primary's copies of statements that have been closed on the replica, once they are many.
func (s *Session) sweep() {
	if len(s.link.statements) <= s.local.Prepared()+1 {
		return
	}
	for name, d := range s.link.statements {
		if s.local.Definition(name) != d {
			s.closeThere(name)
		}
	}
}
