package builtin

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// local calls kernels with no Postgres beside them.
func local(done <-chan struct{}) *oracle {
	settings := map[string]string{"server_version": "18.0"}
	return &oracle{session: &function.Session{
		Format: *types.DefaultFormat, Database: "shop", User: "ann", Done: done,
		Setting:    func(name string) (value string, ok bool) { value, ok = settings[name]; return value, ok },
		SetSetting: func(name, value string, _ bool) error { settings[name] = value; return nil },
	}}
}

func (o *oracle) call(t *testing.T, s site, rows ...[]string) ([]string, error) {
	return o.run(t, s, &function.Call{Session: o.session, Args: s.args, Result: s.result}, rows, false)
}

func TestSessionFunctions(t *testing.T) {
	o := local(nil)
	for _, c := range []struct {
		site
		args []string
		want string
	}{
		{named(t, "now"), nil, "2000-01-01 00:00:00+00"},
		{named(t, "current_database"), nil, "shop"},
		{named(t, "session_user"), nil, "ann"},
		{named(t, "version"), nil, "PostgreSQL 18.0 on "},
		{named(t, "current_setting", types.Text), []string{"my.x"}, "error 42704"},
		{named(t, "current_setting", types.Text, types.Bool), []string{"my.x", "t"}, null},
		{named(t, "set_config", types.Text, types.Text, types.Bool), []string{"my.x", "5", null}, "5"},
		{named(t, "current_setting", types.Text), []string{"my.x"}, "5"},
		{named(t, "random", types.Int4, types.Int4), []string{"7", "7"}, "7"},
		{named(t, "random", types.Int8, types.Int8), []string{"7", "6"}, "error 22023"},
		{named(t, "random", types.Numeric, types.Numeric), []string{"1.50", "1.509"}, "1.50"},
		{named(t, "repeat", types.Text, types.Int4), []string{"ab", "1000000000"}, "error 54000"},
		{named(t, "~", types.Text, types.Text), []string{"a", strings.Repeat("(", 100_000)}, "error 2201B"},
	} {
		got, err := o.call(t, c.site, c.args)
		if err != nil {
			got = []string{failure(err)}
		}
		if !strings.HasPrefix(got[0], c.want) {
			t.Errorf("%.80s = %s, want %s", c.sql(c.args), got[0], c.want)
		}
	}
}

func TestTimeOrderedUUIDsAscend(t *testing.T) {
	uuids, err := local(nil).call(t, named(t, "uuidv7"), make([][]string, 1000)...)
	if err != nil || !slices.IsSorted(uuids) || len(slices.Compact(uuids)) != 1000 || uuids[0][14] != '7' {
		t.Errorf("uuidv7 gave %.3v, %v", uuids, err)
	}
}

func TestLongCallsStopWhenCancelled(t *testing.T) {
	done := make(chan struct{})
	close(done)
	for _, c := range []struct {
		site
		args []string
	}{
		{named(t, "pg_sleep", types.Float8), []string{"Infinity"}},
		{named(t, "pg_sleep_for", types.Interval), []string{"1 year"}},
		{named(t, "~", types.Text, types.Text), []string{strings.Repeat("a", 1000), "(((a?){200}){200}){200}$"}},
	} {
		if _, err := local(done).call(t, c.site, c.args); !errors.Is(err, function.ErrCanceled) {
			t.Errorf("%s ended with %v", c.fn.Name, err)
		}
	}
}

// FuzzPatterns gives the functions that parse an argument any text: they may fail, but
// only with a SQLSTATE of their own.
func FuzzPatterns(f *testing.F) {
	for _, seed := range [][2]string{
		{"abc", `(?i)(a|b)*?\m[[:alpha:]-]{1,2}(?<=c)`}, {"héllo", `%l_\%`}, {"12,3.4-", "S9G999D99PR"},
		{"2024-02-03 04:05 PM", `FMYYYY-MM-DDth "at" HH:MI AM TZH`}, {"%2$-*s %L", "3"},
	} {
		f.Add(seed[0], seed[1])
	}
	o, done := local(nil), make(chan struct{})
	close(done)
	o.session.Done = done
	f.Fuzz(func(t *testing.T, text, pattern string) {
		if types.CheckEncoding([]byte(text+" "+pattern)) != nil || strings.Contains(text+pattern, "0000") {
			return
		}
		try := func(s site, args ...string) {
			if _, err := o.call(t, s, args); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Errorf("%s: %v", s.sql(args), err)
			}
		}
		for _, name := range []string{"~~", "~~*", "~", "substring", "regexp_split_to_table", "similar_to_escape", "to_date", "to_timestamp", "to_number"} {
			try(named(t, name, types.Text, types.Text), text, pattern)
		}
		try(named(t, "regexp_replace", types.Text, types.Text, types.Text, types.Text), text, pattern, `\1\2`, "g")
		try(named(t, "format", types.Text), text)
		try(named(t, "to_char", types.Numeric, types.Text), "-0.125", pattern)
		try(named(t, "to_char", types.Float8, types.Text), "1234.5", pattern)
		try(named(t, "to_char", types.Timestamptz, types.Text), "0005-02-03 BC", pattern)
		try(named(t, "to_char", types.Interval, types.Text), "-14 months -5 hours", pattern)
	})
}
