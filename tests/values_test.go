package tests

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

const valueTypes = `
	CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION cube; CREATE EXTENSION isn; CREATE EXTENSION seg;
	CREATE TYPE mood AS ENUM ('', 'a,"b"', 'NULL');
	CREATE TYPE pair AS (n numeric, words text[], at timestamptz, m mood);
	CREATE TYPE nest AS (p pair, ps pair[], raw bytea);
	CREATE TYPE floatrange AS RANGE (subtype = float8);
	CREATE DOMAIN short AS varchar(3); CREATE DOMAIN shorts AS short[];`

// sentInBinary and sentAsText give, for each type, values at its edges. One column of the second
// kind turns the whole stream to text.
var sentInBinary = map[string][]string{
	"int2":   {"-32768", "32767"},
	"int8":   {"-9223372036854775808", "9223372036854775807", "0"},
	"float4": {"NaN", "Infinity", "-Infinity", "-0", "0", "1e-45", "3.4028235e38", "0.1"},
	"float8": {"NaN", "Infinity", "-Infinity", "-0", "0", "5e-324", "1.7976931348623157e308", "0.30000000000000004"},
	"numeric": {
		"NaN", "Infinity", "-Infinity", "0", "0.000", "1.0", "1.00", "9223372036854775807", "-9223372036854775808", "-922337203685477580.9",
		"170141183460469231731687303715884105728", "1e131071", "-1e-16383", strings.Repeat("9", 131072) + "." + strings.Repeat("9", 16383),
	},
	"numeric(5, 2)":  {"NaN", "999.99", "-999.99", "0"},
	"numeric(38, 9)": {"NaN", "99999999999999999999999999999.999999999", "-0.000000001"},
	"date":           {"infinity", "-infinity", "4714-11-24 BC", "0001-12-31 BC", "0001-01-01", "5874897-12-31"},
	"time":           {"00:00", "24:00", "23:59:59.999999"},
	"timestamp":      {"infinity", "-infinity", "4714-11-24 00:00 BC", "294276-12-31 23:59:59.999999", "0001-12-31 23:59:59.5 BC"},
	"timestamptz":    {"infinity", "-infinity", "4714-11-24 00:00+00 BC", "294276-12-31 23:59:59.999999+00", "1883-11-18 12:00-04:56:02"},
	"interval":       {"178000000 years", "-178000000 years", "1 mon", "30 days", "720 hours", "-1 year 2 days -00:00:00.000001", "2147483647 days"},
	"text":           {"", " ", `\N`, "NULL", "é😀\t\n\\\"(,)", "\uffff"},
	"char(4)":        {"", "a", " a", "😀"},
	"name":           {"", strings.Repeat("é", 31)},
	"bytea":          {"", `\x00`, `\x0000`, `\xff5c00`},
	"uuid":           {"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
	"json":           {`{"a": 1,  "a": 2}`, `"\u0000"`, " 1e9999 ", "null"},
	"jsonb":          {"1.0", "1.00", `{"b": [], "aa": {"": null}}`, "1e1000", `"\ud83d\ude00"`},
	"mood":           {"", `a,"b"`, "NULL"},
	"short":          {"", "abc"},
}

var sentAsText = map[string][]string{
	"int[]":          {"{}", "{NULL}", "[0:1]={1,2}", "[-2:-1][5:6]={{1,NULL},{3,4}}", "{{{{{{1}}}}}}", "[2147483645:2147483646]={1,2}"},
	"text[]":         {`{"",NULL,"NULL","a,b","\"\\"," "}`},
	"float8[]":       {"{NaN,-0,Infinity,5e-324}"},
	"numeric[]":      {"{NaN,-Infinity,1.0,1.00,1e500}"},
	"timestamptz[]":  {`{infinity,"0044-03-15 12:00+00 BC"}`},
	"box[]":          {"{(1,1),(0,0);(2,2),(1,1)}"},
	"mood[]":         {`{"","NULL",NULL}`},
	"shorts":         {"{a,NULL}"},
	"aclitem[]":      {"{postgres=r/postgres}"},
	"pair":           {"(,,,)", `(NaN,"{a,""b c""}",infinity,"")`},
	"nest[]":         {`{"(\"(1,,,)\",{},\"\\\\x00\")","(,,)",NULL}`},
	"int4range":      {"empty", "(,)", "[1,5]", "[-2147483648,2147483647)"},
	"numrange":       {"[1.0,1.00]", "(-Infinity,NaN]"},
	"tstzrange":      {"[-infinity,infinity]", `("0044-03-15 12:00+00 BC",)`},
	"floatrange":     {"[-0,NaN)", "empty"},
	"datemultirange": {"{}", "{[2020-01-01,2020-02-01),[2021-01-01,infinity]}"},
	"timetz":         {"24:00-15:59", "00:00+15:59:59"},
	"money":          {"-92233720368547758.08", "92233720368547758.07"},
	"inet":           {"::ffff:1.2.3.4/100", "0.0.0.0/0", "10.0.0.1"},
	"macaddr8":       {"08:00:2b:01:02:03:04:05"},
	"varbit":         {"", "0", "00", "101"},
	`"char"`:         {"", "a"},
	"oid":            {"0", "4294967295"},
	"pg_lsn":         {"FFFFFFFF/FFFFFFFF"},
	"regtype":        {"mood", "int4"},
	"point":          {"(NaN,-0)", "(1e-300,Infinity)"},
	"xml":            {"", `<?xml version="1.1"?><a b="&lt;"/>`, "text<b/>"},
	"tsvector":       {"", "'a b':1A,2 c"},
	"tsquery":        {"a <2> !b:*"},
	"jsonpath":       {`strict $.a[*] ? (@ > 1)`},
	"citext":         {"a", "A", "İ"},
	"hstore":         {"", `a=>NULL, "b c"=>"\""`},
	"ltree":          {"", "a.b_c"},
	"cube":           {"(1,2),(3,4)"},
	"isbn13":         {"978-0-393-04002-9"},
	"seg":            {"<5 .. 7.00"},
}

// tablesOf returns SQL for a keyless table of each type. The stream names a row of such a table by
// its value, so a change fails unless the copy and the stream agree on that.
func tablesOf(kinds ...map[string][]string) (sql string, tables []string) {
	for _, kind := range kinds {
		for name, values := range kind {
			table := `"of ` + strings.ReplaceAll(name, `"`, "") + `"`
			sql += fmt.Sprintf("CREATE TABLE %s (v %s); ALTER TABLE %[1]s REPLICA IDENTITY FULL; INSERT INTO %[1]s VALUES (NULL), ($v$%[3]s$v$);\n",
				table, name, strings.Join(values, "$v$), ($v$"))
			tables = append(tables, table)
		}
	}
	return valueTypes + sql, tables
}

func checkValues(t *testing.T, server *pgtest.Server, kinds ...map[string][]string) {
	setup, tables := tablesOf(kinds...)
	source := server.NewDatabase(t)
	pgtest.Exec(t, pgtest.Connect(t, source), setup)
	pair := harness.Replicate(t, source, t.TempDir())
	var double string
	for _, table := range tables {
		double += fmt.Sprintf("WITH gone AS (DELETE FROM %s RETURNING *) INSERT INTO %[1]s SELECT gone.* FROM gone, generate_series(1, 2);", table)
	}
	for _, step := range []func(){
		func() {},
		func() { pair.Write(t, double) },
		func() { // from the journal
			harness.Check(t, pair.Process.Kill())
			pair.Start(t)
		},
		func() {
			pair.Call(t, "mergeout")
			pair.Write(t, double)
		},
	} {
		step()
		pair.CompareTables(t)
	}
	pair.Verify(t, 0)
}

func TestEveryValueSurvivesCopyStreamAndStorage(t *testing.T) {
	recent := map[string][]string{} // that old versions lack
	server := pgtest.Shared(t)
	if server.Major >= 15 {
		recent["numeric(2, -3)"], recent["numeric(2, 5)"] = []string{"99000", "-1499", "NaN"}, []string{"0.00099"}
	}
	if server.Major >= 17 {
		recent["interval(2)"] = []string{"infinity", "-infinity", "1.005 s"}
	}
	t.Run("binary", func(t *testing.T) { checkValues(t, server, sentInBinary, recent) })
	t.Run("text", func(t *testing.T) { checkValues(t, server, sentInBinary, sentAsText, recent) })
}

func TestKeysThatCompareEqualKeepTheirSpelling(t *testing.T) {
	pair := harness.NewPair(t, `CREATE EXTENSION citext;
		CREATE TABLE k (n numeric, f float8, c citext, b bpchar, i interval, PRIMARY KEY (n, f, c, b, i));
		CREATE TABLE one (n numeric PRIMARY KEY); CREATE TABLE zero (f float8 PRIMARY KEY);
		INSERT INTO k VALUES (1.0, 0, 'a', 'b', '1 mon'), ('NaN', 'NaN', '', '', '0'); INSERT INTO one VALUES (1.0), ('NaN'); INSERT INTO zero VALUES (0), ('NaN')`)
	for _, change := range []string{"n = n * 1.0", "f = -f", "c = upper(c)", "b = concat(b, ' ')", "i = '30 days'", "n = n + 1"} {
		pair.Write(t, "UPDATE k SET "+change+"; UPDATE one SET n = n * 1.0; UPDATE zero SET f = -f")
		pair.CompareTables(t)
		pair.Call(t, "moveout")
	}
	pair.Verify(t, 0)
}

func TestHugeFields(t *testing.T) {
	size := sized(5, 100) << 20
	pair := harness.NewPair(t, fmt.Sprintf(`
		CREATE FUNCTION noise(seed int) RETURNS text LANGUAGE sql AS $$ SELECT string_agg(md5((seed + i)::text), '') FROM generate_series(1, %d / 32) i $$;
		CREATE TABLE huge (id int PRIMARY KEY, n int, body text, raw bytea);
		ALTER TABLE huge ALTER body SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL;
		CREATE TABLE whole (LIKE huge INCLUDING STORAGE); ALTER TABLE whole REPLICA IDENTITY FULL;
		INSERT INTO huge VALUES (1, 0, noise(1), NULL); INSERT INTO whole TABLE huge`, size), "--memory", "1GiB")
	for _, change := range []string{
		"INSERT INTO huge VALUES (2, 0, NULL, convert_to(noise(2), 'UTF8'))", "UPDATE huge SET n = 1, id = -id", "UPDATE whole SET n = 1",
	} {
		pair.Write(t, change)
		pair.Compare(t, "SELECT id, n, md5(body), md5(raw) FROM huge UNION ALL SELECT id, n, md5(body), md5(raw) FROM whole")
	}
	logPeakMemory(t, pair)
	harness.Check(t, pair.Process.Kill())
	pair.Start(t)
	pair.Call(t, "mergeout")
	pair.Compare(t, "SELECT body FROM huge")
	pair.Verify(t, 0)
	logPeakMemory(t, pair)
}
