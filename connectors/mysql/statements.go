package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/ddl"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/query/function/collation"
)

// statement is DDL that concerns the database.
type statement struct {
	steps  []ddl.Step
	failed bool
	event  uint32 // its number in the transaction
}

// parseStatement returns the steps that concern the database.
func (s *Source) parseStatement(ctx context.Context, e binlog.Event) (*statement, error) {
	logged, err := binlog.ParseStatement(e)
	if err != nil {
		return nil, fmt.Errorf("%w: a statement cannot be read", capture.ErrLost)
	}
	text := logged.Text
	if !collation.IsASCII(text) {
		charset, err := s.charsetOf(ctx, logged.Collation)
		if err != nil {
			return nil, err
		}
		// What does not convert is a binary string, and the names around it still count.
		if converted, err := charset.AppendUTF8(nil, text); err == nil {
			text = converted
		}
	}
	steps := slices.DeleteFunc(ddl.Parse(string(text), string(logged.Database), logged.Mode), func(step ddl.Step) bool {
		return !s.names.Follows(step.Database) && !s.names.Follows(step.To.Database)
	})
	return &statement{steps: steps, failed: logged.Failed}, nil
}

// tables returns the database's tables that the statement names, or nil if it may concern any.
func (s *statement) tables(names *schema.Options) (tables []string) {
	for _, step := range s.steps {
		if step.Action == ddl.DropDatabase || step.Action == ddl.Write {
			return nil
		}
		for _, name := range []ddl.Name{step.Name, step.To} {
			if names.Follows(name.Database) {
				tables = append(tables, names.Local(name))
			}
		}
	}
	return tables
}

// decodeStatement deals with the statements that change only rows, and returns the others.
func (d *decoder) decodeStatement(e binlog.Event, n uint32) (*statement, error) {
	s, err := d.parseStatement(d.ctx, e)
	if err != nil || len(s.steps) == 0 {
		return nil, err
	}
	switch step := s.steps[0]; {
	case step.Action == ddl.Write:
		d.stopWritten(s)
	case step.Action == ddl.Truncate && !s.failed:
		if t := d.targets[d.names.Fold(d.names.Local(step.Name))]; t.takesChanges() {
			d.out.Add(t.Table, capture.Truncate, 0)
		}
	default:
		s.event = n
		return s, nil
	}
	return nil, nil
}

// stopWritten stops every table of the databases that a statement writes to, and those that their cascades reach.
func (d *decoder) stopWritten(s *statement) {
	const reason = "a session has logged a statement in place of its rows, by binlog_format"
	written := func(table string) bool {
		return slices.ContainsFunc(s.steps, func(step ddl.Step) bool { return d.names.IsIn(table, step.Database) })
	}
	for name, t := range d.targets {
		if written(name) {
			d.stop(t, reason)
		}
	}
	for parent, referrers := range d.referrers {
		for i := 0; written(parent) && i < len(referrers); i++ {
			d.stopReached(referrers[i], reason)
		}
	}
}

// stopAffected stops the tables that DDL names, and those that refer to them.
func (d *decoder) stopAffected(s *statement) {
	const reason = "it was altered during its copy"
	if s.steps[0].Action == ddl.Create {
		return
	}
	names := s.tables(d.names)
	if names == nil {
		names = slices.Collect(maps.Keys(d.targets))
	}
	for _, name := range names {
		d.stop(d.targets[d.names.Fold(name)], reason)
		for _, r := range d.referrers[d.names.Fold(name)] {
			d.stopReached(r, reason)
		}
	}
}

// amend has the catalog changed by a statement, after which so many of the transaction's events are done.
func (st *stream) amend(ctx context.Context, s *statement, t *binlog.Transaction, done uint32) error {
	names := s.tables(st.names)
	if err := st.awaitDefinitions(ctx, names); err != nil {
		return err
	}
	amendment := capture.Amendment{Commit: capture.Commit{Time: t.Time}, Open: done < t.Events}
	start, gtid := t.Start, slices.Clone(st.reader.GTID())
	if !amendment.Open {
		st.reader.Pass()
		done = 0
	}
	amendment.Position = st.here(done)
	amendment.Edit = func(ctx context.Context, known *catalog.Catalog) (catalog.Edit, error) {
		current, err := st.inspect(ctx, true, names)
		if err != nil {
			return catalog.Edit{}, err
		}
		edit := st.names.Amend(&st.namer, known, current.Listing, s.steps, s.failed, func(table *catalog.Table) bool {
			copied, _ := binlog.ParsePosition(table.Copied) // most have none
			return covers(copied, st.reader.Server(), start, s.event, func() []byte { return gtid })
		})
		if database := current.Catalog().Database; !known.Database.Collations.Equal(database.Collations) {
			edit.Database = &database
		}
		return edit, nil
	}
	return st.feed.Amend(ctx, amendment)
}

// awaitDefinitions waits for the locks of the DDL, which is in the log a moment before the source's catalog shows it.
// If later DDL has a table locked by now, this one is long over.
func (s *Source) awaitDefinitions(ctx context.Context, tables []string) error {
	return s.pool.Use(ctx, func(conn *wire.Conn) error {
		for _, table := range tables {
			if err := conn.Exec(ctx, "SELECT 1 FROM "+s.names.Quoted(table)+" LIMIT 0"); err != nil && wire.Code(err) == 0 {
				return err
			}
		}
		return nil
	})
}
