package builtin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pilaster/internal/pgtest"
	"pilaster/internal/types"
	"pilaster/query/function"
)

var computedTypes = []types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text, types.Varchar, types.Bpchar,
	types.Name, types.Bytea, types.UUID, types.Date, types.Time, types.Timestamp, types.Timestamptz, types.Interval,
}

func isOperator(name string) bool { return !unicode.IsLetter(rune(name[0])) }

func scalars(name string) []*function.Function {
	return slices.DeleteFunc(slices.Clone(function.Overloads(name)), func(fn *function.Function) bool { return fn.Scalar == nil && fn.Set == nil })
}

func siteOf(fn *function.Function, args ...types.Type) site {
	s := site{fn, args, types.Of(fn.Result), `pg_catalog."` + fn.Name + `"(` + strings.TrimSuffix(strings.Repeat("%s, ", len(args)), ", ") + ")"}
	if s.result, _ = types.ByOID(fn.Result); fn.Result == function.AnyEnum {
		s.result = mood
	} else if fn.Result == function.AnyArray {
		s.result = types.TextArray // which prints as any other
	}
	if isOperator(fn.Name) {
		s.syntax = strings.Repeat("%s ", len(args)-1) + strings.ReplaceAll(fn.Name, "%", "%%") + " %s"
	}
	return s
}

func named(t testing.TB, name string, args ...types.Type) site {
	for _, fn := range scalars(name) {
		if slices.EqualFunc(fn.Args, args, func(oid types.OID, arg types.Type) bool { return oid == arg.OID }) {
			return siteOf(fn, args...)
		}
	}
	t.Fatalf("there is no %s%v", name, args)
	return site{}
}

// sites gives a function's pseudo-types some actual ones. It has none for opaque types.
func sites(fn *function.Function) (all []site) {
	for _, actual := range []types.Type{types.Int2, types.Bool, types.Numeric, types.Timestamptz} {
		var args []types.Type
		polymorphic := false
		for _, oid := range fn.Args {
			switch t := types.Of(oid); {
			case oid == function.AnyEnum:
				args = append(args, mood)
			case oid == function.Any || oid == function.AnyElement || oid == function.AnyNonArray:
				args, polymorphic = append(args, actual), true
			case t.IsComputed():
				args = append(args, t)
			default:
				return nil
			}
		}
		if fn.Variadic {
			args = append(args, types.Bpchar)
		}
		if all = append(all, siteOf(fn, args...)); !polymorphic {
			break
		}
	}
	return all
}

// combinations returns every choice from the pools or, if those are too many, a sample.
func combinations(limit int, pools ...[]string) [][]string {
	rows := [][]string{nil}
	random := rand.New(rand.NewPCG(1, 2))
	for _, pool := range pools {
		var longer [][]string
		for _, row := range rows {
			for _, value := range pool {
				longer = append(longer, append(slices.Clip(row), value))
			}
		}
		random.Shuffle(len(longer), func(i, j int) { longer[i], longer[j] = longer[j], longer[i] })
		rows = longer[:min(limit, len(longer))]
	}
	return rows
}

func poolsFor(lists map[string][]string, s site) (pools [][]string) {
	for n, arg := range s.args {
		name := typeName(types.Type{OID: arg.OID, Mod: -1, Opaque: arg.Opaque})
		pool := lists[name]
		for heading, special := range lists {
			if strings.HasPrefix(heading, fmt.Sprint(name, " ", n, " ")) && slices.Contains(strings.Fields(heading)[2:], s.fn.Name) {
				pool = special
			}
		}
		if s.fn.SeesNulls {
			pool = append(slices.Clip(pool), null, null)
		}
		pools = append(pools, pool)
	}
	return pools
}

func TestSignaturesArePostgress(t *testing.T) {
	o := newOracle(t)
	known := pgtest.Value[[]string](t, o.conn, `select array(
		select format('%s [%s] %s', proname, proargtypes, prorettype) from pg_proc union all
		select format('%s [%s] %s', oprname, concat_ws(' ', nullif(oprleft, 0), oprright), oprresult) from pg_operator)`)
	seen := map[string]bool{}
	for _, name := range function.Names() {
		for _, fn := range scalars(name) {
			signature := fmt.Sprint(fn.Name, " ", fn.Args, " ", fn.Result)
			isCast := len(fn.Args) == 1 && types.Of(fn.Result).TypeName() == fn.Name
			if seen[signature] || !isCast && !slices.Contains(known, signature) {
				t.Errorf("%s is defined twice, or Postgres lacks it", signature)
			}
			seen[signature] = true
		}
	}
}

// testedApart lists the functions whose arguments must suit each other or the session.
var testedApart = []string{"to_char", "to_date", "to_timestamp", "to_number", "current_setting", "pg_current_logfile"}

