package types_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/pgtest"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func newYork() *types.Format {
	zone, _ := types.LoadZone("America/New_York")
	return &types.Format{Zone: zone, ExtraFloatDigits: 1}
}

// connect returns a session in which forms(type, text) reads text as a column of that type
// does, and gives its text and binary forms or else the SQLSTATE.
func connect(t *testing.T) *pgx.Conn {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	pgtest.Exec(t, conn, `
		set timezone = 'America/New_York';
		create type mood as enum ('sad', 'ok');
		create function forms(type text, input text) returns text language plpgsql as $$
		declare result text := (pg_input_error_info(input, type)).sql_error_code;
		begin
			if result is null then
				execute format('select concat(x, '' = '', encode(%s(x), ''hex'')) from (select %s) s(x)',
					(select typsend from pg_type where oid = type::regtype),
					case when type like 'interval %' then format('interval %L %s', input, substr(type, 10)) else format('%L::%s', input, type) end)
				into result;
			end if;
			return result;
		exception when others then
			return sqlstate;
		end $$`)
	return conn
}

func typeNamed(t *testing.T, conn *pgx.Conn, name string) (typ types.Type) {
	var definition types.Definition
	var element *string
	err := conn.QueryRow(t.Context(), `
		select oid, to_regtypemod($1), format_type(oid, nullif(to_regtypemod($1), -1)), typcategory, typlen,
			array(select enumlabel::text from pg_enum where enumtypid = t.oid order by enumsortorder),
			case when typcategory = 'A' then typelem::regtype::text end
		from pg_type t where oid = $1::regtype`, name).
		Scan(&typ.OID, &typ.Mod, &definition.Name, &definition.Category, &definition.Length, &definition.Labels, &element)
	if err != nil {
		t.Fatal(err)
	}
	if element != nil {
		definition.Element = new(typeNamed(t, conn, *element))
	}
	if !typ.IsComputed() {
		typ.Opaque = &definition
	}
	if typ.String() != definition.Name || typ.Category() != definition.Category || typ.Length() != definition.Length {
		t.Errorf("%s is described as %s, category %c, length %d", name, typ, typ.Category(), typ.Length())
	}
	return typ
}

// unreadable matches the extremes that Postgres itself prints and cannot read.
var unreadable = regexp.MustCompile(`-2562047788:00:54.775808$|^294277-01-01`)

// forms is the SQL function's twin. It also checks that both forms read back, one value at
// a time and into a vector.
func forms(typ types.Type, input string, f *types.Format) string {
	value, err := types.ParseText(typ, []byte(input), f)
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	text := types.AppendText(nil, typ, value, f)
	binary, err := types.AppendBinary(nil, typ, value)
	if err != nil {
		return err.Error()
	}
	plain, v := typ, vector.New(typ.Class())
	plain.Mod = -1
	if err = v.AppendText(plain, text, f); err == nil && (typ.IsComputed() || typ.IsEnum()) {
		if err = v.AppendBinary(typ, binary); err == nil {
			value, err = types.ParseBinary(plain, binary)
			v.AppendValue(value)
		}
	}
	if err != nil && !unreadable.Match(text) {
		return fmt.Sprintf("%s, which does not read back: %v", text, err)
	}
	for _, form := range []struct {
		binary bool
		want   []byte
	}{{false, text}, {true, binary}} {
		encode, _ := vector.NewEncoder(typ, form.binary, f)
		for row := range v.Words {
			if got := encode(nil, v, row); string(got) != string(form.want) && string(text) != "NaN" { // text drops a NaN's sign
				return fmt.Sprintf("%q, which reads back as %q", form.want, got)
			}
		}
	}
	return string(text) + " = " + hex.EncodeToString(binary)
}

func compare(t *testing.T, conn *pgx.Conn, name string, f *types.Format, inputs []string) {
	t.Helper()
	typ, differences := typeNamed(t, conn, name), 0
	for i, want := range pgtest.Value[[]string](t, conn, `select array(select forms($1, s) from unnest($2::text[]) s)`, name, inputs) {
		if got := forms(typ, inputs[i], f); got != want {
			if differences++; differences <= 10 {
				t.Errorf("%s %q is %.100s, want %.100s", name, inputs[i], got, want)
			}
		}
	}
}

// listedInputs returns the texts of testdata/inputs.txt by the name of a type.
func listedInputs(t testing.TB) map[string][]string {
	text, err := os.ReadFile("testdata/inputs.txt")
	if err != nil {
		t.Fatal(err)
	}
	inputs := map[string][]string{}
	for _, section := range strings.Split(string(text), "\n[")[1:] {
		heading, body, _ := strings.Cut(section, "]\n")
		for _, name := range regexp.MustCompile(`[^,(]+(\(.*?\))?`).FindAllString(heading, -1) {
			inputs[name] = strings.Split(strings.ReplaceAll(strings.TrimSuffix(body, "\n"), "\n", " ¦ "), " ¦ ")
		}
	}
	return inputs
}

