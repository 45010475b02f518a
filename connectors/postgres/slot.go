package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
)

// blockerDelay is how long a new slot waits before the log names what it is waiting for.
const blockerDelay = 3 * time.Second

// standing is what the source says of itself and of the replica's slot.
type standing struct {
	server    decode.Server
	flushed   pglogrepl.LSN
	standbys  string // synchronous_standby_names
	published bool

	slotted     bool
	invalid     bool
	confirmed   pglogrepl.LSN
	held, spare int64 // the log that the slot holds back, and how much more it may; -1 if any amount
}

func (s *Source) standing(ctx context.Context) (st standing, err error) {
	err = s.control.QueryRow(ctx, `
		SELECT flushed, current_setting('synchronous_standby_names'), EXISTS (SELECT FROM pg_publication WHERE pubname = $2),
			slot_name IS NOT NULL, coalesce(wal_status = 'lost' OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL, false),
			coalesce(confirmed_flush_lsn, '0/0'), coalesce(flushed - restart_lsn, 0)::int8,
			CASE WHEN safe_wal_size IS NULL THEN -1 ELSE greatest(safe_wal_size, 0) END,
			(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8, ('x' || left(pg_walfile_name(flushed), 8))::bit(32)::int8
		FROM pg_current_wal_flush_lsn() flushed LEFT JOIN pg_replication_slots s ON slot_name = $1`, s.name, s.reading.Publication,
	).Scan(&st.flushed, &st.standbys, &st.published, &st.slotted, &st.invalid, &st.confirmed, &st.held, &st.spare, &st.server.Started, &st.server.Timeline)
	if err == nil {
		s.flushed.Store(uint64(st.flushed))
		s.restart.Store(uint64(st.flushed) - uint64(st.held))
	} else if hasCode(err, notInPrerequisite) { // it is a standby, and the address may lead to the primary next time
		s.control.Reset()
	}
	return st, s.server.explain(err)
}

// Verify returns capture.ErrLost unless the source can send every change after from.
func (s *Source) Verify(ctx context.Context, from capture.Position) error {
	if err := s.vet(ctx); err != nil {
		return err
	}
	if _, err := s.verify(ctx, decode.LSN(from)); err != nil {
		return err
	}
	// If it never heard that its connection was closed, the last stream's end still has the slot.
	if sender := s.sender.Swap(nil); sender != nil && *sender != "" {
		_, _ = s.control.Exec(ctx, terminateSQL+*sender) // otherwise it times out
	}
	return s.evict(ctx)
}

func (s *Source) verify(ctx context.Context, from pglogrepl.LSN) (standing, error) {
	st, err := s.standing(ctx)
	switch {
	case err != nil:
	case !st.slotted:
		err = lost("slot %s is gone", s.name)
	case st.invalid:
		err = lost("the source has invalidated slot %s, which was too far behind or idle for too long", s.name)
	case !st.published:
		err = s.lostPublication()
	case st.confirmed > from:
		// Postgres would start from the slot's position, and say nothing of the gap.
		err = lost("slot %s is at %s, ahead of this replica at %s", s.name, st.confirmed, from)
	case st.flushed < from:
		err = lost("the source's log ends at %s, behind this replica at %s", st.flushed, from)
	}
	return st, err
}

// createSlot returns the new slot's point, and the name of a snapshot at that point. The
// snapshot can be imported for as long as conn stays idle.
func (s *Source) createSlot(ctx context.Context, conn *pgconn.PgConn, name string, temporary bool) (point pglogrepl.LSN, snapshot string, err error) {
	pid := conn.PID()
	defer time.AfterFunc(blockerDelay, func() { s.nameBlockers(ctx, pid) }).Stop()
	kind := "LOGICAL pgoutput EXPORT_SNAPSHOT"
	if temporary {
		kind = "TEMPORARY " + kind
	} else if s.server.Version >= 17_00_00 { // a standby that synchronizes slots then keeps a copy of it
		kind = "LOGICAL pgoutput (SNAPSHOT 'export', FAILOVER true)"
	}
	slot, err := pglogrepl.ParseCreateReplicationSlot(conn.Exec(ctx, "CREATE_REPLICATION_SLOT "+name+" "+kind))
	if err != nil {
		return 0, "", fmt.Errorf("create slot %s: %w", name, err)
	}
	point, err = pglogrepl.ParseLSN(slot.ConsistentPoint)
	return point, slot.SnapshotName, err
}

func (s *Source) nameBlockers(ctx context.Context, pid uint32) {
	var pids []int32
	var prepared []string
	err := s.control.QueryRow(ctx, "SELECT array_remove(pg_blocking_pids($1), 0), ARRAY(SELECT gid FROM pg_prepared_xacts)", pid).
		Scan(&pids, &prepared)
	if err == nil {
		s.log.Warn("the copy waits for transactions that are open on the source", "pids", pids, "prepared", prepared)
	}
}

func (s *Source) dropSlot(ctx context.Context) error {
	err := whileInUse(ctx, func() error {
		_, err := s.control.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
			WHERE slot_name = $1 AND database = current_database()`, s.name)
		return err
	})
	if err != nil {
		return fmt.Errorf("drop slot %s: %w", s.name, s.server.explain(err))
	}
	return nil
}

// advanceSlot acknowledges a durable position while no stream is running.
func (s *Source) advanceSlot(ctx context.Context, to pglogrepl.LSN) error {
	return whileInUse(ctx, func() error {
		_, err := s.control.Exec(ctx, `SELECT pg_replication_slot_advance(slot_name, $2) FROM pg_replication_slots
			WHERE slot_name = $1 AND confirmed_flush_lsn < $2`, s.name, to)
		return err
	})
}

// shortenRereading moves the slot up before a stream begins. The source decodes in full from the
// slot's restart point on, and is several times quicker to skip there. One pass moves that point
// only to the first chance after what was acknowledged before, and a second to the last.
func (st *stream) shortenRereading(ctx context.Context, now standing) error {
	const worthwhile = 32 << 20
	restart, to := now.flushed-pglogrepl.LSN(now.held), max(decode.LSN(st.feed.Durable()), now.confirmed)
	for pass := 0; pass < 2 && to > restart+worthwhile; pass++ {
		err := whileInUse(ctx, func() error {
			_, err := st.control.Exec(ctx, `SELECT pg_replication_slot_advance(slot_name, greatest($2, confirmed_flush_lsn))
				FROM pg_replication_slots WHERE slot_name = $1`, st.name, to)
			return err
		})
		if err == nil {
			now, err = st.standing(ctx)
		}
		before := restart
		if restart = now.flushed - pglogrepl.LSN(now.held); err != nil || restart == before { // an open transaction holds it
			return err
		}
	}
	return nil
}

// Detach drops the slot, and the publication unless it is borrowed. It fails while a replica is streaming from them.
func (s *Source) Detach(ctx context.Context) error {
	if err := s.dropSlot(ctx); err != nil {
		return err
	}
	if _, err := s.control.Exec(ctx, "DROP PUBLICATION IF EXISTS "+s.name); err != nil {
		return fmt.Errorf("drop publication %s: %w", s.name, err)
	}
	return nil
}

// Replicas returns the names under which replicas have a slot or a publication in the database.
func (s *Server) Replicas(ctx context.Context) ([]string, error) {
	conn, err := s.connectPlainly(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `SELECT name FROM (
			SELECT slot_name FROM pg_catalog.pg_replication_slots WHERE database = pg_catalog.current_database() AND NOT temporary
			UNION SELECT pubname FROM pg_catalog.pg_publication
		) AS names (name) WHERE name ~ $1::text ORDER BY name`, namePattern.String())
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
