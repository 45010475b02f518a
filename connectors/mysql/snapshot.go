package mysql

import (
	"context"
	"errors"
	"slices"
	"sync"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
)

// snapshot implements capture.Snapshot and capture.Carried.
type snapshot struct {
	*Source
	schema *schema.Schema
	wanted []*catalog.Table
	// logged has those and the tables that they refer to, as a trail takes them.
	logged   *catalog.Catalog
	position binlog.Position
	plans    map[catalog.TableID]plan
	unsound  int // the windows that began before their commits were visible

	sessions                []*wire.Conn
	shared, anchor, earlier *team // the last two only if they are needed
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
	return s.snapshot(ctx, tables, max(s.options.Sessions, 1), s.lacking.columns(s.replica.Catalog()), nil)
}

func (s *Source) snapshot(ctx context.Context, ids []catalog.TableID, sessions int, asText schema.Columns, approach capture.Approach) (_ *snapshot, err error) {
	sn := &snapshot{Source: s, logged: new(catalog.Catalog), plans: map[catalog.TableID]plan{}, holding: context.Background()}
	watching, cancel := context.WithCancel(ctx)
	sn.cancel = cancel
	defer func() {
		if err != nil {
			sn.Close(false)
			err = apart(err)
		}
	}()
	if sn.shared, err = sn.newTeam(ctx, sessions); err != nil {
		return nil, err
	}
	if sn.watch, err = s.startWatch(watching, sn.sessions[0]); err != nil {
		return nil, err
	} else if sn.sessions[0].ID != sn.watch.reader.Server() {
		return nil, errSeveralServers
	}
	if err := sn.define(ctx, ids, asText); err != nil {
		return nil, err
	}
	if err := sn.fix(ctx, approach); err != nil {
		return nil, err
	}
	if sn.sessions[0].MariaDB {
		sn.yieldSessions(watching, sn.sessions)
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
func (sn *snapshot) define(ctx context.Context, ids []catalog.TableID, asText schema.Columns) error {
	for sound := false; !sound; {
		w, err := openWindow(ctx, sn.sessions[0], nil, sn.pause())
		if err == nil {
			_, sound, err = sn.readWindows([]*window{w})
		}
		if err != nil {
			return err
		}
	}
	current, err := sn.inspect(ctx, true, sn.namesOf(ids))
	if err != nil {
		return err
	}
	sn.schema = current.KeepingAsText(asText)
	var all []catalog.TableID
	for _, id := range ids {
		all = append(append(all, id), sn.Carriers(id)...)
	}
	slices.Sort(all)
	var logged catalog.Edit
	tables := sn.schema.Catalog()
	for _, id := range slices.Compact(all) {
		table := tables.Table(id)
		if table == nil || table.State == catalog.Excluded {
			continue
		}
		sn.wanted = append(sn.wanted, table)
		for _, name := range sn.dependencies(table) {
			if needed := tables.Table(sn.schema.ID(sn.names.Fold(name))); needed != nil {
				whole := *needed
				whole.State, whole.Key, logged.Put = catalog.Streaming, nil, append(logged.Put, &whole)
			}
		}
	}
	sn.logged = tables.Apply(logged)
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

// dependencies returns the names of a table, of its carriers, and of the tables that they refer to.
func (sn *snapshot) dependencies(table *catalog.Table) (names []string) {
	for _, id := range append(sn.Carriers(table.ID), table.ID) {
		d := schema.Of(sn.schema.Catalog().Table(id))
		names = append(names, d.Name)
		for _, c := range d.Cascades {
			names = append(names, sn.names.Local(c.Parent))
		}
	}
	return names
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
	for _, conn := range sn.sessions {
		conn.Close()
	}
	sn.watch, sn.sessions = nil, nil
}
