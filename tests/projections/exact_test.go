package projections

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

var (
	rounds = flag.Int("rounds", 40, "how many times the tests change the shop")
	seed   = flag.Uint64("seed", 1, "the seed of the changes")
	sales  = flag.Int("sales", 3000, "the shop's first number of sales")
)

func TestMain(m *testing.M) { harness.Main(m) }

const useAlways = "SET pilaster.projections = 'always'"

func create(t *testing.T, pair *harness.Pair, name, sql string) {
	t.Helper()
	pgtest.Exec(t, pair.Replica, "CALL pilaster.create_projection($1, $2)", name, sql)
}

func explain(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), "EXPLAIN "+sql, pgx.QueryExecModeSimpleProtocol)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	harness.Check(t, err)
	return strings.Join(lines, "\n")
}

// await waits until a condition holds for all projections.
func await(t *testing.T, pair *harness.Pair, condition string) {
	t.Helper()
	harness.Check(t, pair.Process.Await(harness.Patience(t), condition, func() bool {
		return pgtest.Value[bool](t, pair.Replica, "SELECT count(*) > 0 AND bool_and(("+condition+") IS TRUE) FROM pilaster.projections")
	}))
}

const caughtUp = "transactions_behind = 0"

func openShop(t *testing.T) *harness.Pair {
	t.Helper()
	pair := harness.NewPair(t, shop+fmt.Sprintf("CALL sell(%d)", *sales))
	zone := "SET TimeZone = 'Europe/Berlin'"
	pair.Write(t, zone+"; DO $$ BEGIN EXECUTE format($sql$ALTER DATABASE %I "+zone+"$sql$, current_database()); END $$")
	pgtest.Exec(t, pair.Replica, zone+"; "+useAlways)
	return pair
}

func TestEachProjectionAnswersItsQueries(t *testing.T) {
	pair := openShop(t)
	for _, p := range projections {
		create(t, pair, p.name, p.sql)
		for _, sql := range p.queries {
			harness.Says(t, sql+"\n"+explain(t, pair.Replica, sql), "Projection Scan on "+p.name)
			if want := pair.Compare(t, sql); want.Error != nil || len(want.Rows) == 0 {
				t.Errorf("%s\ngives no rows: %v", sql, want.Error)
			}
		}
		if uses := pgtest.Value[int](t, pair.Replica, "SELECT uses FROM pilaster.projections WHERE stored_bytes > 0"); uses < len(p.queries) {
			t.Errorf("%s was used %d times, want %d", p.name, uses, len(p.queries))
		}
		pgtest.Exec(t, pair.Replica, "CALL pilaster.drop_projection($1)", p.name)
	}
}

// TestAnswersStayExactAcrossChangesAndKills reads right after each write, so mostly with changes laid over the stored rows.
func TestAnswersStayExactAcrossChangesAndKills(t *testing.T) {
	pair, random := openShop(t), rand.New(rand.NewPCG(*seed, 1))
	for _, p := range projections {
		create(t, pair, p.name, p.sql)
	}
	for round := range *rounds {
		p := projections[round%len(projections)]
		pair.Write(t, transaction(random))
		switch random.IntN(12) {
		case 0:
			pair.Call(t, "mergeout")
		case 1:
			pair.Call(t, "moveout")
		}
		if round%16 == 9 {
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			harness.Check(t, pair.Process.Kill())
			expectCalm(t, pair)
			pair.Write(t, transaction(random))
			pair.Start(t)
			pgtest.Exec(t, pair.Replica, "SET TimeZone = 'Europe/Berlin'")
		}
		compareBothWays(t, pair, p.queries)
	}
	await(t, pair, caughtUp)
	for _, p := range projections {
		compareBothWays(t, pair, p.queries)
		harness.Says(t, explain(t, pair.Replica, p.queries[0]), "Projection Scan")
	}
	expectCalm(t, pair)
}

// expectCalm looks for the faults that answers do not show, since queries then read the tables.
func expectCalm(t *testing.T, pair *harness.Pair) {
	t.Helper()
	if output := pair.Process.Output(); strings.Contains(output, "again") || strings.Contains(output, "panicked") {
		t.Fatal("something panicked, or was built again")
	}
}

func compareBothWays(t *testing.T, pair *harness.Pair, queries []string) {
	t.Helper()
	for _, setting := range []string{useAlways, "SET pilaster.projections = off"} {
		pgtest.Exec(t, pair.Replica, setting)
		for _, sql := range queries {
			if pair.Compare(t, sql); t.Failed() {
				t.Fatalf("after %s:\n%s", setting, explain(t, pair.Replica, sql))
			}
		}
	}
	pgtest.Exec(t, pair.Replica, useAlways)
}

// TestEverySnapshotAgreesWithItsTables builds and reads the projections while changes stream in.
func TestEverySnapshotAgreesWithItsTables(t *testing.T) {
	pair := openShop(t)
	writing, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() {
		var err error
		for random := rand.New(rand.NewPCG(*seed, 2)); err == nil && writing.Err() == nil; time.Sleep(10 * time.Millisecond) {
			_, err = pair.Source.Exec(t.Context(), transaction(random))
		}
		stopped <- err
	}()
	defer func() {
		stop()
		harness.Check(t, <-stopped)
	}()
	for _, p := range projections {
		create(t, pair, p.name, p.sql)
	}
	for round := range *rounds {
		for _, sql := range projections[round%len(projections)].queries {
			pgtest.Exec(t, pair.Replica, "BEGIN; "+useAlways)
			got, err := answer.Fetch(t.Context(), pair.Replica, sql)
			harness.Check(t, err)
			pgtest.Exec(t, pair.Replica, "SET pilaster.projections = off")
			want, err := answer.Fetch(t.Context(), pair.Replica, sql)
			harness.Check(t, err)
			if err := answer.Compare(sql, want, got); err != nil || want.Error != nil {
				t.Fatalf("%s\n%v %v", sql, err, want.Error)
			}
			pgtest.Exec(t, pair.Replica, "COMMIT")
		}
	}
	if uses := pgtest.Value[int](t, pair.Replica, "SELECT sum(uses)::int FROM pilaster.projections"); uses < *rounds {
		t.Errorf("projections were used only %d times", uses)
	}
}
