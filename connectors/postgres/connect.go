package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"pilaster/capture"
)

// The SQLSTATEs that the connector acts on.
const (
	insufficientPrivilege = "42501"
	undefinedColumn       = "42703"
	undefinedTable        = "42P01"
	undefinedSchema       = "3F000"
	undefinedObject       = "42704"
	notInPrerequisite     = "55000"
	objectInUse           = "55006"
	undefinedFile         = "58P01"
	lockNotAvailable      = "55P03"
	deadlockDetected      = "40P01"
	outOfLocks            = "53200"
	limitExceeded         = "53400"
	tooManyConnections    = "53300"
	cannotConnectNow      = "57P03"
)

func hasCode(err error, codes ...string) bool {
	report, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, report.Code)
}

// pinned overrides what the role, the database or the URL would set, so that the copy and the
// stream print values alike, and nothing cuts them short.
var pinned = map[string]string{
	"client_encoding": "UTF8", "datestyle": "ISO, MDY", "timezone": "UTC", "intervalstyle": "postgres",
	"extra_float_digits": "3", "bytea_output": "hex", "xmlbinary": "base64", "search_path": "",
	"standard_conforming_strings": "on", "quote_all_identifiers": "off", "client_min_messages": "warning",

	"statement_timeout": "0", "idle_in_transaction_session_timeout": "0", "idle_session_timeout": "0",
	"default_transaction_isolation": "read committed", "default_transaction_read_only": "off",
	"synchronous_commit": "local",
	"row_security":       "off", // a policy then fails the copy, and does not filter it
	"lock_timeout":       "3s",  // long enough for autovacuum to give way

	// The source then lets go of the locks, snapshots and slots of a replica that has vanished.
	"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3",

	"work_mem": "32MB", // before version 16, probing a collation in less takes a temporary file

	"jit": "off", "max_parallel_workers_per_gather": "0", "synchronize_seqscans": "off",
	"enable_tidscan": "on", // otherwise each range of pages would read the whole table
}

// pin returns the configuration of every connection that the source is followed through.
func (s *Server) pin(a Attachment) *pgxpool.Config {
	config := s.config.Copy()
	params := config.ConnConfig.RuntimeParams
	maps.DeleteFunc(params, func(name, _ string) bool {
		_, overridden := pinned[strings.ToLower(name)]
		return overridden || name == "replication"
	})
	maps.Copy(params, pinned)
	params["lc_monetary"] = a.Monetary
	if s.Version < minVersion {
		delete(params, "idle_session_timeout") // so that Check gets to say what is wrong
	}
	if s.Version >= 17_00_00 {
		params["transaction_timeout"] = "0"
	}
	config.ConnConfig.AfterConnect = s.confirmOrigin
	config.MinConns, config.MaxConnIdleTime, config.PingTimeout = 0, time.Minute, connectTimeout
	return config
}

// confirmOrigin keeps a database that has taken the source's address from passing for it.
func (s *Server) confirmOrigin(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, identitySQL).ReadAll()
	if err != nil {
		return err
	}
	row := results[0].Rows[0]
	if string(row[0]) != strconv.FormatInt(s.origin.System, 10) || string(row[1]) != fmt.Sprint(s.origin.DatabaseOID) {
		return errors.New("it is no longer the database that was copied: if it was upgraded or restored from a dump, restart Pilaster")
	}
	// A long query should end with its client. Some platforms lack the setting, and do without.
	if err := conn.Exec(ctx, "SET client_connection_check_interval = '1s'").Close(); conn.IsClosed() {
		return err
	}
	return nil
}

func (s *Source) newPool(size int32) (*pgxpool.Pool, error) {
	config := s.config.Copy()
	config.MaxConns = size
	return pgxpool.NewWithConfig(context.Background(), config)
}

// connect opens a connection outside the pools, with more settings as pairs of name and value.
func (s *Source) connect(ctx context.Context, settings ...string) (*pgconn.PgConn, error) {
	config := s.config.ConnConfig.Config.Copy()
	for pair := range slices.Chunk(settings, 2) {
		config.RuntimeParams[pair[0]] = pair[1]
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	return conn, s.server.explain(err)
}

// connectReplication has no lock timeout: a new slot waits for open transactions, and holds up none.
func (s *Source) connectReplication(ctx context.Context) (*pgconn.PgConn, error) {
	timeout, chosen := s.config.ConnConfig.RuntimeParams["wal_sender_timeout"]
	if !chosen {
		timeout = senderTimeout.String()
	}
	return s.connect(ctx, "replication", "database", "lock_timeout", "0", "wal_sender_timeout", timeout)
}

// borrow returns a connection's socket, which is closed if ctx ends before giveBack is called.
func borrow(ctx context.Context, conn *pgconn.PgConn) (socket net.Conn, giveBack func() (intact bool), err error) {
	if err := conn.SyncConn(ctx); err != nil {
		return nil, nil, err
	}
	socket = conn.Conn()
	return socket, context.AfterFunc(ctx, func() { _ = socket.Close() }), nil
}

// hangUp ends a connection, and does not wait long for a peer that has gone.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

// whileInUse repeats a step on a slot, which stays in use for a moment after its client has gone.
func whileInUse(ctx context.Context, step func() error) error {
	const patience = 4 * time.Second
	began := time.Now()
	return poll(ctx, patience/8, func() (bool, error) {
		if err := step(); !hasCode(err, objectInUse) || time.Since(began) > patience {
			return true, err
		}
		return false, nil
	})
}

// poll repeats a step until it is done or fails, with pauses that grow to the longest.
func poll(ctx context.Context, longest time.Duration, step func() (done bool, err error)) error {
	for delay := 100 * time.Microsecond; ; delay = min(2*delay, longest) {
		if done, err := step(); done || err != nil {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s", capture.ErrLost, fmt.Sprintf(format, args...))
}
