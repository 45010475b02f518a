package mysql

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"pilaster/connectors/mysql/wire"
)

// A read holds its table's metadata lock. DDL waits for that, and all the table's writers then wait behind the DDL.
// So would a new reader, which is how an account that may not see other sessions can tell that it is in the way.

// yieldInterval is how long a lock is held before the first look, and between looks.
const yieldInterval = 200 * time.Millisecond

var errYielded = again("the copy gave way to a statement that waited for a table")

// yielding returns a context for a session's read of a table, which ends if that is in the way.
func (sn *snapshot) yielding(ctx context.Context, conn *wire.Conn, table string) (_ context.Context, stop func()) {
	if conn.MariaDB {
		sn.held.Store(table, nil)
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if sn.awaitWaiter(ctx, func() []string { return []string{table} }) {
			cancel(errYielded)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// yieldSessions ends MariaDB's sessions if one is in the way, since they keep their locks for as long as their snapshots.
func (sn *snapshot) yieldSessions(ctx context.Context, sessions []*wire.Conn) {
	var giveUp context.CancelFunc
	sn.holding, giveUp = context.WithCancel(context.Background())
	for _, conn := range sessions {
		conn.Watch(sn.holding)
	}
	held := func() (tables []string) {
		for table := range sn.held.Range {
			tables = append(tables, table.(string))
		}
		return tables
	}
	go func() {
		if sn.awaitWaiter(ctx, held) {
			giveUp()
		}
	}()
}

// awaitWaiter reports whether a statement came to wait for one of the tables before ctx ended.
func (sn *snapshot) awaitWaiter(ctx context.Context, tables func() []string) bool {
	const queryTimeout, tablesAtOnce, restFactor = 3024, 100, 4
	for blocked, rest := 0, yieldInterval; blocked < 2; { // once may be a busy server
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return false
		}
		began, waited := time.Now(), false
		for some := range slices.Chunk(tables(), tablesAtOnce) {
			for i, table := range some {
				some[i] = "1 FROM " + sn.names.Quoted(table) + " WHERE FALSE"
			}
			code := wire.Code(sn.pool.Use(ctx, func(conn *wire.Conn) error {
				start := "SELECT /*+ MAX_EXECUTION_TIME(150) */ "
				if conn.MariaDB {
					start = "SET STATEMENT lock_wait_timeout = 0 FOR SELECT "
				}
				return conn.Exec(ctx, start+strings.Join(some, " UNION ALL SELECT "))
			}))
			// A table that is gone would hide the waiters for those after it.
			waited = waited || code == queryTimeout || code == mysql.ER_LOCK_WAIT_TIMEOUT || code == mysql.ER_NO_SUCH_TABLE
		}
		if blocked, rest = blocked+1, 0; !waited {
			blocked, rest = 0, max(yieldInterval, restFactor*time.Since(began))
		}
	}
	return true
}
