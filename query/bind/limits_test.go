package bind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind"
	"pilaster/query/parse"
	"pilaster/query/plan"
)

const (
	english types.Collation = "libc:en_US.UTF-8"
	german  types.Collation = "icu:de"
)

func testEnv() *bind.Env {
	text := func(name string, collation types.Collation) catalog.Column {
		return catalog.Column{Name: name, Type: types.Type{OID: types.TextOID, Mod: -1, Collation: collation}}
	}
	a := catalog.Column{Name: "a", Type: types.Int4}
	foreign := catalog.Column{Name: "mail", Type: types.Type{OID: 20000, Mod: -1, Opaque: &types.Definition{Name: "ltree", Category: 'S'}}}
	tables := []*catalog.Table{
		{Name: "t", Columns: []catalog.Column{a, {Name: "b", Type: types.Int4}, text("c", english), {Name: "d", Type: types.Numeric}}, PrimaryKey: []int{0}},
		{Name: "u", Columns: []catalog.Column{a, text("e", english), {Name: "b", Type: types.Int8}}},
		{Name: "words", Columns: []catalog.Column{text("en", english), text("de", german), text("plain", ""), foreign}},
		{Name: "partial", Columns: []catalog.Column{a}, Omitted: []string{"b"}},
		{Name: "stopped", Columns: []catalog.Column{a}, State: catalog.Stopped, Reason: "its columns changed", Remedy: "Copy it again."},
		{Name: "parent", Columns: []catalog.Column{a}, Children: []catalog.TableID{5}},
	}
	for i, table := range tables {
		if table.ID, table.Schema = catalog.TableID(i+1), "public"; table.State == "" {
			table.State = catalog.Streaming
		}
	}
	cat := new(catalog.Catalog).Apply(catalog.Edit{Database: &catalog.Database{Name: "db", Collation: english}, Put: tables})
	return &bind.Env{Catalog: cat, SearchPath: []string{"public"}, Format: types.DefaultFormat}
}

func bindText(sql string) (*bind.Statement, error) {
	parsed, err := parse.Statements(sql)
	if err != nil || len(parsed) == 0 {
		return nil, err
	}
	return bind.Select(parsed[0], testEnv())
}

func list(n int, separator string, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

func TestRefusalsOfAReplica(t *testing.T) {
	for sql, want := range map[string]string{
		"select * from stopped":                                                               "55000 table public.stopped is no longer replicated: its columns changed",
		"select * from parent":                                                                "55000 table public.stopped is no longer replicated",
		"select * from partial":                                                               `0A000 Pilaster does not support column "b"`,
		"select (select b from partial) from t":                                               "0A000",
		"select * from partial join u using (a)":                                              "0A000",
		"select a from partial natural join t":                                                "0A000",
		"select mail = 'a' from words":                                                        "0A000",
		"select lower(mail) from words":                                                       "0A000",
		"select de < plain from words":                                                        "42P22",
		"select de || plain from words order by 1":                                            "42P21",
		`select 'a' collate "C" < 'b' collate "en_US"`:                                        "42P21",
		"select * from t for update":                                                          "25006",
		"select * into copy from t":                                                           "25006",
		"with w as (delete from t returning a) table w":                                       "25006",
		"select " + strings.Repeat("1, ", 1664) + "1":                                         "54011",
		"select concat(" + strings.Repeat("1, ", 100) + "1)":                                  "54023",
		"select from t group by " + strings.Repeat("cube (a, b, c, d), ", 3) + "rollup (a)":   "54001",
		"select from " + list(1001, ", ", func(i int) string { return fmt.Sprint("t t", i) }): "54001",
	} {
		_, err := bindText(sql)
		if err == nil {
			t.Errorf("%.80s: no error", sql)
		} else if got := fmt.Sprint(sqlerr.From(err).Code, " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("%.80s: got %s, want %s", sql, got, want)
		}
	}
}

func TestCollationsAreDerived(t *testing.T) {
	bound, err := bindText(`select 'a', en || 'a', en || de, coalesce(en, plain), de collate "C" || de, 1::text, lower(de)::varchar,
		(select de), current_user::text, (de || plain) collate "default" from words`)
	check(t, err)
	want := []types.Collation{english, english, german, "", "", english, german, german, "", english}
	for i, column := range bound.Query.Result {
		if column.Type.Collation != want[i] {
			t.Errorf("column %d has collation %q, want %q", i+1, column.Type.Collation, want[i])
		}
	}
}

func size(e plan.Expr) int {
	n := 1
	for _, operand := range plan.Operands(e) {
		n += size(operand)
	}
	return n
}

// Each of these uses its operand twice, so copying it would double the tree at each level.
func TestNestingGrowsPlansLinearly(t *testing.T) {
	const depth = 60
	for _, form := range []string{
		"nullif(%s, 1)", "greatest(%s, b)", "(%s between 1 and 2)::int", "(1 between symmetric %s and 2)::int",
		"case %s when 1 then 2 when 2 then 3 end", "(%s in (a, b))::int", "((%s, 1) < (a, b))::int",
	} {
		e := "a"
		for range depth {
			e = fmt.Sprintf(form, e)
		}
		bound, err := bindText("select " + e + " from t")
		check(t, err)
		if n := size(bound.Query.Root.(*plan.Project).Items[0].Expr); n > 30*depth {
			t.Errorf("%s nested %d deep has %d nodes", form, depth, n)
		}
	}
}

func TestLongListIsOneTest(t *testing.T) {
	bound, err := bindText("select from t where a in (" + list(50_000, ",", func(i int) string { return fmt.Sprint(i) }) + ")")
	check(t, err)
	if in, ok := bound.Query.Root.(*plan.Filter).Conditions[0].(*plan.In); !ok || len(in.List) != 50_000 {
		t.Error("the list is not one In")
	}
}

func FuzzSelect(f *testing.F) {
	for _, sql := range slices.Concat(statements(f, "accepted.sql"), statements(f, "rejected.sql"), statements(f, "unsupported.sql")) {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := bindText(sql); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
			t.Fatal(err)
		}
	})
}
