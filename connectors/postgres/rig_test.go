package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"pilaster/capture"
	"pilaster/capture/capturetest"
	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// rig is a source database, followed into a model sink.
type rig struct {
	t             *testing.T
	url           string // as which the replica logs in
	conn          *pgx.Conn
	attachment    Attachment
	options       Options
	bulk          bulkLimits
	watchInterval time.Duration
	unmended      bool // the server is taken for a release from before May 2025
	sink          *capturetest.Sink
	log           logBuffer

	source   *Source
	follower *capture.Follower
	stop     func()
	doubts   atomic.Int64
}

// counting counts the looks at the catalog for which the stream waits.
type counting struct {
	*Source
	doubts *atomic.Int64
}

func (c counting) Inspect(ctx context.Context, delivered []capture.TransactionID) (capture.Schema, error) {
	c.doubts.Add(int64(len(delivered)))
	return c.Source.Inspect(ctx, delivered)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience bounds a wait, so that a hang fails with the replica's log. It is no measure of speed.
func patience(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func newRig(t *testing.T, setup string) *rig { return rigOn(t, pgtest.Shared(t), setup) }

func rigOn(t *testing.T, server *pgtest.Server, setup string) *rig {
	r := &rig{t: t, url: server.NewDatabase(t), sink: capturetest.NewSink(), bulk: defaultBulkLimits, stop: func() {}}
	r.options.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	r.options.SpoolDir = filepath.Join(t.TempDir(), "spool")
	r.conn = pgtest.Connect(t, r.url)
	r.exec(setup)
	t.Cleanup(func() {
		if r.stop(); t.Failed() {
			t.Logf("the replica logged:\n%s", &r.log)
		}
	})
	return r
}

// follow returns a rig whose first copy is done.
func follow(t *testing.T, setup string) *rig {
	r := newRig(t, setup)
	r.start()
	r.await()
	return r
}

// exec runs each statement as a transaction. {name} stands for the name of the slot and publication.
func (r *rig) exec(statements ...string) {
	r.t.Helper()
	for _, sql := range statements {
		pgtest.Exec(r.t, r.conn, strings.ReplaceAll(sql, "{name}", r.attachment.Name))
	}
}

func (r *rig) is(condition string) bool {
	r.t.Helper()
	return pgtest.Value[bool](r.t, r.conn, "SELECT "+strings.ReplaceAll(condition, "{name}", r.attachment.Name))
}

// asRole makes the replica log in as a new role with the given attributes, and returns its name.
func (r *rig) asRole(attributes string) string {
	parsed, err := url.Parse(r.url)
	must(r.t, err)
	role := "role_" + parsed.Path[1:]
	r.exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'secret' %s", role, attributes))
	parsed.User = url.UserPassword(role, "secret")
	r.url = parsed.String()
	return role
}

func (r *rig) open() *Source {
	r.t.Helper()
	server, err := Probe(patience(r.t), r.url)
	must(r.t, err)
	if r.attachment.Name == "" {
		r.attachment = server.NewAttachment()
	}
	source, err := server.Open(r.attachment, r.options)
	must(r.t, err)
	source.bulk, source.unmended = r.bulk, source.unmended || r.unmended
	if r.watchInterval != 0 {
		source.watchdog.interval = r.watchInterval
		source.watchdog.ticker.Reset(r.watchInterval)
	}
	return source
}

func (r *rig) check() *capture.Report {
	r.t.Helper()
	source := r.open()
	defer source.Close()
	report, err := source.Check(patience(r.t))
	must(r.t, err)
	return report
}

func (r *rig) start() {
	r.t.Helper()
	source := r.open()
	follower := capture.NewFollower(counting{source, &r.doubts}, r.sink, 2, r.options.Logger)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := follower.Run(ctx); err != nil {
			r.t.Errorf("the follower failed: %v", err)
		}
	})
	r.source, r.follower = source, follower
	r.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		source.Close()
	})
}

// pause stops the replica, and waits until the source has noticed.
func (r *rig) pause() {
	r.t.Helper()
	r.stop()
	r.eventually("the slot is free", func() bool {
		return r.is("NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND active)")
	})
}

