package clients

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/tests/harness"
)

func TestPgx(t *testing.T) {
	pair := newPair(t)
	compareText(t, usePgx(t, pair.Source), usePgx(t, pair.Replica))
}

func usePgx(t *testing.T, conn *pgx.Conn) string {
	var out strings.Builder
	ctx := harness.Patience(t)
	show := func(rows pgx.Rows) error {
		maps, err := pgx.CollectRows(rows, pgx.RowToMap)
		for _, row := range maps {
			fmt.Fprintln(&out, row)
		}
		return err
	}
	harness.Check(t, conn.Ping(ctx))
	loaded, err := conn.LoadTypes(ctx, []string{"mood", "_mood", "address", "positive", "span", "sales.unused"})
	harness.Check(t, err)
	conn.TypeMap().RegisterTypes(loaded)
	for _, name := range []string{"mood", "_mood", "address", "code", "span", "sales.lines"} {
		one, err := conn.LoadType(ctx, name)
		harness.Check(t, err)
		fmt.Fprintf(&out, "%s %d %T\n", one.Name, one.OID, one.Codec)
	}
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows, _ := conn.Query(ctx, "SELECT id, name, feeling, moods, home, tags, doc, uid FROM customers WHERE id = ANY ($1) AND joined < $2 ORDER BY id",
			mode, []int32{1, 2, 3}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		harness.Check(t, show(rows))
	}
	var batch pgx.Batch
	batch.Queue("SELECT id, placed, total::float8, wait, flags, photo FROM sales.orders WHERE label = $1 ORDER BY id", "sent").Query(show)
	batch.Queue("SELECT $1::text::regclass::oid, cheer($2), zip_of($3)", "sales.orders", "sad", struct {
		Street string
		Zip    int32
	}{"Low St", 9}).Query(show)
	harness.Check(t, conn.SendBatch(ctx, &batch).Close())
	return out.String()
}