func TestListedInputs(t *testing.T) {
	conn := connect(t)
	for name, inputs := range listedInputs(t) {
		compare(t, conn, name, newYork(), inputs)
	}
}

func generate(count int, one func(*rand.Rand) string) []string {
	r, inputs := rand.New(rand.NewPCG(1, 2)), make([]string, count)
	for i := range inputs {
		inputs[i] = one(r)
	}
	return inputs
}

// jumbles makes texts of up to n of the words, in any order.
func jumbles(n int, separator, words string) []string {
	list := strings.Fields(words)
	return generate(5000, func(r *rand.Rand) string {
		parts := make([]string, 1+r.IntN(n))
		for i := range parts {
			parts[i] = list[r.IntN(len(list))]
		}
		return strings.Join(parts, separator)
	})
}

func TestJumbledInputs(t *testing.T) {
	conn := connect(t)
	moments := jumbles(4, " ", `1999-01-08 2024-11-03 1/8/99 8-jan-2001 20010203 1999.008 jan feb 8 13 99 1999 366 04:05 01:30:06.5 24:00 040506 0405
		pm bc t j mon +05 -03:30 pst z asia/tokyo dst epoch allballs 1.5`)
	for _, name := range []string{"date", "time", "timestamp", "timestamptz"} {
		compare(t, conn, name, newYork(), moments)
	}
	compare(t, conn, "interval", newYork(), jumbles(5, " ", `1 -2 +3 1.5 -0.25 2147483647 1-2 4:05 -4:05:06.7 year mons w day h min s ms ago @`))
	compare(t, conn, "interval", newYork(), jumbles(6, "", `P P P1 T 1 -2 1.5 Y M D W H S - : 00010203`))
	for _, name := range []string{"int4", "numeric", "float8"} {
		compare(t, conn, name, newYork(), jumbles(6, "", `0 1 9 00 2147483 - + . e _ 0x 0b f`))
	}
}

func TestRandomValues(t *testing.T) {
	conn, f := connect(t), newYork()
	compare(t, conn, "numeric", f, generate(2000, func(r *rand.Rand) string {
		return fmt.Sprintf("%d%se%d", r.Int64()>>r.IntN(63)-100, strings.Repeat("90", r.IntN(3)*r.IntN(12)), r.IntN(60)-40)
	}))
	compare(t, conn, "timestamptz", f, generate(2000, func(r *rand.Rand) string {
		return string(types.AppendText(nil, types.Timestamptz, types.Value{Word: (r.Int64() + types.MinTimestamp) >> r.IntN(16)}, types.DefaultFormat))
	}))
	for name, size := range map[string]int{"float4": 32, "float8": 64} {
		compare(t, conn, name, f, generate(4000, func(r *rand.Rand) string {
			return strconv.FormatFloat(math.Ldexp(r.NormFloat64(), r.IntN(240)-120), 'g', 1+r.IntN(17), size)
		}))
	}
}

func TestOpaqueTypesHaveBinaryForms(t *testing.T) {
	conn := connect(t)
	for name, inputs := range map[string][]string{
		"json": {`{"a":  1}`}, "jsonb": {`{"a": [1, null]}`},
		"macaddr": {"08:00:2b:01:02:03"}, "varbit": {"", "101"}, "oid": {"4294967295"}, "point": {"(1.5,-2)"}, "box": {"(2,2),(0,0)"},
		"int4range": {"empty", "[1,5)", "(,5)"}, "numrange": {"(1.5,2.50]"}, "mood[]": {"{sad,ok}"},
		"int4[]": {"{}", "{1,NULL}", "{{1,2},{3,4}}", "[0:1]={7,8}"}, "text[]": {`{a,"b c","NULL","\"",""}`}, "numeric[]": {"{1.50,NaN}"},
	} {
		compare(t, conn, name, types.DefaultFormat, inputs)
	}
}

var computed = strings.Fields("bool int2 int4 int8 float4 float8 numeric text name bytea uuid date time timestamp timestamptz interval")

// FuzzInput holds that whatever is read, as text or as binary, prints and reads back the same.
func FuzzInput(f *testing.F) {
	inputs, format := listedInputs(f), newYork()
	for i, name := range computed {
		for n := 0; n < len(inputs[name]); n += 12 {
			f.Add(uint8(i), []byte(inputs[name][n]))
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, input []byte) {
		typ, _ := types.Lookup(computed[int(kind)%len(computed)])
		texts := []string{string(input)}
		if value, err := types.ParseBinary(typ, input); err == nil {
			texts = append(texts, string(types.AppendText(nil, typ, value, format)))
		}
		for _, text := range texts {
			if got := forms(typ, text, format); strings.Contains(got, ", which ") && !typ.IsText() || got == string(sqlerr.InternalError) {
				t.Errorf("%s %q is %s", typ, text, got)
			}
		}
	})
}