func TestEveryFunction(t *testing.T) {
	o, lists := newOracle(t), readLists(t, "arguments.txt")
	for _, name := range function.Names() {
		for _, fn := range scalars(name) {
			_, isCast := types.Builtin(name)
			if len(fn.Args) == 0 || fn.ReadsCatalog || fn.Volatility == function.Volatile || isCast && len(fn.Args) == 1 || slices.Contains(testedApart, name) {
				continue
			}
			for _, s := range sites(fn) {
				o.compare(t, s, combinations(300, poolsFor(lists, s)...))
			}
		}
	}
	o.compare(t, named(t, "to_timestamp", types.Float8), combinations(100, lists["float8"]))
}

func TestCasts(t *testing.T) {
	o, lists := newOracle(t), readLists(t, "arguments.txt")
	all := append(slices.Clip(computedTypes), mood)
	for _, from := range all {
		for _, to := range all {
			fn, _, ok := function.Cast(from, to)
			s := site{fn, []types.Type{from}, to, "%s::" + typeName(to)}
			if !ok {
				if answer := pgtest.Value[string](t, o.conn, "select try($1)", s.sql([]string{null})); answer != "error 42846" {
					t.Errorf("the cast from %s to %s is missing", from, to)
				}
			} else if fn != nil {
				o.compare(t, s, combinations(100, lists[typeName(from)]))
			}
		}
	}
}

func TestModifiers(t *testing.T) {
	o, lists := newOracle(t), readLists(t, "arguments.txt")
	for name := range strings.SplitSeq("numeric(5,2);numeric(3,0);numeric(18,4);numeric(40,20);numeric(4,-2);numeric(2,5);varchar(2);char(4);"+
		"time(0);timestamp(2);timestamptz(0);interval(1);interval year;interval day to minute", ";") {
		var to types.Type
		pgtest.Exec(t, o.conn, "drop table if exists t; create table t (c "+name+")")
		if err := o.conn.QueryRow(t.Context(), "select atttypid, atttypmod from pg_attribute where attrelid = 't'::regclass and attnum = 1").Scan(&to.OID, &to.Mod); err != nil {
			t.Fatal(err)
		}
		o.compare(t, site{function.Constrain(to), []types.Type{types.Of(to.OID)}, to, "%s::" + to.String()}, combinations(100, lists[to.TypeName()]))
	}
}

func TestFormatting(t *testing.T) {
	o, values, lists := newOracle(t), readLists(t, "arguments.txt"), readLists(t, "templates.txt")
	// Postgres's own arithmetic wraps around on these.
	for _, name := range []string{"int4", "interval"} {
		values[name] = slices.DeleteFunc(values[name], func(s string) bool { return strings.Contains(s, "21474836") || strings.Contains(s, "178000000") })
	}
	calendar := slices.Concat(lists["time templates"], lists["calendar templates"])
	for from, templates := range map[types.Type][]string{
		types.Timestamp: calendar, types.Timestamptz: calendar, types.Interval: lists["time templates"],
		types.Int4: lists["number templates"], types.Int8: lists["number templates"],
		types.Numeric: lists["number templates"], types.Float4: lists["number templates"], types.Float8: lists["number templates"],
	} {
		o.compare(t, named(t, "to_char", from, types.Text), combinations(2000, values[from.TypeName()], templates))
	}
	o.compare(t, named(t, "to_number", types.Text, types.Text), combinations(4000, lists["number texts"], lists["number templates"]))
	var pairs [][]string
	for _, pair := range lists["time texts"] {
		pairs = append(pairs, strings.Split(pair, " => "))
	}
	o.compare(t, named(t, "to_date", types.Text, types.Text), pairs)
	o.compare(t, named(t, "to_timestamp", types.Text, types.Text), pairs)
}

func TestCollatedFunctions(t *testing.T) {
	o, lists := newOracle(t), readLists(t, "arguments.txt")
	lists["text"] = append(lists["text"], "ΟΔΟΣ οδός", "İstanbul ırmak", "Привет, МИР", "e-mail", "Email", "résumé", "Resume")
	for collation := range collationNames {
		text := types.Type{OID: types.TextOID, Mod: -1, Collation: collation}
		for _, name := range []string{"lower", "upper", "initcap", "casefold"} {
			o.compare(t, named(t, name, text), combinations(100, lists["text"]))
		}
		for _, name := range []string{"~~*", "~", "~*"} {
			s := named(t, name, text, text)
			o.compare(t, s, combinations(1000, poolsFor(lists, s)...))
		}
		sortable := slices.DeleteFunc(slices.Clone(lists["text"]), func(s string) bool { return strings.Contains(s, "の") })
		o.compare(t, named(t, "<", text, text), combinations(1000, sortable, sortable))
	}
}

// randomText joins up to n of the parts.
func randomText(r *rand.Rand, n int, parts ...string) (text string) {
	for range r.IntN(n + 1) {
		text += parts[r.IntN(len(parts))]
	}
	return text
}

