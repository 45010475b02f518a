package access

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
)

// drawer makes up grants, policies, views and statements. No policy or view shows a row whose trap is 0.
type drawer struct {
	*rand.Rand
	major     int
	relations []string
}

var (
	drawnRoles   = []string{"r0", "r1", "r2", "r3", "r4"}
	drawnColumns = []string{"id", "tenant", "owner", "trap", "secret"}
)

func (d *drawer) of(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d *drawer) role() string                { return d.of(drawnRoles...) }
func (d *drawer) grantee() string             { return d.of(d.role(), d.role(), "PUBLIC") }
func (d *drawer) relation() string            { return d.of(d.relations...) }

func (d *drawer) condition() string {
	conditions := []string{
		fmt.Sprint("tenant = ", 1+d.IntN(3)), "owner = current_user", "tenant = current_setting('app.tenant')::int", fmt.Sprint("trap > 0 AND id < ", d.IntN(40)),
		"secret ~ '^[0-4]$'", "trap + 1 > 1 AND pg_has_role('" + d.role() + "', 'USAGE')", "tenant = (SELECT 2)", "tenant = ANY (string_to_array(current_setting('app.tenant') || ',3', ',')::int[])",
	}
	if len(d.relations) > 0 {
		conditions = append(conditions, "tenant IN (SELECT x.id FROM "+d.relation()+" x WHERE x.id < 4)",
			"id - id / 4 * 4 IN (SELECT x.tenant FROM "+d.relation()+" x WHERE x.tenant > 0 AND x.id < 20)")
	}
	return d.of(conditions...)
}

// world returns statements that replace the last round's objects and rights.
func (d *drawer) world() (sql []string) {
	add := func(format string, args ...any) { sql = append(sql, fmt.Sprintf(format, args...)) }
	add("DROP SCHEMA IF EXISTS s0, s1 CASCADE")
	add("REVOKE %s, pg_read_all_data FROM %[1]s", strings.Join(drawnRoles, ", "))
	for i, role := range drawnRoles {
		add("ALTER ROLE %s %s %s", role, d.of("INHERIT", "INHERIT", "NOINHERIT"), d.of("NOBYPASSRLS", "NOBYPASSRLS", "NOBYPASSRLS", "NOBYPASSRLS", "BYPASSRLS"))
		for _, group := range append([]string{"pg_read_all_data"}, drawnRoles[:i]...) {
			if options := ""; d.IntN(4) == 0 {
				if d.major >= 16 {
					options = d.of("", " WITH INHERIT false", " WITH SET false", " WITH INHERIT true")
				}
				add("GRANT %s TO %s%s", group, role, options)
			}
		}
	}
	add("CREATE SCHEMA s0 AUTHORIZATION %s; CREATE SCHEMA s1 AUTHORIZATION %s", d.role(), d.role())
	add("GRANT USAGE ON SCHEMA s0 TO PUBLIC; GRANT USAGE ON SCHEMA s1 TO %s, %s", d.role(), d.role())
	d.relations = nil
	var functions []string // none calls another, which Postgres might never get to
	for i := range 14 {
		name, owner := fmt.Sprint(d.of("s0", "s0", "s0", "s1"), ".o", i), d.role()
		switch {
		case i < 5:
			add("CREATE TABLE %s (LIKE shape INCLUDING ALL); INSERT INTO %[1]s TABLE shape; ALTER TABLE %[1]s OWNER TO %s", name, owner)
			add("ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY", name, d.of("ENABLE", "ENABLE", "ENABLE", "DISABLE"), d.of("FORCE", "NO FORCE"))
			add("CREATE POLICY p ON %s TO %s USING (%s)", name, d.of("PUBLIC", "PUBLIC", "PUBLIC", d.role()), d.condition())
			for p := range d.IntN(4) {
				add("CREATE POLICY p%d ON %s AS %s FOR %s TO %s USING (%s)", p, name, d.of("PERMISSIVE", "PERMISSIVE", "PERMISSIVE", "RESTRICTIVE"),
					d.of("ALL", "SELECT", "SELECT", "DELETE"), d.of("PUBLIC", d.role()), d.condition())
			}
		case i < 12:
			options := d.of("security_barrier", "security_barrier", "security_barrier = false")
			if d.major >= 15 && d.IntN(3) == 0 {
				options += ", security_invoker"
			}
			where := " WHERE " + d.condition()
			if strings.Contains(options, "false") { // what such a view leaves out is no secret
				where = ""
			}
			add("CREATE VIEW %s WITH (%s) AS SELECT * FROM %s%s; ALTER VIEW %[1]s OWNER TO %[5]s", name, options, d.relation(), where, owner)
		default:
			add("CREATE FUNCTION %s() RETURNS SETOF shape LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT * FROM %s WHERE %s $$", name, d.relation(), d.condition())
			add("ALTER FUNCTION %s OWNER TO %s; REVOKE EXECUTE ON FUNCTION %[1]s FROM %[3]s", name, owner, d.of("PUBLIC", d.role(), d.role()))
			functions = append(functions, name+"()")
			continue
		}
		add("GRANT SELECT ON %s TO %s, %s, %s", name, d.grantee(), d.grantee(), d.grantee())
		add("GRANT SELECT (id, %s, %s) ON %s TO %s", d.of(drawnColumns...), d.of(drawnColumns...), name, d.grantee())
		d.relations = append(d.relations, name)
	}
	d.relations = append(d.relations, functions...)
	return sql
}

