// Package twin serves a still copy of a Postgres database from within the test's process, so
// that the query engine and the protocol can be compared with Postgres without replication.
package twin

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/connectors/postgres/metadata"
	"pilaster/connectors/postgres/schema"
	"pilaster/internal/catalog"
	"pilaster/internal/memory"
	"pilaster/internal/pgtest"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query"
	"pilaster/safets"
	"pilaster/safets/safetstest"
	"pilaster/server/auth"
	"pilaster/server/pgwire"
	"pilaster/tests/answer"
)

// Password is that of the built-in login.
const Password = "twin-secret"

const defaultMemory = 256 << 20

// Twin is one database on both servers.
type Twin struct{ PostgresURL, PilasterURL string }

// New makes a database by running sql, and serves a copy of it.
func New(t testing.TB, sql string) *Twin { return WithMemory(t, sql, defaultMemory) }

// WithMemory is New with so many bytes for queries.
func WithMemory(t testing.TB, sql string, bytes int64) *Twin {
	t.Helper()
	url := pgtest.Shared(t).NewDatabase(t)
	conn := pgtest.Connect(t, url)
	pgtest.Exec(t, conn, sql)
	return &Twin{url, serve(t, &query.Database{Name: conn.Config().Database, Clock: Copy(t, conn)}, pgwire.Options{}, bytes)}
}

// Serve serves a database until the test ends, and returns its URL, which has no query part.
// The test fails if queries still hold memory by then.
func Serve(t testing.TB, db *query.Database, options pgwire.Options) string {
	return serve(t, db, options, defaultMemory)
}

func serve(t testing.TB, db *query.Database, options pgwire.Options, bytes int64) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	options.Auth, err = auth.NewLogin(Password)
	check(t, err)
	budget := memory.NewBudget(bytes)
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	options.Engine = query.NewEngine(query.Options{Databases: []*query.Database{db}, Budget: budget, Workers: 3, Logger: options.Logger})
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- pgwire.Serve(ctx, listener, options) }()
	t.Cleanup(func() {
		stop()
		check(t, <-served)
		if used := budget.Used(); used != 0 {
			t.Errorf("queries still hold %d bytes", used)
		}
	})
	return fmt.Sprintf("postgres://%s:%s@%s/%s", auth.User, Password, listener.Addr(), db.Name)
}

// Copy returns a clock that has the database's tables as they are now.
func Copy(t testing.TB, conn *pgx.Conn) *safets.Clock {
	t.Helper()
	rows, _ := conn.Query(t.Context(), `
		select oid, relnamespace::regnamespace::text, relname, relkind = 'p',
			array(select inhrelid from pg_inherits where inhparent = c.oid),
			array(select unnest(conkey) - 1 from pg_constraint where conrelid = c.oid and contype = 'p')
		from pg_class c where relkind in ('r', 'p') and oid >= 16384`)
	tables, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (*catalog.Table, error) {
		table := &catalog.Table{State: catalog.Streaming}
		return table, row.Scan(&table.ID, &table.Schema, &table.Name, &table.Virtual, &table.Children, &table.PrimaryKey)
	})
	check(t, err)
	described, err := schema.Read(t.Context(), conn, schema.Options{SendsGenerated: true})
	check(t, err)
	data := map[catalog.TableID][]*vector.Vector{}
	for _, table := range tables {
		known := described.Catalog().Table(table.ID)
		table.RowType, table.RowArrayType = known.RowType, known.RowArrayType
		if table.Columns = known.Columns; len(table.PrimaryKey) > 0 {
			table.Key, table.Unique = table.PrimaryKey, [][]int{table.PrimaryKey}
		}
		data[table.ID] = values(t, conn, table)
	}
	database := described.Catalog().Database
	edit := catalog.Edit{Database: &catalog.Database{Name: conn.Config().Database, Collation: database.Collation, Collations: database.Collations}, Put: tables}
	edit.Metadata, _, err = metadata.Read(t.Context(), conn, nil)
	check(t, err)
	return safetstest.Clock(new(catalog.Catalog).Apply(edit), data)
}

func values(t testing.TB, conn *pgx.Conn, table *catalog.Table) (vectors []*vector.Vector) {
	all, err := answer.Fetch(t.Context(), conn, "select * from only "+pgx.Identifier{table.Schema, table.Name}.Sanitize())
	check(t, err)
	for i, column := range table.Columns {
		v := vector.New(column.Type.Class())
		for _, row := range all.Rows {
			if row[i] == answer.Null {
				v.AppendValue(types.Null)
			} else {
				check(t, v.AppendText(column.Type, []byte(row[i]), types.DefaultFormat))
			}
		}
		vectors = append(vectors, v)
	}
	return vectors
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
