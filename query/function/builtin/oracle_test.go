package builtin

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// null stands for NULL among arguments and results, which are all in text form.
const null = "<null>"

var mood = types.Type{OID: 1 << 20, Mod: -1, Opaque: &types.Definition{Name: "mood", Category: 'E', Labels: []string{"sad", "ok", "happy"}}}

var collationNames = map[types.Collation]string{"icu:und": "unicode", "builtin:C.UTF-8": "pg_c_utf8"}

// oracle runs kernels, and has Postgres evaluate the same calls.
type oracle struct {
	conn    *pgx.Conn
	session *function.Session
}

func newOracle(t *testing.T) *oracle {
	zone, _ := types.LoadZone("America/New_York")
	o := &oracle{
		pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t)),
		&function.Session{Format: types.Format{Zone: zone, ExtraFloatDigits: 1, Now: types.TimestampOf(time.Now())}},
	}
	pgtest.Exec(t, o.conn, `
		set timezone = 'America/New_York';
		set jit = off;
		create type mood as enum ('sad', 'ok', 'happy');
		create function try(expression text) returns text language plpgsql as $$
		declare result text;
		begin
			execute format('select string_agg(case when x is null then %L else concat(x) end, chr(10)) from (select %s) s(x)', '`+null+`', expression) into result;
			return coalesce(result, '');
		exception when others then
			return 'error ' || sqlstate;
		end $$`)
	return o
}

// site is a function at given types, and how SQL calls it, with %s for each argument.
type site struct {
	fn     *function.Function
	args   []types.Type
	result types.Type
	syntax string
}

func typeName(t types.Type) string {
	if t.Mod < 0 && t.IsComputed() {
		return t.TypeName()
	}
	return t.String()
}

func (s site) sql(args []string) string {
	literals := make([]any, len(args))
	for i, arg := range args {
		literal := "null"
		if arg != null {
			literal = "'" + strings.ReplaceAll(arg, "'", "''") + "'"
		}
		if literal += "::" + typeName(s.args[i]); s.args[i].Collation != "" {
			literal += " collate " + collationNames[s.args[i].Collation]
		}
		literals[i] = "(" + literal + ")"
	}
	return fmt.Sprintf(s.syntax, literals...)
}

func failure(err error) string { return "error " + string(sqlerr.From(err).Code) }

func (o *oracle) print(t types.Type, v *vector.Vector) (texts []string) {
	for i := range v.Words {
		if v.IsNull(i) {
			texts = append(texts, null)
		} else {
			texts = append(texts, string(types.AppendText(nil, t, v.Value(i), &o.session.Format)))
		}
	}
	return texts
}

// run computes one batch, in which columns whose rows agree are marked Const if asked.
func (o *oracle) run(t *testing.T, s site, call *function.Call, rows [][]string, markConst bool) ([]string, error) {
	columns, first := make([]*vector.Vector, len(s.args)), make([]types.Value, len(s.args))
	for n, argType := range s.args {
		columns[n] = vector.New(argType.Class())
		columns[n].Const = markConst
		for _, row := range rows {
			value, err := types.Null, error(nil)
			if row[n] != null {
				value, err = types.ParseText(argType, []byte(row[n]), &o.session.Format)
			}
			if err != nil {
				t.Fatalf("%s: %v", s.sql(row), err)
			}
			columns[n].AppendValue(value)
			columns[n].Const = columns[n].Const && row[n] == rows[0][n]
		}
		first[n] = columns[n].Value(0)
	}
	out := vector.New(s.result.Class())
	if call.Rows = len(rows); s.fn.Set != nil {
		next, err := s.fn.Set(call, first)
		for before := -1; err == nil && before < out.Len(); {
			before, err = out.Len(), next(out, 3)
		}
		return []string{strings.Join(o.print(s.result, out), "\n")}, err
	}
	if err := s.fn.Scalar(call, columns, out); err != nil {
		return nil, err
	}
	if out.Len() != len(rows) || out.Class != s.result.Class() {
		t.Fatalf("%s gave %d rows of class %d for %d", s.sql(rows[0]), out.Len(), out.Class, len(rows))
	}
	for i, word := range out.Words {
		if out.Bounded && !out.IsNull(i) && (word < out.Min || word > out.Max) {
			t.Errorf("%s lies outside its bounds %d..%d", s.sql(rows[i]), out.Min, out.Max)
		}
	}
	return o.print(s.result, out), nil
}

func agree(t types.Type, got, want string) bool {
	x, errX := strconv.ParseFloat(got, 64)
	y, errY := strconv.ParseFloat(want, 64)
	return got == want || t.OID == types.Float8OID && errX == nil && errY == nil && x != y && math.Abs(x-y) <= 1e-13*min(math.Abs(x), math.Abs(y))
}

// compare tries each row alone, then all that succeed as one batch, and then batches in
// which just one argument varies, since kernels have paths of their own for each.
func (o *oracle) compare(t *testing.T, s site, rows [][]string) {
	t.Helper()
	expressions := make([]string, len(rows))
	for i, row := range rows {
		expressions[i] = s.sql(row)
	}
	answers := pgtest.Value[[]string](t, o.conn, `select array(select try(e) from unnest($1::text[]) e)`, expressions)
	newCall := func() *function.Call { return &function.Call{Session: o.session, Args: s.args, Result: s.result} }
	want, batches, differences := map[string]string{}, map[string][][]string{}, 0
	check := func(batch [][]string, markConst bool) {
		got, err := o.run(t, s, newCall(), batch, markConst)
		if err != nil {
			got = slices.Repeat([]string{failure(err)}, len(batch))
		}
		for i, row := range batch {
			if sql := s.sql(row); !agree(s.result, got[i], want[sql]) || err != nil && s.fn.Total {
				if differences++; differences <= 4 {
					t.Errorf("%s in a batch of %d = %.80q, want %.80q", sql, len(batch), got[i], want[sql])
				}
			}
		}
	}
	for i, row := range rows {
		want[expressions[i]] = answers[i]
		if check(rows[i:i+1], true); s.fn.Set != nil || strings.HasPrefix(answers[i], "error ") {
			continue
		}
		batches[""] = append(batches[""], row)
		for n := range row {
			key := fmt.Sprintf("%d %q %q", n, row[:n], row[n+1:])
			batches[key] = append(batches[key], row)
		}
	}
	for key, batch := range batches {
		if differences == 0 && len(batch) > 1 {
			check(batch, key != "")
		}
	}
}

// readLists returns the values under each heading of a file in testdata.
func readLists(t *testing.T, name string) map[string][]string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	lists := map[string][]string{}
	for _, section := range strings.Split(string(text), "\n[")[1:] {
		heading, body, _ := strings.Cut(section, "]\n")
		for line := range strings.SplitSeq(strings.TrimRight(body, "\n"), "\n") {
			lists[heading] = append(lists[heading], strings.Split(line, " ¦ ")...)
		}
	}
	return lists
}
