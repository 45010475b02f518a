package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/tests/answer"
)

// mapping is a type of the source, what it becomes, and pairs of a literal and how the replica must print it.
type mapping struct {
	source, replica string
	values          []string
}

var sharedMappings = []mapping{
	{"tinyint", "smallint", []string{"-128", "-128", "127", "127"}},
	{"tinyint(1)", "smallint", []string{"2", "2"}},
	{"tinyint unsigned", "smallint", []string{"255", "255"}},
	{"smallint unsigned", "integer", []string{"65535", "65535"}},
	{"mediumint", "integer", []string{"-8388608", "-8388608", "-1", "-1"}},
	{"mediumint unsigned", "integer", []string{"16777215", "16777215"}},
	{"int(5) zerofill", "bigint", []string{"4294967295", "4294967295", "7", "7"}},
	{"bigint", "bigint", []string{"-9223372036854775808", "-9223372036854775808"}},
	{"bigint unsigned", "numeric(20,0)", []string{"1", "1", "18446744073709551615", "18446744073709551615", "9223372036854775808", "9223372036854775808"}},
	{"decimal(65,30)", "numeric(65,30)", []string{"-" + nines(35) + "." + nines(30), "-" + nines(35) + "." + nines(30), "0", "0." + strings.Repeat("0", 30)}},
	{"decimal(4,4)", "numeric(4,4)", []string{"-0.0001", "-0.0001"}},
	{"decimal(19,0)", "numeric(19,0)", []string{nines(19), nines(19), "-5", "-5"}},
	{"float", "real", []string{"16777215", "1.6777215e+07", "0.1", "0.1", "3.4028234e38", "3.4028235e+38", "1e-45", "1e-45"}},
	{"float(7,2)", "real", []string{"1.1", "1.1"}},
	{"double", "double precision", []string{"1.7976931348623157e308", "1.7976931348623157e+308", "0.1e0 + 0.2e0", "0.30000000000000004", "5e-324", "5e-324"}},
	{"bit(1)", "bit(1)", []string{"1", "1", "0", "0"}},
	{"bit(10)", "bit(10)", []string{"b'1000000001'", "1000000001"}},
	{"bit(64)", "bit(64)", []string{"0xFFFFFFFFFFFFFFFE", strings.Repeat("1", 63) + "0"}},
	{"year", "smallint", []string{"0", "0", "1901", "1901", "2155", "2155"}},
	{"date", "date", []string{"'0000-00-00'", "-infinity", "'0000-01-01'", "0001-01-01 BC", "'1582-10-10'", "1582-10-10", "'9999-12-31'", "9999-12-31"}},
	{"datetime", "timestamp(0) without time zone", []string{"'0000-00-00'", "-infinity", "'2024-03-31 02:30:00'", "2024-03-31 02:30:00"}},
	{"datetime(3)", "timestamp(3) without time zone", []string{"'9999-12-31 23:59:59.999'", "9999-12-31 23:59:59.999"}},
	{"timestamp(6) NULL", "timestamp(6) with time zone", []string{"0", "-infinity", "'2038-01-19 03:14:07.999999'", "2038-01-19 03:14:07.999999+00"}},
	{"time", "interval", []string{"'-838:59:59'", "-838:59:59", "'838:59:59'", "838:59:59"}},
	{"time(1)", "interval", []string{"'-00:00:00.1'", "-00:00:00.1", "'-01:00:01.9'", "-01:00:01.9"}},
	{"time(4)", "interval", []string{"'-00:00:01.0001'", "-00:00:01.0001"}},
	{"time(6)", "interval", []string{"'-100:00:00.000001'", "-100:00:00.000001"}},
	{"char(255)", "character varying(255)", []string{"'a  '", "a", "REPEAT('😀', 255)", strings.Repeat("😀", 255), "''", ""}},
	{"varchar(5)", "character varying(5)", []string{"'a  '", "a  ", `'a\0b'`, "a\x00b"}},
	{"mediumtext", "text", []string{"REPEAT('x', 300000)", strings.Repeat("x", 300000)}},
	{"varchar(9) CHARSET latin1", "character varying(9)", []string{"X'80E981'", "€é\u0081"}},
	{"varchar(9) CHARSET cp1251", "character varying(9)", []string{"'Привет'", "Привет"}},
	{"varchar(9) CHARSET sjis", "character varying(9)", []string{"'表ｱa'", "表ｱa"}},
	{"varchar(9) CHARSET ujis", "character varying(9)", []string{"'日é'", "日é"}},
	{"char(9) CHARSET utf16", "character varying(9)", []string{"'a😀 '", "a😀", "'Ġ'", "Ġ"}},
	{"char(9) CHARSET utf32", "character varying(9)", []string{"'a😀 '", "a😀"}},
	{"binary(4)", "bytea", []string{"X'0100'", `\x01000000`, "X'01202020'", `\x01202020`, "''", `\x00000000`}},
	{"varbinary(300)", "bytea", []string{"X'FF00'", `\xff00`}},
	{"tinyblob", "bytea", []string{"''", `\x`}},
	{"point", "bytea", []string{"POINT(1, 2)", `\x000000000101000000000000000000f03f0000000000000040`}},
	{`enum('it''s', 'a,b', 'é', 'x\\y') CHARSET latin1`, "text", []string{"1", "it's", "2", "a,b", "'é'", "é", "4", `x\y`, "'no such'", ""}},
	{"set(" + labels(64) + ")", "text", []string{"'l0,l63'", "l0,l63", "''", ""}},
}

