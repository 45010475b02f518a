package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // the driver, with the generators and queries built in
	"github.com/jackc/pgx/v5"
)

// workload is a data set, which DuckDB generates, and its queries.
type workload struct {
	title, name      string
	scale            float64
	generate         func(scale float64) (statements []string)
	read             func(context.Context, *duckDB) ([]benchQuery, error)
	keys             map[string]string // by table
	tables           map[string]string // Postgres's definitions, where they are not DuckDB's
	served           string            // a table with a key of one column
	clickHouse       string            // its definition of that table, if it is a peer
	indexes, changes []string
	variants         []string // pairs of a constant in its queries, and another
}

// database names the unchanged data.
func (w *workload) database() string { return fmt.Sprintf("%s_%g", w.name, w.scale) }

func builtInGenerator(name string) func(float64) []string {
	return func(scale float64) []string { return []string{fmt.Sprintf("CALL %s(sf = %g)", name, scale)} }
}

func builtInQueries(function string) func(context.Context, *duckDB) ([]benchQuery, error) {
	return func(ctx context.Context, duck *duckDB) (queries []benchQuery, err error) {
		rows, err := duck.QueryContext(ctx, "SELECT 'Q' || query_nr, query FROM "+function+"() ORDER BY query_nr")
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var name, sql string
			if err := rows.Scan(&name, &sql); err != nil {
				return nil, err
			}
			queries = append(queries, benchQuery{name: name, sql: sql})
		}
		return queries, rows.Err()
	}
}

// drawingMacros give a generator its repeatable random numbers.
func drawingMacros() []string {
	return []string{
		"CREATE TEMP MACRO draw(n, salt) AS (hash(n * 31 + salt) % 1000003) / 1000003",
		"CREATE TEMP MACRO pick(choices, share) AS choices[1 + floor(share * len(choices))::int]",
	}
}

// paragraphs reads a text with a paragraph for each query: a comment that names it, its SQL and, under
// their names, that of the peers that need other SQL.
func paragraphs(text string) func(context.Context, *duckDB) ([]benchQuery, error) {
	return func(context.Context, *duckDB) (queries []benchQuery, err error) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			parts := strings.Split("\n"+paragraph, "\n-- ")[1:]
			name, sql, _ := strings.Cut(parts[0], "\n")
			q := benchQuery{name: fmt.Sprintf("%d %s", len(queries)+1, name), sql: sql, dialects: map[string]string{}}
			for _, part := range parts[1:] {
				name, sql, _ = strings.Cut(part, "\n")
				q.dialects[name] = sql
			}
			queries = append(queries, q)
		}
		return queries, nil
	}
}

// openDataset returns the data in both engines. The originals stay in the work directory, unchanged.
func (l *lab) openDataset(ctx context.Context, w *workload, forWriting bool) (postgres *pgx.Conn, duck *duckDB, err error) {
	name := w.database()
	admin, err := l.startSource(ctx)
	if err != nil {
		return nil, nil, err
	}
	original := filepath.Join(l.dir, name+".duckdb")
	if _, err := os.Stat(original); err != nil {
		if err := l.generate(ctx, w, original); err != nil {
			return nil, nil, err
		}
	}
	path, err := l.scratch("peer.duckdb")
	if err := errors.Join(err, os.RemoveAll(path+".wal"), copyFile(original, path)); err != nil {
		return nil, nil, err
	}
	if duck, err = openDuckDB(path); err != nil {
		return nil, nil, err
	}
	l.onClose(duck.Close)

	var loaded bool
	if err := admin.QueryRow(ctx, "SELECT count(*) > 0 FROM pg_database WHERE datname = $1", name).Scan(&loaded); err != nil {
		return nil, nil, err
	}
	if !loaded {
		if err := l.load(ctx, w, admin, duck, name); err != nil {
			return nil, nil, err
		}
	}
	open := l.borrowDatabase
	if forWriting {
		open = l.newSourceDatabase
	}
	postgres, err = open(ctx, admin, name)
	return postgres, duck, err
}

func (l *lab) generate(ctx context.Context, w *workload, path string) error {
	progress("generating %s at scale %g", w.title, w.scale)
	draft, err := l.scratch("draft.duckdb")
	if err := errors.Join(err, os.RemoveAll(draft+".wal")); err != nil {
		return err
	}
	duck, err := openDuckDB(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(duck.execute(ctx, strings.Join(w.generate(w.scale), ";"), "CHECKPOINT"), duck.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// load copies DuckDB's tables, with their types, into a Postgres database that gets its name once it is whole.
func (l *lab) load(ctx context.Context, w *workload, admin *pgx.Conn, duck *duckDB, name string) error {
	progress("loading Postgres")
	conn, err := l.newSourceDatabase(ctx, admin, "template0")
	if err != nil {
		return err
	}
	for table, key := range w.keys {
		if err := l.loadTable(ctx, conn, duck, table, w.tables[table]); err != nil {
			return fmt.Errorf("load %s: %w", table, err)
		}
		if err := execute(ctx, conn, "ALTER TABLE "+table+" ADD PRIMARY KEY ("+key+")"); err != nil {
			return err
		}
	}
	for _, index := range w.indexes {
		if err := execute(ctx, conn, "CREATE INDEX ON "+index); err != nil {
			return err
		}
	}
	if err := errors.Join(execute(ctx, conn, "VACUUM ANALYZE"), conn.Close(ctx)); err != nil {
		return err
	}
	return execute(ctx, admin, "ALTER DATABASE "+sourceDatabase+" RENAME TO "+pgx.Identifier{name}.Sanitize())
}

func (l *lab) loadTable(ctx context.Context, conn *pgx.Conn, duck *duckDB, table, create string) error {
	if create == "" {
		if err := duck.QueryRowContext(ctx, "SELECT sql FROM duckdb_tables() WHERE table_name = ?", table).Scan(&create); err != nil {
			return err
		}
	}
	path, err := l.scratch("table.csv")
	if err != nil {
		return err
	}
	if err := duck.execute(ctx, "COPY "+table+" TO "+literal(path)+" (HEADER false)"); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := execute(ctx, conn, "BEGIN", create); err != nil {
		return err
	}
	if _, err := conn.PgConn().CopyFrom(ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv, FREEZE)"); err != nil {
		return err
	}
	return execute(ctx, conn, "COMMIT")
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close())
}

// duckDB is the peer, in this process, with its default settings.
type duckDB struct {
	*sql.DB
	path string
}

func openDuckDB(path string) (*duckDB, error) {
	db, err := sql.Open("duckdb", path)
	return &duckDB{db, path}, err
}

func (d *duckDB) execute(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := d.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("DuckDB: %.200s: %w", statement, err)
		}
	}
	return nil
}

func (*duckDB) name() string { return "DuckDB" }

func (d *duckDB) countRows(ctx context.Context, query string) (n int, err error) {
	rows, err := d.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		n++
	}
	return n, rows.Err()
}
