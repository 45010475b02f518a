package mysql

import (
	"context"
	"errors"
	"slices"

	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/ddl"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
)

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

// readWindows returns the trail of the tables that are Streaming, from the first window to the last. It reports whether all are sound.
func (w *watch) readWindows(windows []*window, tables *catalog.Catalog) (_ *trail, sound bool, err error) {
	t, d := newTrail(), newDecoder(w.ctx, w.Source)
	follow := func(transaction *binlog.Transaction) error {
		t.cut(w.reader)
		t.xa = t.xa || transaction.XID != ""
		err := w.skim(transaction)
		d.follow(tables, t, w.reader, transaction)
		for n := uint32(0); err == nil && n < transaction.Events; n++ {
			if _, err = d.decodeNext(n); t.bytes > maxTrailBytes {
				t.abandon(d)
			}
		}
		return err
	}
	sound = true
	for i, lead := 0, w.skim; i < len(windows); i, lead = i+1, follow {
		reached, err := w.readUpTo(windows[i], lead)
		if err == nil {
			err = w.readTo(windows[i].end, follow)
		}
		if counted := windows[i].counted; err == nil && counted.File != 0 { // which may not be synced yet
			err = w.readTo(counted, follow)
		}
		if sound = sound && reached; err != nil {
			return nil, false, err
		}
	}
	t.cut(w.reader)
	for _, win := range windows {
		win.doubt = stretch{win.lastVisible(t), t.cutAt(win.end.Place)}
		sound = sound && win.doubt.from >= 0 && win.doubt.from <= win.doubt.to
	}
	return t, sound, nil
}

// readUpTo reads the log before a window. It reports whether MariaDB's XA transactions there were all visible.
func (w *watch) readUpTo(win *window, each func(*binlog.Transaction) error) (visible bool, err error) {
	visible = true
	err = w.readTo(win.before, func(t *binlog.Transaction) error {
		if w.mariadb && t.XID != "" && t.End.Compare(win.marked.Place) > 0 {
			visible = false
		}
		return each(t)
	})
	return visible && !slices.ContainsFunc(win.prepared, func(xid string) bool { return slices.Contains(w.committed, xid) }), err
}