var mysqlMappings = []mapping{
	{"varchar(9) CHARSET gb18030", "character varying(9)", []string{"'中😀'", "中😀"}},
	{"json", "jsonb", []string{
		`'{"bb": [1, 1.0, 1.5e300, -70000, 18446744073709551615, null, true], "a": {"": "\\u00e9\\n\\""}}'`,
		`{"a": {"": "é\n\""}, "bb": [1, 1.0, 15` + strings.Repeat("0", 299) + `, -70000, 18446744073709551615, null, true]}`,
		"JSON_ARRAY(1e14, 1e15, 1e-7, 0.10, DATE '2024-01-02', TIME '-10:00:01', TIMESTAMP '2024-01-02 03:04:05.5', X'01')",
		`[100000000000000.0, 1000000000000000, 0.0000001, 0.10, "2024-01-02", "-10:00:01.000000", "2024-01-02 03:04:05.500000", "base64:type15:AQ=="]`,
		"JSON_ARRAY(REPEAT('x', 70000), 70000)", `["` + strings.Repeat("x", 70000) + `", 70000]`,
		"'null'", "null",
	}},
}

var mariadbMappings = []mapping{
	{"json", "text", []string{`'{"a":  1}'`, `{"a":  1}`}},
	{"uuid", "uuid", []string{"'123e4567-e89b-12d3-a456-426614174000'", "123e4567-e89b-12d3-a456-426614174000", "'f47ac10b-58cc-4372-a567-0e02b2c30000'", "f47ac10b-58cc-4372-a567-0e02b2c30000"}},
	{"inet6", "inet", []string{"'2001:db8::'", "2001:db8::", "'::ffff:1.2.3.4'", "::ffff:1.2.3.4"}},
	{"inet4", "inet", []string{"'10.0.0.0'", "10.0.0.0"}},
	{"text COMPRESSED", "text", []string{"REPEAT('ab', 500)", strings.Repeat("ab", 500), "'short'", "short", "''", ""}},
	{"varchar(255) COMPRESSED CHARSET latin1", "character varying(255)", []string{"REPEAT('é', 255)", strings.Repeat("é", 255)}},
}

func nines(n int) string { return strings.Repeat("9", n) }

func labels(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf("'l%d'", i)
	}
	return strings.Join(all, ", ")
}

