package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

// At every commit, the till has the sum of the sales.
const (
	tillSchema = `CREATE TABLE till (id int PRIMARY KEY, total int); INSERT INTO till VALUES (1, 1);
		CREATE TABLE sales (id serial PRIMARY KEY, amount int); INSERT INTO sales (amount) VALUES (1); CREATE TABLE scratch (n int)`
	sale = "UPDATE till SET total = total + 1; INSERT INTO sales (amount) VALUES (1)"
)

// listener is a connection with safe reads, which keeps its notices.
type listener struct {
	*pgx.Conn
	notices []string
}

func listen(t *testing.T, pair *harness.Pair) *listener {
	l := new(listener)
	config, err := pgx.ParseConfig(pair.Process.URL)
	harness.Check(t, err)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { l.notices = append(l.notices, n.Message) }
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	l.Conn, err = pgx.ConnectConfig(t.Context(), config)
	harness.Check(t, err)
	t.Cleanup(func() { _ = l.Close(context.Background()) })
	return l
}

func (l *listener) expect(t *testing.T, sql string, want int, notice string) {
	t.Helper()
	l.notices = nil
	got := pgtest.Value[int](t, l.Conn, sql)
	if told := strings.Join(l.notices, ";"); got != want || !strings.Contains(told, notice) || notice == "" && told != "" {
		t.Errorf("%s gave %d with notices %q, want %d with %q", sql, got, told, want, notice)
	}
}

func TestQueriesReadAnOlderSnapshotWhileTheirTableIsCopied(t *testing.T) {
	pair := harness.NewPair(t, tillSchema)
	safe, blocker := listen(t, pair), pgtest.Connect(t, pair.SourceURL)
	pgtest.Exec(t, blocker, "BEGIN; INSERT INTO scratch VALUES (1)") // a copy cannot begin until this ends
	pair.Write(t, "ALTER TABLE sales ALTER amount TYPE bigint; "+sale)
	pair.Write(t, sale)
	pair.Compare(t, "SELECT total FROM till")

	const told = "table public.sales is being copied"
	safe.expect(t, "SELECT total FROM till", 3, "")
	safe.expect(t, "SELECT sum(amount) * 10 + (SELECT total FROM till) FROM sales", 11, told)
	pgtest.Exec(t, safe.Conn, "BEGIN")
	safe.expect(t, "SELECT count(*) FROM pilaster.tables WHERE state = 'copying'", 1, "")
	safe.expect(t, "SELECT total FROM till", 1, told)
	safe.expect(t, "SELECT sum(amount) FROM sales", 1, "")
	pgtest.Exec(t, safe.Conn, "COMMIT; SET pilaster.max_staleness = '1ms'")
	if _, err := safe.Exec(t.Context(), "TABLE sales"); err == nil || !strings.Contains(err.Error(), `the type of column "amount" was changed`) {
		t.Errorf("past the age, a query gave %v", err)
	}
	harness.Check(t, pair.Process.AwaitReady(harness.Patience(t)))

	var releasing sync.WaitGroup
	defer releasing.Wait()
	releasing.Go(func() {
		time.Sleep(200 * time.Millisecond) // in which a strong read that did not wait would answer
		if _, err := blocker.Exec(t.Context(), "COMMIT"); err != nil {
			t.Error(err)
		}
	})
	pair.Compare(t, "SELECT * FROM sales")
	safe.expect(t, "SELECT sum(amount) FROM sales", 3, "")
}

