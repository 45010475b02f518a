package postgres

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/schema"
	"pilaster/internal/catalog"
)

const (
	// copyConnections is more than a follower has workers. Only those in use are opened.
	copyConnections = 64
	cleanupTimeout  = 10 * time.Second
)

// snapshot is the source's data at the point where a slot begins.
type snapshot struct {
	source  *Source
	restart bool // that slot is the replica's own
	point   decode.Position
	slot    string
	owner   *pgconn.PgConn // made the slot, which lasts as long as it does if temporary
	schema  *schema.Schema
	pool    *pgxpool.Pool
	keeper  *pgxpool.Conn // stays in the snapshot, so that others can join it
	name    string
}

// Snapshot makes a slot: the replica's own if restart is set, and otherwise a temporary one.
func (s *Source) Snapshot(ctx context.Context, tables []catalog.TableID, restart bool) (capture.Snapshot, error) {
	if restart {
		if err := s.startOver(ctx, tables); err != nil {
			return nil, err
		}
	}
	pool, err := s.newPool(copyConnections)
	if err != nil {
		return nil, err
	}
	taken := &snapshot{source: s, restart: restart, pool: pool}
	if err := taken.take(ctx); err != nil {
		taken.Close(false)
		return nil, s.server.explain(err)
	}
	return taken, nil
}

// startOver drops the slot and publishes the tables, as a new slot must not be older than its publication.
func (s *Source) startOver(ctx context.Context, tables []catalog.TableID) error {
	if err := s.vet(ctx); err != nil {
		return err
	}
	if err := s.claimSlot(ctx); err != nil {
		return err
	}
	if err := s.dropSlot(ctx); err != nil {
		return err
	}
	return s.publish(ctx, tables)
}

func (sn *snapshot) take(ctx context.Context) (err error) {
	s := sn.source
	// Should the server change after this, the stream finds that out.
	now, err := s.standing(ctx)
	if err != nil {
		return err
	}
	if sn.owner, err = s.connectReplication(ctx); err != nil {
		return err
	}
	if sn.slot, sn.point.Server = s.name, now.server; !sn.restart {
		sn.slot += randomSuffix()
	}
	sn.point.LSN, sn.name, err = s.createSlot(ctx, sn.owner, sn.slot, !sn.restart)
	if hasCode(err, limitExceeded) {
		return &capture.Refusal{Reason: "no replication slot is free for its copy", Remedy: "raise max_replication_slots, or drop a slot that is not used."}
	}
	if err != nil {
		return err
	}
	if sn.restart {
		defer hangUp(sn.owner)
	}
	if err := sn.keep(ctx); err != nil || sn.restart {
		return err
	}
	return s.refreshStream(ctx, sn.point.LSN)
}

// keep exports a slot's snapshot again, which frees the replication connection for other use.
func (sn *snapshot) keep(ctx context.Context) (err error) {
	if sn.keeper, err = sn.join(ctx); err != nil {
		return err
	}
	if err := sn.keeper.QueryRow(ctx, "SELECT pg_export_snapshot()").Scan(&sn.name); err != nil {
		return err
	}
	// The locks on the catalogs are given back: all sessions would queue behind a VACUUM FULL that waited for them.
	if _, err := sn.keeper.Exec(ctx, "SAVEPOINT unlocked"); err != nil {
		return err
	}
	if sn.schema, err = schema.Read(ctx, sn.keeper, sn.source.reading); err == nil {
		_, err = sn.keeper.Exec(ctx, "ROLLBACK TO unlocked")
	}
	return err
}

// join returns a connection with a transaction open in the snapshot.
func (sn *snapshot) join(ctx context.Context) (*pgxpool.Conn, error) {
	conn, err := sn.pool.Acquire(ctx)
	if err != nil {
		return nil, sn.source.server.explain(err)
	}
	_, err = conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT "+literal(sn.name))
	if err != nil {
		conn.Release()
		return nil, fmt.Errorf("join the copy's snapshot: %w", err)
	}
	return conn, nil
}

func (sn *snapshot) Position() capture.Position { return sn.point.Append(nil) }

func (sn *snapshot) Schema() capture.Schema { return sn.schema }

// Stream reads the temporary slot, which only the connection that made it can.
func (sn *snapshot) Stream(ctx context.Context, feed *capture.Feed) error {
	sn.release()
	st, err := sn.source.newStream(feed, sn.Position())
	if err != nil {
		return err
	}
	st.bulkFrom = math.MaxUint64
	defer st.openSpool()()
	return st.replicate(ctx, sn.owner, replication{slot: sn.slot, from: sn.point.LSN, durable: feed.Durable, read: st.follow})
}

// release ends the snapshot's transactions, which hold back vacuum.
func (sn *snapshot) release() {
	if sn.keeper != nil {
		sn.keeper.Release() // the pool closes a connection that comes back in a transaction
	}
	sn.pool.Close()
}

func (sn *snapshot) Close(used bool) {
	if sn.release(); sn.owner != nil {
		hangUp(sn.owner)
	}
	if sn.restart && !used {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		if err := sn.source.dropSlot(ctx); err != nil {
			sn.source.log.Warn("the slot of an unfinished copy remains on the source", "cause", err)
		}
	}
}
