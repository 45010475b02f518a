package endpoint

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pilaster/tests/conversation"
)

func TestConversationsMatchPostgres(t *testing.T) {
	t.Parallel()
	conversation.Compare(t, "testdata/conversations.txt", twins(t, ownServer(t, "max_prepared_transactions=2")))
}

// Statements are drawn from a group that is drawn first. # stands for a small number, and {a,b} for one of its words.
var statements = [][]string{
	{
		"select count(*), sum(a), max(b) from t", "select b from t where a = #", "select id from tenants order by id", "select counted()",
		"select count(*) from log", "copy (select a from t order by a) to stdout", "select 'é', nope from t", "select 10 / (a - a) from t",
	},
	{
		"insert into t values (#, 'v#')", "insert into t values (#, 'v#') on conflict (a) do update set b = excluded.b returning b",
		"update t set b = current_setting('my.x', true) where a = # returning b", "delete from t where a = # and a > 3", "select noted('n#')",
		"insert into child values (#, #) on conflict do nothing", "delete from child", "select a from t where a = # for update", "select nextval('numbers')",
		"insert into log (note) values ('x') returning current_user, current_setting('timezone'), current_setting('my.x', true), current_setting('transaction_isolation')",
	},
	{
		"begin", "begin", "commit", "commit", "commit", "rollback", "rollback",
		"{commit,rollback} and chain", "savepoint s{1,2}", "rollback to s{1,2}", "release s{1,2}",
	},
	{
		"set {,local} my.x = 'v#'", "set {,local} timezone = '{UTC,Asia/Tokyo,Europe/Oslo}'", "set {,local} role {clerk,none,none}", "reset {my.x,timezone,work_mem,role,all}",
		"select set_config('app.tenant', '{north,south}', {true,false})", "select enter('{app.tenant,my.x}', '{north,south}')", "set {,local} work_mem = '{5,6}MB'",
		"show {timezone,work_mem,transaction_isolation}", "select current_user, current_setting('my.x', true), '2020-01-01 00:00Z'::timestamptz",
	},
	{
		"prepare p{1,2} as select count(*) from t", "prepare p{1,2} as delete from child", "execute p{1,2}", "execute p{1,2}", "deallocate {p1,p2,all}",
		"create temp table if not exists log (id int, note text)", "drop table if exists pg_temp.log", "select count(*) from pg_trigger where false",
		"{listen,unlisten,notify} news", "discard all", "select now() is null",
	},
}

var blank = regexp.MustCompile(`#|\{[^}]*\}`)

type drawer struct{ *rand.Rand }

func pick[T any](d drawer, from []T) T { return from[d.IntN(len(from))] }

func (d drawer) statement() string {
	return blank.ReplaceAllStringFunc(pick(d, pick(d, statements)), func(blank string) string {
		if blank == "#" {
			return strconv.Itoa(1 + d.IntN(8))
		}
		return pick(d, strings.Split(blank[1:len(blank)-1], ","))
	})
}

func (d drawer) several(most int, draw func() string, separator string) string {
	parts := make([]string, 1+d.IntN(most))
	for i := range parts {
		parts[i] = draw()
	}
	return strings.Join(parts, separator)
}

// steps draws some messages of the extended protocol.
func (d drawer) steps() string {
	name := pick(d, []string{"n1", "n2", "n3"})
	switch d.IntN(8) {
	case 0:
		return fmt.Sprintf("C S %s | P %[1]s - %s", name, d.statement())
	case 1, 2:
		return fmt.Sprintf("B - %s - - | E - 0", name)
	default:
		return fmt.Sprintf("P - - %s | B - - - - | D P - | E - 0", d.statement())
	}
}

func (d drawer) line() string {
	// The replica lets a level be chosen after some statements that would forbid it in Postgres, so this comes first.
	if d.IntN(25) == 0 {
		return "rollback | begin isolation level " + pick(d, []string{"read committed", "repeatable read", "serializable"})
	}
	switch d.IntN(6) {
	case 0:
		return d.several(4, d.statement, "; ")
	case 1:
		return d.steps() + " | S"
	case 2:
		return d.several(4, d.steps, " | ") + " | S"
	default:
		return d.statement()
	}
}

func TestDrawnSessionsMatchPostgres(t *testing.T) {
	t.Parallel()
	open := twins(t, sharedServer(t))
	for i := range *sessions {
		agreed := t.Run(strconv.Itoa(i), func(t *testing.T) {
			d := drawer{rand.New(rand.NewPCG(*seed, uint64(i)))}
			postgres, endpoint := open(t)
			endpoint.Exchange(t, "set pilaster.read = "+pick(d, []string{"safe", "strong"}))
			var lines []string
			for range 60 {
				lines = append(lines, d.line())
			}
			for n, line := range append(lines, "rollback") {
				if want, got := postgres.Exchange(t, line), endpoint.Exchange(t, line); !slices.Equal(want, got) {
					t.Fatalf("%s\n%s\n got %s\nwant %s", strings.Join(lines[:n], "\n"), line, got, want)
				}
			}
		})
		if !agreed {
			break // the two databases may differ now
		}
	}
}
