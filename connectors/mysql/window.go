package mysql

import (
	"context"
	"sort"
	"strconv"
	"time"

	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/wire"
)

// window is the stretch of the log in which some snapshots began. A commit is in the log before it is visible, so
// the window also has what was seen of the commits under way, by which the log can tell how far those were.
type window struct {
	before, end binlog.Position
	doubt       stretch // what the snapshots may or may not see, once the log is read

	// With MySQL's GTIDs: those that were visible.
	visible []byte
	// Without: how many commits were under way when the log had reached counted. If ordered, these were its last.
	underWay int
	counted  binlog.Position
	ordered  bool // commits become visible in the log's order
	syncs    bool // and each only once it is on disk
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
	if !control.MariaDB {
		if w.before, err = binlog.Head(ctx, control); err == nil {
			time.Sleep(pause)
			err = w.start(ctx, control, sessions)
		}
		if err == nil {
			w.end, err = binlog.Head(ctx, control)
		}
		return w, err
	}
	err = w.markMariaDB(ctx, control)
	for i := 0; err == nil && i < len(sessions); i++ {
		if err = sessions[i].Exec(ctx, startSnapshot); err == nil {
			if w.end, _, err = binlog.Committed(ctx, sessions[i]); i == 0 {
				w.before = w.end
			}
		}
	}
	return w, err
}

const startSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

// openAfter is openWindow for one of MySQL's sessions. The window leaves out the commits that still wait for the disk,
// where a busy server always has some.
func (w *window) openAfter(ctx context.Context, log *binlog.Log, session *wire.Conn) (next *window, err error) {
	next = &window{before: w.end, end: w.end}
	if err := session.Exec(ctx, "ROLLBACK"); err != nil {
		return nil, err
	}
	next.end.Place, err = log.Synced(ctx, w.before, func() error { return next.start(ctx, session, []*wire.Conn{session}) })
	return next, err
}

// start notes what MySQL shows, and starts the snapshots.
func (w *window) start(ctx context.Context, control *wire.Conn, sessions []*wire.Conn) error {
	err := w.markMySQL(ctx, control)
	for i := 0; err == nil && i < len(sessions); i++ {
		err = sessions[i].Exec(ctx, startSnapshot)
	}
	return err
}

func (w *window) markMySQL(ctx context.Context, control *wire.Conn) error {
	row, err := control.Row(ctx, "SELECT @@gtid_mode, @@global.gtid_executed, @@binlog_order_commits, @@sync_binlog")
	if err != nil {
		return err
	} else if w.ordered, w.syncs = row[2] == "1", row[3] == "1"; row[0] == "ON" {
		w.visible = append([]byte{}, row[1]...)
		return nil
	}
	if w.counted, err = binlog.Head(ctx, control); err != nil {
		return err
	}
	if row, err = control.Row(ctx, "SHOW STATUS LIKE 'Ongoing_anonymous_transaction_count'"); err == nil {
		w.underWay, err = strconv.Atoi(row[1])
	}
	return err
}

// lastVisible returns the last cut before which the snapshots see all, or a negative number if the trail has none.
func (w *window) lastVisible(t *trail) int {
	switch {
	case w.visible != nil:
		return sort.Search(len(t.cuts), func(i int) bool { return !t.cuts[i].HasGTIDs || !binlog.Contains(w.visible, t.cuts[i].GTIDs) }) - 1
	case w.counted.File == 0:
		return t.cutAt(w.before.Place)
	case w.underWay > 0 && !w.ordered:
		return -1
	}
	return t.cutAt(w.counted.Place) - w.underWay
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
