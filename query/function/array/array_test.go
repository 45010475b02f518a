package array_test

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
	"pilaster/tests/answer"
	"pilaster/tests/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The end-to-end tests run these files in text, with default settings.
func readFile(t *testing.T, name string) string {
	content, err := os.ReadFile("../../../tests/testdata/arrays/" + name + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func statements(t *testing.T, names ...string) (all []string) {
	for _, name := range names {
		all = append(all, strings.Split(strings.TrimSuffix(readFile(t, name), ";\n"), ";\n")...)
	}
	return all
}

type pair struct{ postgres, pilaster *pgx.Conn }

func newPair(t *testing.T) pair {
	both := twin.New(t, readFile(t, "schema")+readFile(t, "data")+readFile(t, "changes"))
	return pair{pgtest.Connect(t, both.PostgresURL), pgtest.Connect(t, both.PilasterURL)}
}

func (p pair) compare(t *testing.T, sql string) {
	t.Helper()
	want, err := answer.Fetch(t.Context(), p.postgres, sql)
	got, otherErr := answer.Fetch(t.Context(), p.pilaster, sql)
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(sql, err)
	}
	if err := answer.Compare(sql, want, got); err != nil {
		t.Errorf("%s\n%v", sql, err)
	}
}

// compareBinary runs a statement with binary results, and perhaps one parameter.
func (p pair) compareBinary(t *testing.T, sql string, format int16, args ...[]byte) {
	t.Helper()
	run := func(conn *pgx.Conn) (rows []string) {
		result := conn.PgConn().ExecParams(t.Context(), sql, args, nil, []int16{format}, []int16{pgx.BinaryFormatCode}).Read()
		if failure, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
			return []string{failure.Code}
		}
		for _, row := range result.Rows {
			rows = append(rows, fmt.Sprintf("%x", row))
		}
		slices.Sort(rows)
		for i := 0; i < len(result.FieldDescriptions) && len(result.Rows) > 0; i++ {
			rows[0] = fmt.Sprint(result.FieldDescriptions[i].TypeModifier, " ", rows[0])
		}
		return append(rows, fmt.Sprint(result.Err))
	}
	if want, got := run(p.postgres), run(p.pilaster); !slices.Equal(want, got) {
		t.Errorf("%s %.80q\nwant %.600s\n got %.600s", sql, args, strings.Join(want, "\n"), strings.Join(got, "\n"))
	}
}

func TestSessionSettingsReachElements(t *testing.T) {
	p := newPair(t)
	p.compare(t, "SET TimeZone = 'Asia/Kolkata'")
	p.compare(t, "SET extra_float_digits = 0")
	for _, sql := range append(statements(t, "syntax", "functions", "rows", "text_only", "errors"), "TABLE lists") {
		p.compare(t, sql)
	}
}

func TestBinaryResults(t *testing.T) {
	p := newPair(t)
	for _, sql := range append(statements(t, "syntax", "functions", "rows"), "TABLE lists") {
		p.compareBinary(t, sql, 0)
	}
}

func TestBinaryParameters(t *testing.T) {
	p := newPair(t)
	for _, table := range []string{"lists", "people", "entries"} {
		result := p.postgres.PgConn().ExecParams(t.Context(), "TABLE "+table, nil, nil, nil, []int16{pgx.BinaryFormatCode}).Read()
		for i, column := range result.FieldDescriptions {
			sql := fmt.Sprintf("SELECT coalesce($1, %s), $1::text FROM %s", column.Name, table)
			for _, row := range result.Rows {
				if row[i] != nil {
					p.compareBinary(t, sql, pgx.BinaryFormatCode, row[i])
				}
			}
		}
	}
	whole := pgtest.Value[[]byte](t, p.postgres, "select array_send('{{a,NULL},{bc,d}}'::text[])")
	for i := range whole {
		p.compareBinary(t, "SELECT $1::text[]", pgx.BinaryFormatCode, whole[:i])
		for _, c := range []byte{0, 1, 7, 0xff} {
			if damaged := slices.Clone(whole); i/4 != 2 { // the element's OID, which Postgres looks up
				damaged[i] = c
				p.compareBinary(t, "SELECT $1::text[]", pgx.BinaryFormatCode, damaged)
			}
		}
	}
}

func TestParameterListsReachScans(t *testing.T) {
	p := newPair(t)
	many := pgtest.Value[string](t, p.postgres, "select array(select generate_series(2, 200000, 2))::text")
	for _, list := range []string{many, "{}", "{1,NULL}"} {
		for _, condition := range []string{"id = ANY ($1)", "id <> ALL ($1)", "n = ANY ($1::int8[])", "word = ANY ($1)", "ints && $1", "ints <@ $1"} {
			p.compareBinary(t, "SELECT id FROM lists WHERE "+condition, pgx.TextFormatCode, []byte(list))
		}
	}
	plan, err := answer.Fetch(t.Context(), p.pilaster, "EXPLAIN SELECT id FROM lists WHERE id = ANY ('{1,2}'::int8[])")
	if err != nil || !strings.Contains(fmt.Sprint(plan.Rows), "(id IN (1, 2))") {
		t.Errorf("the scan does not test the list: %v %v", plan, err)
	}
}

func TestRandomLiterals(t *testing.T) {
	p := newPair(t)
	random := rand.New(rand.NewPCG(1, 2))
	for name, seeds := range map[string][]string{
		"text[]":     {`{a, "b\"c" ,NULL}`, `[0:1][2]={{a,b},{"",d\ }}`, `{{},{}}`},
		"place":      {`(a b,99,,"{""x y"",z}")`, `("a""\,",99,,)`},
		"oid[]":      {`{1,022,0x3}`},
		"int2vector": {` -1  22`},
	} {
		for range 600 {
			text := []byte(seeds[random.IntN(len(seeds))])
			for range 1 + random.IntN(2) {
				at := random.IntN(len(text))
				const alphabet = `{}[]():=,"\ 12a`
				text = slices.Replace(text, at, at+random.IntN(2), []byte{alphabet[random.IntN(len(alphabet))]}[:random.IntN(2)]...)
			}
			p.compareBinary(t, fmt.Sprintf("SELECT $1::%s, $1::text", name), pgx.TextFormatCode, text)
		}
	}
}
