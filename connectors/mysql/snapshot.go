package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
)

// MySQL names no position for a snapshot, and cannot share one between sessions. The usual cure is to stop all
// writers for a moment. Here none is stopped:
//
//	before   a position up to which every commit is visible
//	         each session starts a snapshot of its own
//	end      the log's head, which covers all that any of them sees
//
// The sessions disagree only about rows that the log changes between the two. The copy leaves those out, and takes
// their last versions from the log (patch.go). The result is each table exactly as of end.
//
// That needs a key to know a row by, and a log that has the change. So a table without a key, or one that a
// cascade reaches, needs a window in which it is not written, and windows of a millisecond are tried until there is one.

const (
	maxWindows = 60
	// After patientWindows, MariaDB's tables are read by one session, which knows its position. MySQL's are locked, if the user allows it.
	patientWindows = 4
)

// snapshot implements capture.Snapshot and capture.Carried.
type snapshot struct {
	*Source
	schema   *schema.Schema
	tables   *catalog.Catalog // with those that are wanted as Streaming
	position binlog.Position
	patch    *patch
	unsound  int // the windows that began before their commits were visible

	sessions chan *wire.Conn // closed when the last is lost
	alive    atomic.Int32
	all      []*wire.Conn
	// On MariaDB, held has the names of the tables that the sessions have locked, and holding ends when they give way.
	held    sync.Map
	holding context.Context

	watching sync.Mutex
	watch    *watch
	cancel   context.CancelFunc
}

// Snapshot implements capture.Source.
func (s *Source) Snapshot(ctx context.Context, tables []catalog.TableID, restart bool) (capture.Snapshot, error) {
	if restart {
		if err := s.Verify(ctx, nil); err != nil {
			return nil, err
		}
	}
	return s.snapshot(ctx, tables, max(s.options.Sessions, 1), nil)
}

func (s *Source) snapshot(ctx context.Context, ids []catalog.TableID, sessions int, approach capture.Approach) (_ *snapshot, err error) {
	sn := &snapshot{Source: s, all: make([]*wire.Conn, sessions), holding: context.Background()}
	watching, cancel := context.WithCancel(ctx)
	sn.cancel = cancel
	defer func() {
		if err != nil {
			sn.Close(false)
			err = apart(err)
		}
	}()
	var connecting errgroup.Group
	for i := range sn.all {
		connecting.Go(func() (err error) {
			sn.all[i], err = s.address.Connect(ctx)
			return err
		})
	}
	if err := connecting.Wait(); err != nil {
		return nil, err
	}
	if sn.watch, err = s.startWatch(watching, sn.all[0]); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(sn.all, func(conn *wire.Conn) bool { return conn.ID != sn.watch.reader.Server() }) {
		return nil, errors.New("connections to the source reach different servers")
	}
	if err := sn.define(ctx, ids); err != nil {
		return nil, err
	}
	used, err := sn.fix(ctx, approach)
	if err != nil {
		return nil, err
	}
	sn.sessions = make(chan *wire.Conn, len(used))
	for _, conn := range used {
		sn.sessions <- conn
	}
	if sn.alive.Store(int32(len(used))); used[0].MariaDB {
		sn.yieldSessions(watching, used)
	}
	return sn, nil
}

// apart keeps what a snapshot's own reader of the log has lost from counting as the stream's loss.
func apart(err error) error {
	if errors.Is(err, capture.ErrLost) {
		return errors.New(err.Error())
	}
	return err
}

// define reads the definitions, at a time from which the watch sees all DDL that they may lack.
func (sn *snapshot) define(ctx context.Context, ids []catalog.TableID) (err error) {
	sn.tables = new(catalog.Catalog)
	for try, sound := 0, false; !sound; try++ {
		if try == maxWindows {
			return errCommitsHang
		}
		if sound, err = sn.tryWindow(ctx, nil); err != nil {
			return err
		}
	}
	if sn.schema, err = sn.inspect(ctx, true, sn.namesOf(ids)); err != nil {
		return err
	}
	var wanted catalog.Edit
	for _, id := range ids {
		for _, id := range append(sn.Carriers(id), id) {
			if table := sn.schema.Catalog().Table(id); table != nil && table.State != catalog.Excluded {
				streaming := *table
				streaming.State, wanted.Put = catalog.Streaming, append(wanted.Put, &streaming)
			}
		}
	}
	sn.tables = sn.schema.Catalog().Apply(wanted)
	return nil
}

