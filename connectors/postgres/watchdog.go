package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A connection can die with no sign, behind a proxy or a firewall that has forgotten it. No timeout
// suits all, since a fetch or a new slot may rightly be silent for many minutes. So when one has been
// silent for a while, the source is asked, over another, what its end is doing. If that is gone, or
// is waiting for this end in its turn, the connection is dead.

const (
	watchInterval = 5 * time.Second
	// suspectAfter is how many looks must find a connection in the same read. The source is asked
	// at that one and the next, and must say the same at both.
	suspectAfter = 3
)

var errDeadConnection = errors.New("the connection to the source has gone dead")

// watchdog closes the connections that have died silently.
type watchdog struct {
	config   *pgconn.Config // of connections that it does not watch
	log      *slog.Logger
	interval time.Duration // also how long a live stream may be silent before the source is asked to speak
	ticker   *time.Ticker
	conns    sync.Map // *watchedConn to nothing
	stop     func()
}

type watchedConn struct {
	net.Conn
	watchdog *watchdog
	reads    atomic.Uint64 // odd during a read
	dead     atomic.Bool
	backend  string // an SQL condition on pg_stat_activity; set before it is watched
	gulping  atomic.Bool

	// The watchdog's own.
	lastReads    uint64
	silent, moot int
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.reads.Add(1)
	n, err := c.Conn.Read(p)
	if c.reads.Add(1); err != nil && c.dead.Load() {
		err = errDeadConnection
	}
	if err == nil && c.gulping.Load() {
		pauseIfDry(n, len(p))
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.watchdog.conns.Delete(c)
	return c.Conn.Close()
}

// newWatchdog watches the connections that are made with the configuration from now on.
func newWatchdog(config *pgxpool.Config, log *slog.Logger) *watchdog {
	c := &config.ConnConfig.Config
	w := &watchdog{config: c.Copy(), log: log, interval: watchInterval, ticker: time.NewTicker(watchInterval)}
	dial, confirm := c.DialFunc, c.AfterConnect
	c.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, watchdog: w}, nil
	}
	c.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if err := confirm(ctx, conn); err != nil {
			return err
		}
		return w.watch(ctx, conn)
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	return w
}

func (w *watchdog) watch(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, "SELECT format('pid = %s AND backend_start = %L', pid, backend_start) FROM pg_stat_get_activity(pg_backend_pid())").ReadAll()
	if c := watched(conn); err == nil && len(results[0].Rows) == 1 {
		c.backend = string(results[0].Rows[0][0])
		w.conns.Store(c, nil)
	}
	if conn.IsClosed() { // a role that may not ask goes unwatched
		return err
	}
	return nil
}

func watched(conn *pgconn.PgConn) *watchedConn {
	socket := conn.Conn()
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	return socket.(*watchedConn)
}

// terminateSQL ends the backend of one of the replica's own connections, if that is still there.
const terminateSQL = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE "

func (w *watchdog) run(ctx context.Context) {
	for {
		select {
		case <-w.ticker.C:
		case <-ctx.Done():
			return
		}
		var suspects []*watchedConn
		for key := range w.conns.Range {
			c := key.(*watchedConn)
			if reads := c.reads.Load(); reads%2 == 0 || reads != c.lastReads {
				c.lastReads, c.silent, c.moot = reads, 0, 0
			} else if c.silent++; c.silent >= suspectAfter {
				suspects = append(suspects, c)
			}
		}
		if len(suspects) > 0 {
			w.examine(ctx, suspects)
		}
	}
}

func (w *watchdog) examine(ctx context.Context, suspects []*watchedConn) {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, w.config)
	if hasCode(err, tooManyConnections) {
		return
	}
	if err == nil {
		defer hangUp(conn)
	}
	for _, c := range suspects {
		if err == nil && isWorking(ctx, conn, c) {
			c.moot = 0
			continue
		}
		if c.moot++; c.moot < 2 || c.reads.Load() != c.lastReads {
			continue
		}
		w.log.Warn("closing a connection to the source that has gone dead")
		c.dead.Store(true)
		_ = c.Close()
		if err == nil { // its end may hold the slot, or locks, until it finds out
			_ = conn.Exec(ctx, terminateSQL+c.backend).Close()
		}
	}
}

func isWorking(ctx context.Context, asking *pgconn.PgConn, c *watchedConn) bool {
	results, err := asking.Exec(ctx, "SELECT FROM pg_stat_activity WHERE wait_event_type IS DISTINCT FROM 'Client' AND "+c.backend).ReadAll()
	return err == nil && results[0].CommandTag.RowsAffected() > 0
}
