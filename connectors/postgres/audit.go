package postgres

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgxpool"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/internal/catalog"
)

const (
	// auditPages is how much of a table one query reads. DDL waits for one such, at most.
	auditPages = 1 << 10
	// approachInterval spaces the looks at a slot that is being made. The stream lags by as much.
	approachInterval = 10 * time.Millisecond

	// Postgres hashes the bytes of a text in the database's encoding, by words in the machine's order.
	hashesAlikeSQL = "SELECT getdatabaseencoding() = 'UTF8' AND hashtext('pilaster') = 934962859"
)

// audit is a snapshot that is queried and not copied.
type audit struct {
	snapshot    *snapshot
	hashesAlike bool // as the replica does
}

// Audit implements capture.Auditor. The position is the point of a temporary slot.
func (s *Source) Audit(ctx context.Context, approach capture.Approach) (capture.Audit, error) {
	pool, err := s.newPool(2)
	if err != nil {
		return nil, err
	}
	a := &audit{snapshot: &snapshot{source: s, pool: pool}}
	if err = a.take(ctx, approach); err == nil {
		err = s.control.QueryRow(ctx, hashesAlikeSQL).Scan(&a.hashesAlike)
	}
	if err != nil {
		a.Close()
		return nil, s.server.explain(err)
	}
	return a, nil
}

func (a *audit) take(ctx context.Context, approach capture.Approach) error {
	sn, s := a.snapshot, a.snapshot.source
	conn, err := s.connectReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	var watching sync.WaitGroup
	defer watching.Wait()
	made, pid := make(chan struct{}), conn.PID()
	watching.Go(func() { s.watchSlot(ctx, pid, approach, made) })
	approach.Begin()
	sn.point.LSN, sn.name, err = s.createSlot(ctx, conn, s.name+randomSuffix(), true)
	if close(made); err != nil {
		return err
	}
	approach.At(sn.Position())
	return sn.keep(ctx)
}

// watchSlot keeps the stream going while a new slot waits for an open transaction. The slot's
// point will lie after the end of that, and so after all that is in the log by now.
func (s *Source) watchSlot(ctx context.Context, pid uint32, approach capture.Approach, made <-chan struct{}) {
	for tick := time.Tick(approachInterval); ctx.Err() == nil; {
		select {
		case <-made:
			return
		case <-tick:
		}
		var flushed pglogrepl.LSN
		err := s.control.QueryRow(ctx, `SELECT flushed FROM pg_current_wal_flush_lsn() flushed, pg_stat_get_activity($1)
			WHERE wait_event = 'transactionid'`, pid).Scan(&flushed)
		if err == nil {
			approach.After(decode.At(flushed))
		}
	}
}

func (a *audit) Catalog() *catalog.Catalog { return a.snapshot.schema.Catalog() }

func (a *audit) Hash(text string) (onSource, onReplica string) {
	if a.hashesAlike {
		hash := "hashtextextended(" + text + ", 0)"
		return hash, hash
	}
	digits := "left(encode(sha256(convert_to(" + text + ", 'UTF8')), 'hex'), 15)"
	return "(('x' || " + digits + ")::bit(60)::int8 << 4)", "(('0x' || " + digits + ")::int8 << 4)"
}

func (a *audit) Scan(ctx context.Context, table *catalog.Table, rest float64, query capture.Query, each func([][]byte) error) error {
	sn := a.snapshot
	var filter string
	for from, pages := int64(0), int64(1); from < pages; from += auditPages {
		began := time.Now()
		err := sn.withTable(ctx, table, func(conn *pgxpool.Conn) (err error) {
			if from == 0 {
				if filter, err = sn.rowFilter(ctx, conn, table); err != nil {
					return err
				}
				if pages, _, err = measure(ctx, conn, table); err != nil {
					return err
				}
			}
			result := conn.Conn().PgConn().ExecParams(ctx, query(sn.pageRange(table, filter, from, from+auditPages)), nil, nil, nil, nil)
			for err == nil && result.NextRow() {
				err = each(result.Values())
			}
			if _, failure := result.Close(); failure != nil {
				return failure
			}
			return err
		})
		if err != nil {
			return err
		}
		if !sn.schema.Relation(table.ID).Paged() {
			pages = 0
		}
		select {
		case <-time.After(time.Duration(rest * float64(time.Since(began)))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (a *audit) Close() { a.snapshot.Close(true) }

// pageRange returns a table and a condition, which give the published rows in some of its pages,
// or in all if it is not Paged.
func (sn *snapshot) pageRange(table *catalog.Table, filter string, from, to int64) string {
	r := sn.schema.Relation(table.ID)
	if !r.Paged() {
		return fmt.Sprintf("ONLY %s WHERE (%s)", r.SQL(), filter)
	}
	return fmt.Sprintf("ONLY %s WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)' AND (%s)", r.SQL(), from, to, filter)
}
