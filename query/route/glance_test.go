package route

import (
	"testing"

	"pilaster/internal/catalog"
	"pilaster/query/parse"
	"pilaster/query/pgcatalog"
)

var glances = map[string]Form{
	"UPDATE t SET a = 1":                     Write,
	"/* select; */ -- begin\n Insert into t": Write,
	";; delete from t; select ';commit';":    Write,
	"do $x$ begin; commit; end $x$; table t": Write,
	"call app.run()":                         Write,
	"create table t ()":                      Write,
	"(select 1); delete from t":              Query,
	"with x as (delete from t) select 1":     Query,
	"":                                       Other,
	"delete from t; commit":                  Other,
	`delete from t where a = e'\''; end`:     Other,
	"create table t as execute p":            Other,
	"call pilaster.moveout()":                Other,
	`call "pilaster".moveout()`:              Other,
	`call U&"pilaster".moveout()`:            Other,
	"explain delete from t":                  Other,
	"updates":                                Other,
}

func TestGlance(t *testing.T) {
	for sql, want := range glances {
		if got := Glance(sql); got != want {
			t.Errorf("%q has form %d, want %d", sql, got, want)
		}
	}
}

func TestMayWrite(t *testing.T) {
	for sql, want := range map[string]bool{
		"select 1; create novelty":                              true,
		"with x as (delete novelty) table x":                    true,
		"with x as (select 1) update novelty":                   true,
		"select max(comment) as load, min(a) cluster from t ,,": false,
	} {
		if MayWrite(sql) != want {
			t.Errorf("%q may write: %t", sql, !want)
		}
	}
}

// FuzzGlance checks that a glance never says more than the parse tree does.
func FuzzGlance(f *testing.F) {
	for sql := range glances {
		f.Add(sql)
	}
	system := pgcatalog.NewSystem(new(catalog.Catalog), "pilaster")
	f.Fuzz(func(t *testing.T, sql string) {
		form, _ := Glance(sql), MayWrite(sql)
		statements, err := parse.Statements(sql)
		if err != nil || form == Other {
			return
		}
		for i, stmt := range statements {
			v := Of(stmt.Node, nil, func(path []string) *pgcatalog.Scope { return system.Scope(path, nil) })
			isQuery := stmt.Node.GetSelectStmt() != nil
			if stmt.Node.GetTransactionStmt() != nil || !v.Writes() && (!isQuery || i == 0 && form == Write) {
				t.Errorf("%q has form %d, but its statement %d is no write", sql, form, i)
			}
		}
	})
}