// statement returns a query on a and b. If it is a trap, it fails on each row of a whose trap is 0.
func (d *drawer) statement(a, b string, trap bool) string {
	test := d.of("a.id < 20", "a.tenant = 2", "a.owner <> 'r1'", "a.id IN (1, 2, 4, 7)", "a.secret LIKE '%1%'", "true")
	if trap {
		test = d.of(test+" AND ", "") + d.of("1 / a.trap >= 0", "a.secret::int > 1", "2147483647 - a.trap + 1 > 0", "(a.trap - 1 - 2147483647 - 1) < 0")
	}
	column := d.of(drawnColumns...)
	return strings.NewReplacer("$a", a, "$b", b, "$test", test, "$c", column).Replace(d.of(
		"SELECT a.$c FROM $a a WHERE $test",
		"SELECT count(*) FROM $a a WHERE $test",
		"SELECT a FROM $a a WHERE $test",
		"SELECT a.$c, count(*) FROM $a a WHERE $test GROUP BY 1",
		"SELECT a.id FROM $a a WHERE $test ORDER BY a.$c, a.id LIMIT 3",
		"SELECT a.id, b.$c FROM $a a JOIN $b b USING (id) WHERE $test",
		"SELECT b.id, a.$c FROM $b b LEFT JOIN $a a ON a.id = b.tenant AND $test",
		"SELECT a.id, b.id FROM $a a LEFT JOIN $b b ON a.id = b.id AND $test WHERE b.$c IS NOT NULL",
		"SELECT count(a.id), count(b.id) FROM (SELECT a.id FROM $a a WHERE $test) a FULL JOIN $b b USING (id)",
		"SELECT b.id FROM $b b WHERE EXISTS (SELECT FROM $a a WHERE a.id = b.id + 1 AND $test)",
		"SELECT b.id FROM $b b WHERE b.id NOT IN (SELECT a.id FROM $a a WHERE $test)",
		"SELECT b.id, CASE WHEN b.id < 9 THEN (SELECT max(a.$c) FROM $a a WHERE a.id > b.id AND $test) END FROM $b b",
		"SELECT a.id FROM $a a WHERE (SELECT count(*) FROM $b b WHERE b.id < a.id AND $test) > 1",
		"SELECT b.id, x.id FROM $b b, LATERAL (SELECT a.id FROM $a a WHERE a.id > b.id AND $test ORDER BY 1 LIMIT 1) x",
		"WITH w AS MATERIALIZED (SELECT id, tenant, owner, trap, secret FROM $a) SELECT a.id FROM w a JOIN w b USING (id) WHERE $test",
		"SELECT a.$c FROM $a a WHERE $test UNION SELECT $c FROM $b",
		"SELECT b.tenant, sum(CASE WHEN $test THEN 1 END) FROM $a a JOIN $b b USING (tenant) GROUP BY 1",
		"SELECT id FROM (SELECT a.id, $test AS passes, rank() OVER (ORDER BY a.id) FROM $a a) s WHERE passes AND rank < 9",
	))
}

