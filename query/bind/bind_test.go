package bind_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/pgtest"
	"pilaster/internal/sqlerr"
	"pilaster/query/function"
	"pilaster/tests/answer"
	"pilaster/tests/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// statements returns the lines of a file in testdata, less comments.
func statements(t testing.TB, name string) []string {
	return slices.DeleteFunc(strings.Split(readFile(t, "testdata/"+name), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "--")
	})
}

func connectBoth(t *testing.T) (postgres, pilaster *pgx.Conn) {
	both := twin.New(t, readFile(t, "testdata/schema.sql"))
	return pgtest.Connect(t, both.PostgresURL), pgtest.Connect(t, both.PilasterURL)
}

// description is what a server says of a statement that it prepares.
type description struct {
	shape  string // parameter types, and the columns' names, types, modifiers and origins
	params int
	err    pgconn.PgError
}

func describe(t *testing.T, conn *pgx.Conn, sql string) description {
	t.Helper()
	d, err := conn.PgConn().Prepare(t.Context(), "", sql, nil)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return description{err: pgconn.PgError{Code: refusal.Code, Message: refusal.Message, Position: refusal.Position}}
	}
	check(t, err)
	return description{shape: fmt.Sprint(d.ParamOIDs, d.Fields), params: len(d.ParamOIDs)}
}

func (d description) String() string {
	if d.err.Code == "" {
		return d.shape
	}
	return fmt.Sprintf("%s at %d: %s", d.err.Code, d.err.Position, d.err.Message)
}

func (d description) unsupported() bool {
	return d.err.Code == string(sqlerr.FeatureNotSupported) && strings.HasPrefix(d.err.Message, "Pilaster does not support ")
}

func TestAcceptedStatementsMatchPostgres(t *testing.T) {
	postgres, pilaster := connectBoth(t)
	for _, sql := range statements(t, "accepted.sql") {
		want, got := describe(t, postgres, sql), describe(t, pilaster, sql)
		if want != got || want.err.Code != "" {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
			continue
		}
		if want.params > 0 {
			continue
		}
		wantRows, err := answer.Fetch(t.Context(), postgres, sql)
		check(t, err)
		gotRows, err := answer.Fetch(t.Context(), pilaster, sql)
		check(t, err)
		if err := answer.Compare(sql, wantRows, gotRows); err != nil {
			t.Errorf("%s\n%v", sql, err)
		}
	}
}

func TestErrorsMatchPostgresInCodeTextAndPosition(t *testing.T) {
	postgres, pilaster := connectBoth(t)
	for _, sql := range statements(t, "rejected.sql") {
		if want, got := describe(t, postgres, sql), describe(t, pilaster, sql); want != got || want.err.Code == "" {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestWhatIsNotBuiltSaysSo(t *testing.T) {
	postgres, pilaster := connectBoth(t)
	for _, sql := range statements(t, "unsupported.sql") {
		if want, got := describe(t, postgres, sql), describe(t, pilaster, sql); want.err.Code != "" || !got.unsupported() {
			t.Errorf("%s\nPilaster: %s\nPostgres: %s", sql, got, want)
		}
	}
}

// computed are an operand of each computed type, from the table kinds, and the untyped ones.
var computed = strings.Fields("bo i2 i4 i8 f4 f8 nu n2 tx vc ch nm bs uu da ti ts tz iv en null $1")

// sweep compares the descriptions of many expressions. With gaps, Pilaster may lack what Postgres has.
func sweep(t *testing.T, gaps bool, expressions func(try func(format string, args ...any))) {
	postgres, pilaster := connectBoth(t)
	failures := 0
	expressions(func(format string, args ...any) {
		sql := "select " + fmt.Sprintf(format, args...) + " from kinds"
		want, got := describe(t, postgres, sql), describe(t, pilaster, sql)
		if want.shape != got.shape || want.err.Code != got.err.Code {
			if gaps && got.unsupported() && want.err.Code != string(sqlerr.UndefinedFunction) {
				return
			}
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
			if failures++; failures == 20 {
				t.FailNow()
			}
		}
	})
}

func TestEveryPairOfTypes(t *testing.T) {
	sweep(t, false, func(try func(string, ...any)) {
		for _, a := range computed {
			for _, b := range computed {
				for _, form := range []string{
					"%s = %s", "%s < %s", "%s * %s", "%s / %s", "%s %% %s", "%s || %s", "%s like %s", "%s is distinct from %s",
					"coalesce(%s, %s)", "case when bo then %s else %s end", "greatest(%s, %s)", "nullif(%s, %s)", "(select %s union select %s)",
				} {
					try(form, a, b)
				}
			}
		}
	})
}

func TestEveryCast(t *testing.T) {
	sweep(t, false, func(try func(string, ...any)) {
		for _, from := range computed {
			for to := range strings.FieldsSeq(`bool int2 int4 int8 float4 float8 numeric numeric(5,1) text varchar varchar(3) char char(4)
				name bytea uuid date time time(2) timestamp timestamp(0) timestamptz interval interval(3) mood`) {
				try("%s::%s", from, to)
			}
		}
	})
}

func TestOverloadsAreChosenAsPostgresChooses(t *testing.T) {
	var built []string
	for line := range strings.Lines(readFile(t, "resolve/builtins.tsv")) {
		if fields := strings.Split(line, "\t"); fields[0] == "function" && len(function.Overloads(fields[1])) > 0 {
			built = append(built, strings.Replace(fields[1], ".", `"."`, 1))
		}
	}
	operands := slices.Concat(computed, []string{"js", "ar", "ip"})
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	likely := strings.Fields("i4 i8 nu f8 tx vc ts da iv null null")
	sweep(t, true, func(try func(string, ...any)) {
		for _, name := range slices.Compact(built) {
			for range 6 {
				try(`"%s"(%s)`, name, pick(operands))
				try(`"%s"(%s, %s)`, name, pick(likely), pick(operands))
				try(`"%s"(%s, %s, %s)`, name, pick(likely), pick(likely), pick(likely))
			}
		}
		for _, a := range operands {
			for _, b := range operands {
				try("%s + %s", a, b)
				try("%s - %s", a, b)
				try("%s %s %s", a, pick(strings.Fields("^ & | # << >> ~ ~* @> -> = >=")), b)
			}
		}
	})
}

// To regenerate the table, run testdata/builtins.sql by psql -At.
func TestBuiltinsMatchPostgres(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	rows, _ := conn.Query(t.Context(), readFile(t, "resolve/testdata/builtins.sql"))
	want, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(t, err)
	if strings.Join(want, "\n")+"\n" != readFile(t, "../../internal/types/builtins.tsv")+readFile(t, "resolve/builtins.tsv") {
		t.Error("resolve/builtins.tsv is not what resolve/testdata/builtins.sql prints")
	}
}