func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	for ctx := patience(r.t); !done(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil || r.t.Failed() {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.eventually("the log says "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

// await returns when the replica is ready, and has all that the source has committed.
func (r *rig) await() {
	r.t.Helper()
	r.eventually("the replica is ready", func() bool { return r.follower.Ready() == nil })
	must(r.t, r.follower.Await(patience(r.t)))
	for table := range r.sink.Catalog().All() {
		must(r.t, r.follower.AwaitTable(patience(r.t), table.ID))
	}
}

func (r *rig) table(name string) *catalog.Table {
	r.t.Helper()
	table := r.sink.Catalog().Lookup("public", name)
	if table == nil {
		r.t.Fatalf("the replica has no table %s", name)
	}
	return table
}

// equal checks, after a strong read, that the tables have the source's rows.
func (r *rig) equal(tables ...string) {
	r.t.Helper()
	r.await()
	for _, name := range tables {
		if table := r.table(name); table.State != catalog.Streaming {
			r.t.Fatalf("table %s is %s: %s", name, table.State, table.Reason)
		}
		columns := "*"
		if table := r.table(name); len(table.Omitted) > 0 && !r.source.reading.SendsGenerated {
			columns = pgtest.Value[string](r.t, r.conn, `SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
				WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`, uint32(table.ID))
		}
		results, err := r.conn.PgConn().Exec(patience(r.t), "SELECT "+columns+" FROM ONLY "+pgx.Identifier{"public", name}.Sanitize()).ReadAll()
		must(r.t, err)
		var want [][]string
		for _, values := range results[0].Rows {
			row := make([]string, len(values))
			for i, value := range values {
				if row[i] = string(value); value == nil {
					row[i] = capturetest.Null
				}
			}
			want = append(want, row)
		}
		slices.SortFunc(want, slices.Compare)
		if got := r.sink.Rows("public." + name); !slices.EqualFunc(got, want, slices.Equal) {
			r.t.Fatalf("table %s has %d rows, and the source %d:\n got %.2000s\nwant %.2000s",
				name, len(got), len(want), fmt.Sprintf("%.80q", got), fmt.Sprintf("%.80q", want))
		}
	}
}

// idle checks, after a strong read, that a table is in the state for the reason.
func (r *rig) idle(name string, state catalog.State, reason string) {
	r.t.Helper()
	r.await()
	if table := r.table(name); table.State != state || !strings.Contains(table.Reason, reason) {
		r.t.Errorf("table %s is %s (%s), want %s (%s)", name, table.State, table.Reason, state, reason)
	}
}

func (r *rig) recopy(name string) error {
	return r.follower.Recopy(patience(r.t), func(c *catalog.Catalog) (*catalog.Table, error) { return c.Lookup("public", name), nil })
}

// copiedOnce checks that the replica has never started over.
func (r *rig) copiedOnce() {
	r.t.Helper()
	if n := r.copies(); n != 1 {
		r.t.Errorf("the tables were copied %d times", n)
	}
}

func (r *rig) copies() int { return strings.Count(r.log.String(), "copy finished") }

// copiedAgain checks that a table has the source's rows, after it was copied again for the reason.
func (r *rig) copiedAgain(name, reason string) {
	r.t.Helper()
	if r.equal(name); !regexp.MustCompile(`will be copied again.* table=public.` + name + ` .*` + reason).MatchString(r.log.String()) {
		r.t.Errorf("table %s was not copied again because of %q", name, reason)
	}
}

func (r *rig) confirmed() pglogrepl.LSN {
	r.t.Helper()
	return pgtest.Value[pglogrepl.LSN](r.t, r.conn, "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1", r.attachment.Name)
}

// gate holds up the sink's copying or its applying, for as long as it is shut.
type gate struct {
	mu      sync.Mutex
	opened  chan struct{}
	reached chan struct{}
}

func (r *rig) gate(copying bool) *gate {
	g := &gate{reached: make(chan struct{}, 1)}
	r.sink.Gate = func(ctx context.Context, inCopy bool) {
		g.mu.Lock()
		opened := g.opened
		g.mu.Unlock()
		if opened == nil || inCopy != copying {
			return
		}
		select {
		case g.reached <- struct{}{}:
		default:
		}
		select {
		case <-opened:
		case <-ctx.Done():
		case <-r.t.Context().Done():
		}
	}
	return g
}

func (g *gate) shut() (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	opened := make(chan struct{})
	g.opened = opened
	return func() { close(opened) }
}

func (g *gate) isReached() bool { return len(g.reached) > 0 }

// keepWriting repeats a transaction on a connection of its own, until stop is called.
func (r *rig) keepWriting(sql string) (stop func()) {
	conn, err := pgx.ConnectConfig(patience(r.t), r.conn.Config())
	must(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		defer conn.Close(context.Background())
		for ctx.Err() == nil {
			if _, err := conn.Exec(context.Background(), sql); err != nil {
				r.t.Errorf("a write to the source failed: %v", err)
				return
			}
			time.Sleep(time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		writing.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}
