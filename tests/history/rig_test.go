package history

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// rig is a pair, with the steps that these tests share.
type rig struct {
	*harness.Pair
	t *testing.T
}

func newRig(t *testing.T, setup string, flags ...string) rig {
	t.Parallel()
	return rig{harness.NewPair(t, setup, flags...), t}
}

// now returns the source's time.
func (r rig) now() string {
	return pgtest.Value[string](r.t, r.Source, "SELECT clock_timestamp()::text")
}

func (r rig) run(statements ...string) {
	r.t.Helper()
	for _, sql := range statements {
		pgtest.Exec(r.t, r.Replica, sql)
	}
}

func (r rig) at(moment string) { r.run("SET pilaster.as_of = '" + moment + "'") }

func (r rig) fetch(conn *pgx.Conn, sql string) *answer.Answer {
	r.t.Helper()
	got, err := answer.Fetch(harness.Patience(r.t), conn, sql)
	harness.Check(r.t, err)
	return got
}

// gives checks that the replica gives an answer that Postgres once gave.
func (r rig) gives(sql string, want *answer.Answer) {
	r.t.Helper()
	if err := answer.Compare(sql, want, r.fetch(r.Replica, sql)); err != nil {
		r.t.Errorf("%s\n%v", sql, err)
	}
}

// fails checks a statement's SQLSTATE, and some of what it says.
func (r rig) fails(sql, code, text string) {
	r.t.Helper()
	got := r.fetch(r.Replica, sql).Error
	if got == nil || got.Code != code || !strings.Contains(got.Message+got.Detail+got.Hint, text) {
		r.t.Errorf("%s\ngave %+v, and should fail with %s and say %q", sql, got, code, text)
	}
}

func (r rig) await(what, condition string) {
	r.t.Helper()
	harness.Check(r.t, r.Process.Await(harness.Patience(r.t), what, func() bool { return pgtest.Value[bool](r.t, r.Replica, condition) }))
}

// sync returns once the replica has every change, and can read every table.
func (r rig) sync() {
	r.t.Helper()
	r.await("all tables", "SELECT bool_and(state = 'streaming') IS NOT FALSE FROM pilaster.tables")
}

func (r rig) restart() {
	harness.Check(r.t, r.Process.Shutdown())
	r.Start(r.t)
}
