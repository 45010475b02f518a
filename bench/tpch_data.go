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

	_ "github.com/duckdb/duckdb-go/v2" // the driver, with the TPC-H generator and queries built in
	"github.com/jackc/pgx/v5"
)

var tpchKeys = map[string]string{
	"region": "r_regionkey", "nation": "n_nationkey", "supplier": "s_suppkey", "customer": "c_custkey",
	"part": "p_partkey", "partsupp": "ps_partkey, ps_suppkey", "orders": "o_orderkey", "lineitem": "l_orderkey, l_linenumber",
}

// tpchIndexes are for Postgres alone, which needs hours for some queries without them.
var tpchIndexes = []string{
	"lineitem (l_partkey, l_suppkey)", "lineitem (l_shipdate)", "orders (o_custkey)", "orders (o_orderdate)",
	"partsupp (ps_suppkey)", "customer (c_nationkey)", "supplier (s_nationkey)",
}

// tpchChanges insert, update and delete about half a percent each of the large tables. Both engines accept them.
var tpchChanges = []string{
	`INSERT INTO orders SELECT o_orderkey + 1000000000, o_custkey, o_orderstatus, o_totalprice, o_orderdate,
		o_orderpriority, o_clerk, o_shippriority, o_comment FROM orders WHERE o_orderkey % 199 = 1`,
	`INSERT INTO lineitem SELECT l_orderkey + 1000000000, l_partkey, l_suppkey, l_linenumber, l_quantity,
		l_extendedprice, l_discount, l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate,
		l_shipinstruct, l_shipmode, l_comment FROM lineitem WHERE l_orderkey % 199 = 1 AND l_linenumber < 6`,
	`UPDATE lineitem SET l_discount = 0.10 - l_discount, l_shipdate = l_shipdate + 3 WHERE l_partkey % 199 = 2`,
	`UPDATE orders SET o_orderpriority = '1-URGENT', o_totalprice = o_totalprice + 1 WHERE o_orderkey % 199 = 3`,
	`UPDATE customer SET c_acctbal = c_acctbal + 100 WHERE c_custkey % 199 = 4`,
	`UPDATE partsupp SET ps_availqty = ps_availqty + 7 WHERE ps_partkey % 199 = 5`,
	`UPDATE part SET p_size = 51 - p_size WHERE p_partkey % 199 = 6`,
	`UPDATE supplier SET s_acctbal = -s_acctbal WHERE s_suppkey % 199 = 7`,
	`DELETE FROM lineitem WHERE l_orderkey % 199 = 8`,
	`DELETE FROM orders WHERE o_orderkey % 199 = 8`,
}

// openTPCH returns private copies of the data in both engines. The originals stay in the work directory, unchanged.
func (l *lab) openTPCH(ctx context.Context, scale float64) (postgres *pgx.Conn, duck *duckDB, err error) {
	name := fmt.Sprintf("tpch_%g", scale)
	admin, err := l.startSource(ctx)
	if err != nil {
		return nil, nil, err
	}
	original := filepath.Join(l.dir, name+".duckdb")
	if _, err := os.Stat(original); err != nil {
		if err := l.generateTPCH(ctx, scale, original); err != nil {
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
		if err := l.loadTPCH(ctx, admin, duck, name); err != nil {
			return nil, nil, err
		}
	}
	postgres, err = l.newSourceDatabase(ctx, admin, name)
	return postgres, duck, err
}

func (l *lab) generateTPCH(ctx context.Context, scale float64, path string) error {
	progress("generating TPC-H at scale %g", scale)
	draft, err := l.scratch("draft.duckdb")
	if err := errors.Join(err, os.RemoveAll(draft+".wal")); err != nil {
		return err
	}
	duck, err := openDuckDB(draft)
	if err != nil {
		return err
	}
	if err := errors.Join(duck.execute(ctx, fmt.Sprintf("CALL dbgen(sf = %g)", scale), "CHECKPOINT"), duck.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// loadTPCH copies DuckDB's tables, with their types, into a Postgres database that gets its name once it is whole.
func (l *lab) loadTPCH(ctx context.Context, admin *pgx.Conn, duck *duckDB, name string) error {
	progress("loading Postgres")
	conn, err := l.newSourceDatabase(ctx, admin, "template0")
	if err != nil {
		return err
	}
	for table, key := range tpchKeys {
		if err := l.loadTable(ctx, conn, duck, table); err != nil {
			return fmt.Errorf("load %s: %w", table, err)
		}
		if err := execute(ctx, conn, "ALTER TABLE "+table+" ADD PRIMARY KEY ("+key+")"); err != nil {
			return err
		}
	}
	for _, index := range tpchIndexes {
		if err := execute(ctx, conn, "CREATE INDEX ON "+index); err != nil {
			return err
		}
	}
	if err := errors.Join(execute(ctx, conn, "VACUUM ANALYZE"), conn.Close(ctx)); err != nil {
		return err
	}
	return execute(ctx, admin, "ALTER DATABASE "+sourceDatabase+" RENAME TO "+pgx.Identifier{name}.Sanitize())
}

func (l *lab) loadTable(ctx context.Context, conn *pgx.Conn, duck *duckDB, table string) error {
	var create string
	if err := duck.QueryRowContext(ctx, "SELECT sql FROM duckdb_tables() WHERE table_name = ?", table).Scan(&create); err != nil {
		return err
	}
	path, err := l.scratch("table.csv")
	if err != nil {
		return err
	}
	if err := duck.execute(ctx, "COPY "+table+" TO '"+strings.ReplaceAll(path, "'", "''")+"' (HEADER false)"); err != nil {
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

// countRows runs a query to its end.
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

func (d *duckDB) tpchQuery(ctx context.Context, number int) (query string, err error) {
	err = d.QueryRowContext(ctx, "SELECT query FROM tpch_queries() WHERE query_nr = ?", number).Scan(&query)
	return query, err
}
