package scaleout

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/internal/process"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
)

func TestMain(m *testing.M) {
	// Most of these tests wait: for silence, for the grace period, or for SeaweedFS.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	harness.Main(m)
}

// rig is a source, and a store with a writer. Its Pair is the writer's.
type rig struct {
	*harness.Pair
	t     *testing.T
	store string
	flags []string
}

func newRig(t *testing.T, store, setup string, flags ...string) *rig {
	t.Helper()
	flags = append([]string{"--store", store, "--memory", "512MB"}, flags...)
	return &rig{harness.NewPair(t, setup, flags...), t, store, flags}
}

func directoryURL(t *testing.T) string { return "file://" + t.TempDir() + "/store" }

// launch starts another writer on an empty directory.
func (r *rig) launch(flags ...string) (*launch.Replica, string) {
	dir := r.t.TempDir()
	return harness.Launch(r.t, r.SourceURL, dir, slices.Concat(r.flags, flags)...), dir
}

// promote waits until that one is the writer.
func (r *rig) promote(process *launch.Replica, dir string) {
	r.t.Helper()
	r.Pair = attach(r.t, r.Pair, process, dir)
}

// attach returns a pair of the same source and another process, with strong reads.
func attach(t *testing.T, like *harness.Pair, process *launch.Replica, dir string) *harness.Pair {
	t.Helper()
	harness.Check(t, process.AwaitReady(harness.Patience(t)))
	p := &harness.Pair{SourceURL: like.SourceURL, Source: like.Source, Dir: dir, Process: process, Replica: pgtest.Connect(t, process.URL)}
	pgtest.Exec(t, p.Replica, "SET pilaster.read = 'strong'")
	return p
}

func (r *rig) launchReader(variables []string, flags ...string) (*launch.Replica, string) {
	r.t.Helper()
	dir := r.t.TempDir()
	process, err := launch.Serve(harness.Binary(r.t), r.store, launch.DatabaseOf(r.SourceURL), dir, variables, append([]string{"--memory", "512MB"}, flags...)...)
	harness.Check(r.t, err)
	r.t.Cleanup(func() {
		if err := process.Shutdown(); err != nil || r.t.Failed() {
			r.t.Errorf("a reader ended with %v, and printed:\n%s", err, process.Output())
		}
	})
	return process, dir
}

// reader starts one, and waits until it is ready.
func (r *rig) reader(variables []string, flags ...string) *harness.Pair {
	r.t.Helper()
	process, dir := r.launchReader(variables, flags...)
	return attach(r.t, r.Pair, process, dir)
}

// await waits until a condition holds by safe reads.
func await(t *testing.T, p *harness.Pair, condition string) {
	t.Helper()
	conn := pgtest.Connect(t, p.Process.URL)
	harness.Check(t, p.Process.Await(harness.Patience(t), condition, func() bool {
		time.Sleep(40 * time.Millisecond)
		return pgtest.Value[bool](t, conn, "SELECT "+condition)
	}))
}

func expectCode(t *testing.T, conn *pgx.Conn, code, sql string) {
	t.Helper()
	_, err := conn.Exec(harness.Patience(t), sql)
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code {
		t.Errorf("%s gave %v, want SQLSTATE %s", sql, err, code)
	}
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(harness.Patience(t), http.MethodGet, url, nil)
	harness.Check(t, err)
	request.SetBasicAuth("pilaster", launch.Password)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	return response.StatusCode, string(text)
}

func metric(t *testing.T, p *harness.Pair, name string) float64 {
	t.Helper()
	_, all := get(t, p.Process.HTTP+"/metrics")
	match := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`).FindStringSubmatch(all)
	if match == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	harness.Check(t, err)
	return value
}

const bank = `CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
	CREATE TABLE branches (id uuid PRIMARY KEY, number int NOT NULL UNIQUE, balance bigint NOT NULL);
	CREATE TABLE ledger (amount bigint NOT NULL, note text);
	ALTER TABLE ledger REPLICA IDENTITY FULL;
	INSERT INTO accounts SELECT i, 0 FROM generate_series(0, 19999) i;
	INSERT INTO branches SELECT gen_random_uuid(), i, 0 FROM generate_series(0, 3) i;
	INSERT INTO ledger VALUES (0)`

// repeat runs a step on a connection of its own until stop, which fails the test if a step did, or none ran.
func repeat(t *testing.T, url string, pause time.Duration, step func(context.Context, *pgx.Conn) error) (stop func()) {
	conn, ctx := pgtest.Connect(t, url), context.WithoutCancel(t.Context())
	var stopped atomic.Bool
	ended := make(chan error)
	go func() {
		err := step(ctx, conn)
		for ; err == nil && !stopped.Load(); err = step(ctx, conn) {
			time.Sleep(pause)
		}
		ended <- err
	}()
	stop = sync.OnceFunc(func() {
		stopped.Store(true)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

const transferScript = `\set amount random(1, 1000)
\set account random(0, 19999)
\set branch random(0, 3)
BEGIN;
UPDATE accounts SET balance = balance + :amount WHERE id = :account;
UPDATE branches SET balance = balance - :amount WHERE number = :branch;
INSERT INTO ledger SELECT :amount, string_agg(md5(random()::text), '') FROM generate_series(1, :bytes / 32);
COMMIT;`

// transfer has pgbench move money from branches to accounts, with notes of the given length that do not compress.
func (r *rig) transfer(perSecond, noteBytes int) (stop func()) {
	command := exec.Command(pgtest.Shared(r.t).Program("pgbench"), "--no-vacuum", "--time=3600", "--random-seed=1", "--file=-",
		fmt.Sprint("--rate=", perSecond), fmt.Sprint("--define=bytes=", noteBytes), r.SourceURL)
	command.Stdin = strings.NewReader(transferScript)
	load, err := process.Start(command, syscall.SIGKILL)
	harness.Check(r.t, err)
	r.t.Cleanup(func() { _ = load.Stop(syscall.SIGKILL) })
	return func() {
		select {
		case <-load.Done():
			r.t.Errorf("pgbench ended early: %v", load.Wait())
		default:
			_ = load.Stop(syscall.SIGKILL)
		}
		pgtest.Exec(r.t, r.Source, "BEGIN; LOCK accounts; COMMIT") // outwaits its last commit
	}
}

// audit checks that every read balances, and that none is older than the one before.
func audit(t *testing.T, p *harness.Pair, pause time.Duration) (stop func()) {
	var last int64
	return repeat(t, p.Process.URL, pause, func(ctx context.Context, conn *pgx.Conn) error {
		sums := make([]int64, 3)
		err := conn.QueryRow(ctx, `SELECT (SELECT sum(balance) FROM accounts), (SELECT -sum(balance) FROM branches), (SELECT sum(amount) FROM ledger)`).
			Scan(&sums[0], &sums[1], &sums[2])
		if err == nil && (slices.Min(sums) != slices.Max(sums) || sums[0] < last) {
			return fmt.Errorf("a read gave %v, after %d", sums, last)
		}
		last = sums[0]
		return err
	})
}

// expectNoCopy fails if a process has copied a table.
func expectNoCopy(t *testing.T, process *launch.Replica) {
	t.Helper()
	if regexp.MustCompile(`(?i)cop(y|ied)`).MatchString(process.Output()) {
		t.Errorf("the writer has copied:\n%s", process.Output())
	}
}