// Each migration keeps the sum only as a whole, so a reader who saw a part of one would find it out.
func TestReadersNeverSeeHalfAMigration(t *testing.T) {
	pair := harness.NewPair(t, tillSchema+"; ALTER TABLE till ADD spare int; CREATE VIEW takings AS SELECT total AS sum FROM till")
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	repeat := func(step func() error) {
		others.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if err := step(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writer, reader := pgtest.Connect(t, pair.SourceURL), listen(t, pair)
	repeat(func() error {
		_, err := writer.Exec(t.Context(), "UPDATE takings SET sum = sum + 1; INSERT INTO sales (amount) VALUES (1)")
		return err
	})
	repeat(func() error {
		var sum, total int
		err := reader.QueryRow(t.Context(), "SELECT sum(amount)::int, (SELECT sum FROM takings) FROM sales").Scan(&sum, &total)
		if err == nil && sum != total {
			err = fmt.Errorf("a reader saw sales of %d and a till of %d", sum, total)
		}
		return err
	})
	for i := range 15 {
		pair.Write(t, "LOCK takings; UPDATE takings SET sum = sum; "+[]string{
			"ALTER TABLE sales ADD x numeric DEFAULT 0; UPDATE sales SET x = amount; ALTER TABLE sales DROP amount; ALTER TABLE sales RENAME x TO amount",
			"ALTER TABLE sales ALTER amount TYPE int USING amount + 1; UPDATE sales SET amount = amount - 1",
			"UPDATE sales SET amount = 0; ALTER TABLE sales DROP amount, ADD amount bigint DEFAULT 1",
			"CREATE TABLE x (id serial PRIMARY KEY, amount int); INSERT INTO x (amount) SELECT amount FROM sales; DROP TABLE sales; ALTER TABLE x RENAME TO sales",
			"ALTER TABLE till RENAME total TO x; ALTER TABLE till RENAME spare TO total; ALTER TABLE till RENAME x TO spare",
		}[i%5])
		pgtest.Exec(t, pair.Replica, "SELECT count(*) FROM sales")
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	others.Wait()
	pair.Compare(t, "SELECT * FROM sales, till")
}

// DDL that changes no published row is not in the stream, which goes past it before it is noticed.
func TestOlderSnapshotIsFromBeforeDDLThatWasNoticedLate(t *testing.T) {
	pair := harness.NewPair(t, tillSchema)
	safe, blocker := listen(t, pair), pgtest.Connect(t, pair.SourceURL)
	pgtest.Exec(t, blocker, "BEGIN; INSERT INTO scratch VALUES (1)")
	pair.Compare(t, "TABLE till")
	pair.Write(t, "CREATE TABLE x (LIKE sales INCLUDING ALL); INSERT INTO x TABLE sales; ALTER TABLE sales RENAME TO old; ALTER TABLE x RENAME TO sales")
	pair.Write(t, sale)
	for ctx := harness.Patience(t); ctx.Err() == nil && pgtest.Value[int](t, safe.Conn, "SELECT total FROM till") < 2; {
		time.Sleep(time.Millisecond)
	}
	pair.Compare(t, "TABLE till")
	safe.expect(t, "SELECT sum(amount) * 10 + (SELECT total FROM till) FROM sales", 11, "is being copied")
	pgtest.Exec(t, blocker, "COMMIT")
	pair.Compare(t, "TABLE sales")
}

func TestDamagedTableHealsItself(t *testing.T) {
	pair := harness.NewPair(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT i * i FROM generate_series(1, 1000) i")
	for name, damage := range map[string]func([]byte) []byte{
		"found at the start": func(data []byte) []byte { return data[:len(data)/2] },
		"found by a query":   func(data []byte) []byte { return append([]byte{^data[0]}, data[1:]...) },
	} {
		harness.Check(t, pair.Process.Kill())
		files, err := filepath.Glob(filepath.Join(pair.Dir, "*", "containers", "*.col"))
		harness.Check(t, err)
		for _, file := range files {
			data, err := os.ReadFile(file)
			harness.Check(t, err)
			harness.Check(t, os.WriteFile(file, damage(data), 0o600))
		}
		pair.Start(t)
		for ctx := harness.Patience(t); ; time.Sleep(10 * time.Millisecond) {
			if _, err := pair.Replica.Exec(ctx, "TABLE t"); err == nil {
				break
			} else if !strings.Contains(err.Error(), "XX001") {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if pair.CompareTables(t); !strings.Contains(pair.Process.Output(), "is damaged") {
			t.Errorf("%s: the log does not name the damage", name)
		}
	}
}

// The table that a migration puts in place was there before, and not readable.
func TestSwappingInOrAttachingAPreparedTableIsNoOutage(t *testing.T) {
	const (
		fill = "; INSERT INTO spare VALUES (11, 1)"
		swap = "ALTER TABLE sales RENAME TO old; ALTER TABLE spare RENAME TO sales"
		join = "ALTER TABLE sales ATTACH PARTITION spare DEFAULT"
	)
	pair := harness.NewPair(t, "CREATE TABLE scratch (n int)")
	for name, steps := range map[string][2]string{
		"swapped in with its key":  {"CREATE TABLE spare (LIKE sales)" + fill, "ALTER TABLE spare ADD PRIMARY KEY (id); " + swap},
		"attached with its key":    {"CREATE TABLE spare (LIKE sales)" + fill, join},
		"swapped in during a copy": {"CREATE TABLE spare (LIKE sales INCLUDING ALL)" + fill, swap},
		"attached during a copy":   {"CREATE TABLE spare (LIKE sales INCLUDING ALL)" + fill, join},
	} {
		t.Run(name, func(t *testing.T) {
			pair.Write(t, `DROP TABLE IF EXISTS sales, old; CREATE TABLE sales (id int PRIMARY KEY, amount int) PARTITION BY RANGE (id);
				CREATE TABLE low PARTITION OF sales FOR VALUES FROM (0) TO (10)`)
			pair.Compare(t, "TABLE sales")
			safe, blocker := listen(t, pair), pgtest.Connect(t, pair.SourceURL)
			pgtest.Exec(t, blocker, "BEGIN; INSERT INTO scratch VALUES (1)")
			pair.Write(t, steps[0])
			pair.Compare(t, "TABLE low")
			pair.Write(t, "INSERT INTO sales VALUES (1, 5)")
			pair.Compare(t, "TABLE low")
			pair.Compare(t, "TABLE low") // this look at the catalog vouches for the row
			pair.Write(t, steps[1])
			pair.Compare(t, "TABLE low")
			safe.expect(t, "SELECT sum(amount) FROM sales", 5, "all tables are read as they were")
			pgtest.Exec(t, safe.Conn, "BEGIN")
			safe.expect(t, "SELECT sum(amount) FROM low", 5, "all tables are read as they were")
			safe.expect(t, "SELECT sum(amount) FROM sales", 5, "")
			pgtest.Exec(t, blocker, "COMMIT")
			pair.Compare(t, "TABLE sales")
		})
	}
}