func TestRandomLikePatterns(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(3, 4))
	var texts, patterns []string
	for range 60 {
		texts = append(texts, randomText(r, 12, "a", "b", "ab", "é", "%"))
		patterns = append(patterns, randomText(r, 3, "%", "_")+randomText(r, 5, "a", "ab", "é", "%", "_", `\%`)+randomText(r, 2, "%"))
	}
	o.compare(t, named(t, "~~", types.Text, types.Text), combinations(3600, texts, patterns))
}

func randomRegex(r *rand.Rand, depth int) (pattern string) {
	for range 1 + r.IntN(3) {
		switch n := r.IntN(20); {
		case n == 0:
			pattern += randomText(r, 1, "^", "$", `\y`, `\m`, `\M`, "(?=a)", "(?<!b)")
			continue
		case n < 8 && depth > 0:
			pattern += "(" + randomText(r, n/6, "?:") + randomRegex(r, depth-1) + ")"
		default:
			pattern += []string{"a", "b", ".", "[ab]", "c"}[r.IntN(5)]
		}
		pattern += randomText(r, 1, "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,2}?")
	}
	if r.IntN(4) == 0 {
		pattern += "|" + randomRegex(r, depth-1)
	}
	return pattern
}

func TestRandomRegularExpressions(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(5, 6))
	var rows [][]string
	for range 5000 {
		rows = append(rows, []string{randomText(r, 8, "a", "a", "b", "c", " ", "é"), randomRegex(r, 2), `<\&:\1,\2,\3>`, "g"})
	}
	o.compare(t, named(t, "regexp_replace", types.Text, types.Text, types.Text, types.Text), rows)
}

func TestBackReferences(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(9, 10))
	var texts []string
	for range 100 {
		texts = append(texts, randomText(r, 9, "a", "a", "b", "A", " ", "é"))
	}
	patterns := strings.Fields(`(.)\1 (.)\1+ (a+)b\1 ^(.*)\1$ (\w+)\s+\1\y (.)(.)\2\1 (a)?b\1 (a)?b\1* (a|b)\1{2} (?i)(a)\1 (.+?)\1 ((.)\2)+
		(^a)\1 (a*)\1b (a)|b\1 (.)(?:\1|b)\1? \1(a) (a\1) (a)(?=\1) (a)[\1] (a)\2 (.)\1*? (a*)*\1`)
	o.compare(t, named(t, "regexp_replace", types.Text, types.Text, types.Text, types.Text), combinations(3000, texts, patterns, []string{`<\&:\1>`}, []string{"g"}))
}

// An expression that lasts for many rows runs as an automaton.
func TestRandomExpressionsOverManyRows(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(11, 12))
	var texts, patterns []string
	for range 60 {
		texts = append(texts, randomText(r, 8, "a", "a", "b", "c", "\n", "é"))
		patterns = append(patterns, randomText(r, 1, "(?n)", "(?i)")+randomText(r, 1, "^")+randomRegex(r, 2)+randomText(r, 1, "$", "é"))
	}
	patterns = append(patterns, `\y\w+\y`, `(?<![ab]+)c`, `(?<=a.)\w+?`, `\w(?!b|c$)`, `(a|b)(?=\1|c)`)
	o.compare(t, named(t, "~", types.Text, types.Text), combinations(3600, texts, patterns))
	o.compare(t, named(t, "regexp_replace", types.Text, types.Text, types.Text, types.Text), combinations(3600, texts, patterns, []string{`<\&:\1,\2>`}, []string{"g"}))
}

func TestRandomNumerics(t *testing.T) {
	o, r := newOracle(t), rand.New(rand.NewPCG(7, 8))
	digits := strings.Split("00123456799", "")
	number := func(whole, fraction int) string {
		return randomText(r, 1, "", "-") + "0" + randomText(r, whole, digits...) + "." + randomText(r, fraction, digits...)
	}
	for name, sizes := range map[string][4]int{
		"+": {22, 22, 22, 22}, "-": {18, 3, 18, 3}, "*": {12, 10, 12, 10}, "/": {20, 8, 10, 8}, "%": {20, 8, 6, 8}, "<": {2, 20, 2, 20},
		"power": {3, 4, 2, 1}, "log": {3, 5, 9, 9},
	} {
		var pairs, singles [][]string
		for range 500 {
			pairs = append(pairs, []string{number(sizes[0], sizes[1]), number(sizes[2], sizes[3])})
			singles = append(singles, []string{number(4, 12)})
		}
		o.compare(t, named(t, name, types.Numeric, types.Numeric), pairs)
		for _, name := range []string{"sqrt", "ln", "exp", "round", "ceil"} {
			o.compare(t, named(t, name, types.Numeric), singles[:60])
		}
	}
}
