package mysql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/ddl"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
)

// window is the stretch of the log in which some snapshots began. A commit is in the log before it is visible, so
// the window also has what was seen of the commits under way, by which the log can tell whether it began early enough.
type window struct {
	before, end binlog.Position

	// With MySQL's GTIDs: those that were visible.
	visible []byte
	// Without: how many commits were under way when the log had reached counted. If they become visible
	// in the log's order, these were its last.
	underWay int
	counted  binlog.Position
	ordered  bool
	// MariaDB knows its snapshots' positions, but counts an XA COMMIT too early. These were still prepared after marked.
	prepared []string
	marked   binlog.Position
}

// openWindow starts a snapshot in each session. Control is one of them, if there are any. Commits get a pause to become visible.
func openWindow(ctx context.Context, control *wire.Conn, sessions []*wire.Conn, pause time.Duration) (w *window, err error) {
	w = new(window)
	if err := control.Exec(ctx, "ROLLBACK"); err != nil {
		return nil, err
	}
	if control.MariaDB {
		err = w.markMariaDB(ctx, control)
	} else {
		err = w.markMySQL(ctx, control, pause)
	}
	for i := 0; err == nil && i < len(sessions); i++ {
		if err = sessions[i].Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"); err == nil && control.MariaDB {
			if w.end, _, err = binlog.Committed(ctx, sessions[i]); i == 0 {
				w.before = w.end
			}
		}
	}
	if err == nil && !control.MariaDB {
		w.end, err = binlog.Head(ctx, control)
	}
	return w, err
}

func (w *window) markMySQL(ctx context.Context, control *wire.Conn, pause time.Duration) (err error) {
	if w.before, err = binlog.Head(ctx, control); err != nil {
		return err
	}
	time.Sleep(pause)
	row, err := control.Row(ctx, "SELECT @@gtid_mode, @@global.gtid_executed, @@binlog_order_commits")
	if err != nil {
		return err
	} else if row[0] == "ON" {
		w.visible = append([]byte{}, row[1]...)
		return nil
	}
	if w.counted, err = binlog.Head(ctx, control); err != nil {
		return err
	}
	w.ordered = row[2] == "1"
	if row, err = control.Row(ctx, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'"); err == nil {
		w.underWay, err = strconv.Atoi(row[1])
	}
	return err
}

func (w *window) markMariaDB(ctx context.Context, control *wire.Conn) (err error) {
	if w.marked, _, err = binlog.Committed(ctx, control); err != nil {
		return err
	}
	w.before, w.end = w.marked, w.marked
	return control.Query(ctx, "XA RECOVER", func(row [][]byte) error {
		format, _ := strconv.Atoi(string(row[0]))
		global, _ := strconv.Atoi(string(row[1]))
		global = min(max(global, 0), len(row[3]))
		w.prepared = append(w.prepared, binlog.FormatXID(row[3][:global], row[3][global:], format))
		return nil
	})
}

// watch reads the log from before a snapshot for as long as that is in use. It notes the DDL that it passes.
type watch struct {
	*Source
	ctx     context.Context
	reader  *binlog.Reader
	mariadb bool

	altered    map[string]bool // by folded name
	allAltered bool
	committed  []string // the XIDs of the last XA transactions
}

func (s *Source) startWatch(ctx context.Context, conn *wire.Conn) (*watch, error) {
	recent, err := binlog.Recent(ctx, conn)
	if err != nil {
		return nil, err
	}
	reader, err := s.log.Open(ctx, recent)
	if err != nil {
		return nil, err
	}
	return &watch{Source: s, ctx: ctx, reader: reader, mariadb: conn.MariaDB, altered: map[string]bool{}}, nil
}

// readTo calls each with the transactions up to a position.
func (w *watch) readTo(end binlog.Position, each func(*binlog.Transaction) error) error {
	if end.Server != w.reader.Server() {
		return errors.New("another server has taken the source's place")
	}
	for w.reader.Place().Compare(end.Place) < 0 {
		t, err := w.reader.Next()
		if t != nil {
			err = each(t)
		}
		if w.reader.Pass(); err != nil {
			return err
		}
	}
	return nil
}

// skim looks only at a transaction's statements.
func (w *watch) skim(t *binlog.Transaction) error {
	const mostXIDs = 1024
	if t.XID != "" {
		w.committed = append(w.committed[max(len(w.committed)-mostXIDs, 0):], t.XID)
	}
	for range t.Events {
		e, err := t.Next()
		if err != nil {
			return err
		} else if !e.IsStatement() {
			continue
		}
		s, err := w.parseStatement(w.ctx, e)
		if err != nil {
			return err
		}
		if len(s.steps) == 0 || s.steps[0].Action == ddl.Create || s.steps[0].Action == ddl.Write {
			continue
		}
		names := s.tables(w.names)
		w.allAltered = w.allAltered || names == nil
		for _, name := range names {
			w.altered[w.names.Fold(name)] = true
		}
	}
	t.Rewind()
	return nil
}

// readWindow makes the patch for the tables that are Streaming, and reports whether the window is sound.
func (w *watch) readWindow(win *window, tables *catalog.Catalog, p *patch) (sound bool, err error) {
	sound = true
	err = w.readTo(win.before, func(t *binlog.Transaction) error {
		if w.mariadb && t.XID != "" && t.End.Compare(win.marked.Place) > 0 {
			sound = false
		}
		return w.skim(t)
	})
	if err != nil {
		return false, err
	}
	if at := w.reader.Position(); win.visible != nil {
		sound = at.HasGTIDs && binlog.Contains(win.visible, at.GTIDs)
	}
	sound = sound && !slices.ContainsFunc(win.prepared, func(xid string) bool { return slices.Contains(w.committed, xid) })

	d, later := newDecoder(w.ctx, w.Source), 0
	err = w.readTo(win.end, func(t *binlog.Transaction) error {
		if t.End.Compare(win.counted.Place) <= 0 {
			later++
		}
		err := w.skim(t)
		d.follow(tables, p, w.reader, t)
		for n := uint32(0); err == nil && n < t.Events; n++ {
			if _, err = d.decodeNext(n); p.bytes > maxPatchBytes {
				p.abandon(d)
			}
		}
		return err
	})
	p.settle(tables)
	return sound && (win.underWay == 0 || win.ordered && later >= win.underWay), err
}