// namesOf returns the tables whose definitions a copy of these depends on, or nil for all.
func (sn *snapshot) namesOf(ids []catalog.TableID) (names []string) {
	for _, id := range ids {
		table := sn.replica.Catalog().Table(id)
		if table == nil {
			continue
		}
		d := schema.Of(table)
		if names = append(names, d.Name); len(d.Cascades) > 0 {
			return nil
		}
	}
	return names
}

var errCommitsHang = errors.New("commits that are in the source's binary log do not become visible, as when they wait for a semi-synchronous replica")

// fix tries windows until one suits all tables, and returns the sessions that have its snapshots.
func (sn *snapshot) fix(ctx context.Context, approach capture.Approach) (sessions []*wire.Conn, err error) {
	if sessions = sn.all; approach != nil {
		approach.Begin()
	}
	for try := 0; ; try++ {
		unlock := func() {}
		if try >= patientWindows && sessions[0].MariaDB {
			sessions = sessions[:1]
		} else if try >= patientWindows && sn.address.mayLock {
			unlock = sn.lock(ctx)
		}
		sound, err := sn.tryWindow(ctx, sessions)
		switch unlock(); {
		case err != nil:
			return nil, err
		case sound && (len(sn.patch.unfit) == 0 || try >= maxWindows):
			if approach != nil {
				approach.At(sn.Position())
			}
			return sessions, nil
		case try >= 2*maxWindows:
			return nil, errCommitsHang
		case approach != nil:
			approach.After(sn.Position())
		}
	}
}

// lock keeps writers off the tables that the last window did not suit, and off those that cascade to them. It gives
// up after a second, and the window is then tried without.
func (sn *snapshot) lock(ctx context.Context) (unlock func()) {
	var locks []string
	for id := range sn.patch.unfit {
		for _, name := range sn.dependencies(sn.tables.Table(id)) {
			locks = append(locks, sn.names.Quoted(name)+" READ")
		}
	}
	conn, err := sn.address.Connect(ctx)
	if err != nil {
		return func() {}
	}
	slices.Sort(locks)
	_ = conn.Exec(ctx, "SET lock_wait_timeout = 1", "LOCK TABLES "+strings.Join(slices.Compact(locks), ", "))
	return conn.Close
}

// dependencies returns the names of a table, of its carriers, and of the tables that they refer to.
func (sn *snapshot) dependencies(table *catalog.Table) (names []string) {
	for _, id := range append(sn.Carriers(table.ID), table.ID) {
		d := schema.Of(sn.schema.Catalog().Table(id))
		names = append(names, d.Name)
		for _, c := range d.Cascades {
			names = append(names, c.Parent.Table)
		}
	}
	return names
}

// tryWindow starts snapshots in the sessions, and makes their patch. It reports whether they see all that came before that.
func (sn *snapshot) tryWindow(ctx context.Context, sessions []*wire.Conn) (sound bool, err error) {
	w, err := openWindow(ctx, sn.all[0], sessions, time.Duration(sn.unsound*sn.unsound)*time.Millisecond/4)
	if err != nil {
		return false, err
	}
	sn.patch = newPatch()
	if sound, err = sn.watch.readWindow(w, sn.tables, sn.patch); err != nil {
		return false, fmt.Errorf("read the binary log around a snapshot: %w", err)
	}
	if sn.position = sn.watch.reader.Position(); !sound {
		sn.unsound++
	}
	sn.position.GTIDs = slices.Clone(sn.position.GTIDs)
	return sound, nil
}

// Position implements capture.Snapshot.
func (sn *snapshot) Position() capture.Position { return sn.position.Append(nil) }

// Schema implements capture.Snapshot.
func (sn *snapshot) Schema() capture.Schema { return sn.schema }

// Carriers implements capture.Carried.
func (sn *snapshot) Carriers(id catalog.TableID) (ids []catalog.TableID) {
	tables := sn.schema.Catalog()
	if table := tables.Table(id); table != nil {
		for _, name := range sn.names.Carriers(sn.schema.Listing, schema.Of(table).Name) {
			ids = append(ids, sn.schema.ID(name))
		}
	}
	return ids
}

// Stream implements capture.Snapshot.
func (sn *snapshot) Stream(ctx context.Context, feed *capture.Feed) error {
	sn.Close(true)
	return sn.Source.Stream(ctx, feed, sn.Position())
}

// Close implements capture.Snapshot.
func (sn *snapshot) Close(bool) {
	sn.cancel()
	sn.watching.Lock()
	defer sn.watching.Unlock()
	if sn.watch != nil {
		sn.watch.reader.Close()
	}
	for _, conn := range sn.all {
		if conn != nil {
			conn.Close()
		}
	}
	sn.watch, sn.all = nil, nil
}