// TestTypes sends each value through the copy and through the stream. The tables have no key, so deleting
// a copied row by its image in the log also shows that both ways give the very same bytes.
func TestTypes(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, "SET sql_mode = ''")
		mappings := slices.Concat(sharedMappings, mysqlMappings)
		if r.mariadb() {
			mappings = slices.Concat(sharedMappings, mariadbMappings)
		}
		insert := func() {
			for i, m := range mappings {
				r.write(fmt.Sprintf("INSERT INTO t%d VALUES (-1, NULL)", i))
				for j := 0; j < len(m.values); j += 2 {
					r.write(fmt.Sprintf("INSERT INTO t%d VALUES (%d, %s)", i, j, m.values[j]))
				}
			}
		}
		check := func(path string) {
			for i, m := range mappings {
				want := [][]string{{answer.Null}}
				for j := 1; j < len(m.values); j += 2 {
					want = append(want, m.values[j:j+1])
				}
				if got := r.rows(fmt.Sprintf("SELECT v FROM t%d ORDER BY n", i)); !slices.EqualFunc(got, want, slices.Equal) {
					t.Errorf("%.40s from the %s:\n got %.400q\nwant %.400q", m.source, path, got, want)
				}
			}
		}
		for i, m := range mappings {
			r.write(fmt.Sprintf("CREATE TABLE t%d (n int, v %s)", i, m.source))
		}
		insert()
		r.start()
		check("copy")
		for i, m := range mappings {
			r.write(fmt.Sprintf("DELETE FROM t%d", i))
			got := r.rows(fmt.Sprintf("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't%d'::regclass AND attname = 'v'", i))
			if got[0][0] != m.replica {
				t.Errorf("%.40s became %s, want %s", m.source, got[0][0], m.replica)
			}
		}
		insert()
		if check("stream"); strings.Contains(r.process.Output(), "again") {
			t.Error("a table was copied again")
		}
	})
}

// TestDrawnValues has verify, which reads as a copy does, compare drawn values that came by the stream.
func TestDrawnValues(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		random := rand.New(rand.NewPCG(1, 2))
		digits := func(most int) string {
			return fmt.Sprintf("%020d%020d", random.Uint64(), random.Uint64())[40-1-random.IntN(most):]
		}
		sign := func() string { return []string{"", "-"}[random.IntN(2)] }
		double := func() string { return fmt.Sprintf("%s%se%d", sign(), digits(17), random.IntN(50)-30) }
		clock := func(hours int) string {
			return fmt.Sprintf("%d:%d:%d.%s", random.IntN(hours), random.IntN(60), random.IntN(60), digits(6))
		}
		var columns []string
		var draws []func() string
		add := func(definition string, draw func() string) {
			columns, draws = append(columns, fmt.Sprintf("c%d %s", len(columns), definition)), append(draws, draw)
		}
		for _, p := range [][2]int{{1, 0}, {9, 9}, {10, 1}, {18, 4}, {19, 2}, {27, 9}, {38, 10}, {65, 30}} {
			add(fmt.Sprintf("decimal(%d, %d)", p[0], p[1]), func() string { return sign() + digits(max(p[0]-p[1], 1)) + "." + digits(30) })
		}
		for fraction := range 7 {
			add(fmt.Sprintf("time(%d)", fraction), func() string { return "'" + sign() + clock(839) + "'" })
			add(fmt.Sprintf("datetime(%d)", fraction), func() string {
				return fmt.Sprintf("'%04d-%d-%d %s'", 1+random.IntN(9998), 1+random.IntN(12), 1+random.IntN(28), clock(24))
			})
			add(fmt.Sprintf("timestamp(%d) NULL", fraction), func() string { return fmt.Sprintf("FROM_UNIXTIME(%d.%s)", 1+random.IntN(math.MaxInt32-2), digits(6)) })
		}
		add("float", double)
		add("double", double)
		add("double(20, 3)", double)
		add("bigint unsigned", func() string { return fmt.Sprint(random.Uint64()) })
		add("json", func() string {
			return fmt.Sprintf("JSON_OBJECT('k%s', %s, 'list', JSON_ARRAY(%s%s, %s.%s, JSON_OBJECT()))", digits(3), double(), sign(), digits(18), digits(20), digits(9))
		})
		r := newRig(t, server, "SET sql_mode = ''; CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, "+strings.Join(columns, ", ")+")").start()
		rows := make([]string, 1000)
		for i := range rows {
			rows[i] = "(NULL"
			for _, draw := range draws {
				rows[i] += ", " + draw()
			}
			rows[i] += ")"
		}
		r.write("INSERT INTO t VALUES " + strings.Join(rows, ", "))
		r.verify(0)
		if r.same("SELECT id, c0, c1, c2, c3, c4, c5, c6, c7, c32 FROM t"); strings.Contains(r.process.Output(), "again") {
			t.Error("the table was copied again")
		}
	})
}

func TestValuesThatPostgresLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, mysqltest.Shared(t, mysqltest.MySQL), `SET sql_mode = 'ALLOW_INVALID_DATES';
		CREATE TABLE early (d date, j json); INSERT INTO early VALUES ('2024-00-15', '["\\u0000", 1e20, 2.0]');
		CREATE TABLE late (d datetime(2)); CREATE TABLE fine (n int);
		CREATE TABLE faces (e enum('😀', '🙁')); CREATE TABLE bytes (v varchar(9) CHARSET cp1251)`).start()
	r.write("INSERT INTO late VALUES ('2024-02-30 01:02:03.4'); INSERT INTO fine VALUES (1); INSERT INTO faces VALUES (2); INSERT INTO bytes VALUES (X'98')")
	r.refuses("TABLE bytes", "98", "cp1251")
	r.equal("early", "late", "fine", "faces")
	r.write("DELETE FROM bytes")
	r.stop()
	r.start().equal()
	r.follows(false, "ALTER TABLE early RENAME COLUMN d TO day; INSERT INTO early SELECT * FROM early; INSERT INTO late VALUES (0), ('2024-04-31'), ('2024-03-01')")
	r.same("SELECT d FROM late WHERE d BETWEEN '2024-2-1' AND '2024-03-01' ORDER BY d")
	r.same("SELECT d FROM late WHERE d LIKE '2024-0%'")
	r.verify(0)

	typeOf := func(table string) string { return r.rows("SELECT pg_typeof(d) FROM " + table + " LIMIT 1")[0][0] }
	r.write("DELETE FROM late WHERE d <> '2024-03-01'")
	if r.rows("CALL pilaster.recopy('late')"); typeOf("late") != "timestamp without time zone" {
		t.Errorf("without the values, the column is %s", typeOf("late"))
	}
	r.stop()
	r.url += "?as-text=late.d"
	if r.start().equal("late"); typeOf("late") != "text" {
		t.Errorf("with as-text, the column is %s", typeOf("late"))
	}
}

// TestServerDefaults has settings that would change what a new session reads.
func TestServerDefaults(t *testing.T) {
	eachFlavor(t, func(t *testing.T, shared *mysqltest.Server) {
		const insert = "INSERT INTO t VALUES ('2024-03-31 02:30:00', '2024-03-31 02:30:00', 'é'), (NULL, NULL, NULL);"
		r := newRig(t, mysqltest.Start(t, shared.Flavor, "default-time-zone=+05:30", "character-set-server=latin1", "collation-server=latin1_swedish_ci", "max-binlog-size=4096"),
			"CREATE TABLE t (instant timestamp NULL, clock datetime, word char(3));"+insert+`SET GLOBAL sql_mode = 'ANSI,PAD_CHAR_TO_FULL_LENGTH', GLOBAL autocommit = 0,
			GLOBAL sql_quote_show_create = 0, GLOBAL max_join_size = 1, GLOBAL sql_select_limit = 1`).start()
		r.write(insert)
		got := fmt.Sprint(r.rows("SELECT *, count(*) FROM t WHERE word IS NOT NULL GROUP BY 1, 2, 3"))
		if r.verify(0); got != "[[2024-03-31 02:30:00+00 2024-03-31 02:30:00 é 2]]" {
			t.Errorf("got %s", got)
		}
	})
}

func TestHiddenAndGeneratedColumns(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, `CREATE TABLE t (a int, hidden int INVISIBLE DEFAULT 4, s int AS (a + 1) STORED, v int AS (a * 2) VIRTUAL, note text)`)
		if r.mariadb() {
			r.write("CREATE UNIQUE INDEX hashed ON t (note); CREATE TABLE made (my_row_id int AUTO_INCREMENT PRIMARY KEY INVISIBLE, a int)")
		} else {
			r.write("CREATE INDEX computed ON t ((a + 5)); SET sql_generate_invisible_primary_key = ON; CREATE TABLE made (a int)")
		}
		const writes = "INSERT INTO t (a) VALUES (1), (1), (2); UPDATE t SET a = a + 1 LIMIT 2; DELETE FROM t LIMIT 1; INSERT INTO made VALUES (1), (1); UPDATE made SET a = a + 1"
		r.write(writes)
		r.start().write(writes)
		r.same("SELECT a, hidden, s, v FROM t")
		if r.same("SELECT my_row_id, a FROM made"); strings.Contains(r.process.Output(), "again") {
			t.Error("a table was copied again")
		}
	})
}