// outcome compares the answers to a statement on some relations, and says what kind they are.
func (s *session) outcome(t testing.TB, sql string, trap bool, relations ...string) string {
	want, got := fetch(t, s.source, sql), fetch(t, s.replica, sql)
	if want.Error == nil && got.Error != nil {
		// Postgres asks for no right to what it never gets to, as when the other side of a join is empty.
		empty, refused := false, false
		for _, relation := range relations {
			alone, whole := fetch(t, s.source, "SELECT FROM "+relation), fetch(t, s.source, "SELECT * FROM "+relation)
			empty = empty || len(alone.Rows) == 0
			refused = refused || whole.Error != nil && whole.Error.Code == got.Error.Code
		}
		if empty && refused {
			return "denied here alone"
		}
	}
	if err := answer.Compare(sql, want, got); err != nil {
		t.Errorf("as %s: %s\n%v", s.role, sql, err)
	}
	switch {
	case want.Error != nil:
		return want.Error.Code
	case len(want.Rows) == 0:
		return "no rows"
	case trap:
		return "rows, past a trap"
	}
	return "rows"
}

func TestDrawnGrantsAndStatements(t *testing.T) {
	t.Parallel()
	setup := `CREATE TABLE shape (id int PRIMARY KEY, tenant int, owner text, trap int, secret text);
		INSERT INTO shape SELECT i, i % 4, CASE i % 4 WHEN 0 THEN 'ghost' ELSE 'r' || i % 5 END, i % 4, CASE i % 4 WHEN 0 THEN 'hush' ELSE (i % 7)::text END
		FROM generate_series(1, 40) i;`
	for i, role := range drawnRoles {
		setup += fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%[1]s'; ALTER ROLE %[1]s SET app.tenant = %d; ALTER ROLE %[1]s SET jit = off;", role, 1+i%3)
	}
	server, pair := ownServer(t, setup)
	var sessions []*session
	for _, role := range drawnRoles {
		sessions = append(sessions, logIn(t, pair, role))
	}
	d, outcomes := &drawer{Rand: rand.New(rand.NewPCG(*seed, 0)), major: server.Major}, map[string]int{}
	for round := range *rounds {
		world := strings.Join(d.world(), ";\n")
		pair.Write(t, world)
		if pair.CompareTables(t); round%2 == 0 {
			pair.Call(t, "moveout")
		}
		for _, s := range sessions {
			for i := range 60 {
				if i == 40 {
					s.compare(t, "SET ROLE "+d.role())
				}
				pgtest.Exec(t, s.replica, "SET pilaster.optimize = "+d.of("on", "on", "on", "off"))
				a, b := d.relation(), d.relation()
				visible := fetch(t, s.source, "SELECT FROM "+a+" WHERE trap = 0")
				trap := visible.Error == nil && len(visible.Rows) == 0
				outcomes[s.outcome(t, d.statement(a, b, trap), trap, a, b)]++
			}
			s.both(t, "RESET ROLE")
		}
		if t.Failed() {
			t.Fatalf("in round %d of seed %d, after:\n%s", round, *seed, world)
		}
	}
	if t.Log(outcomes); outcomes["rows, past a trap"] == 0 || outcomes["42501"] == 0 {
		t.Error("what was drawn is one-sided")
	}
}
