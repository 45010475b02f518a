// Package randomsql writes random queries whose answers SQL fully determines.
//
// So it keeps away from what the standard leaves open: which of two equal values that print
// differently is shown, the order of adding inexact floats, and whether a row that raises an
// error is ever reached.
package randomsql

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

type kind int

const (
	integer kind = iota
	decimal
	float
	text
	boolean
	date
	timestamp
	kinds
)

var typeNames = [kinds]string{"bigint", "numeric(30,2)", "float8", "text", "boolean", "date", "timestamp"}

var literals = [kinds][]string{
	{"0", "1", "2", "3", "4", "5", "7", "-1", "-3", "12", "100"},
	{"0.00", "1.00", "2.00", "1.50", "-2.25", "3.00", "0.01", "99999.99"},
	{"0", "1", "0.5", "-2.25", "3", "1024", "2"},
	{"", "a", "b", "ab", "abc", "B", "é", "a b", "a%", "zz"},
	{"true", "false"},
	{"2020-01-01", "2020-02-29", "2020-01-02", "1999-12-31", "2021-06-15"},
	{"2020-01-01 00:00", "2020-01-01 12:30:15.5", "2020-02-29 23:59:59", "1999-12-31 06:00", "2021-06-15 00:00"},
}

type column struct {
	sql  string
	kind kind
}

var storedColumns = []struct {
	column
	declared string
}{
	{column{"s", integer}, "smallint"}, {column{"i", integer}, "integer"}, {column{"b", integer}, "bigint"},
	{column{"r", integer}, "integer NOT NULL"}, {column{"n", decimal}, "numeric(12,2)"}, {column{"f", float}, "float8"},
	{column{"t", text}, "text"}, {column{"v", text}, "varchar(8)"}, {column{"ok", boolean}, "boolean"},
	{column{"d", date}, "date"}, {column{"ts", timestamp}, "timestamp"},
}

// The tables are small, since joins multiply them. The last is larger than a batch.
var tableRows = []int{0, 1, 7, 12, 25, 40, 5000}

// Generator writes the queries of one seed.
type Generator struct {
	random *rand.Rand
	names  int
	// large is set once a query has read the large table, which it then must not read again.
	large  bool
	shared []relation // the WITH queries in scope
}

// New returns a generator.
func New(seed uint64) *Generator { return &Generator{random: rand.New(rand.NewPCG(seed, 0))} }

// Schema returns the statements that make the tables.
func Schema() string {
	var sql strings.Builder
	for table := range tableRows {
		fmt.Fprintf(&sql, "CREATE TABLE t%d (id integer PRIMARY KEY", table)
		for _, c := range storedColumns {
			fmt.Fprintf(&sql, ", %s %s", c.sql, c.declared)
		}
		sql.WriteString(");\n")
	}
	return sql.String()
}

// Rows returns statements that add or replace the rows whose ids are multiples of step.
func (g *Generator) Rows(step int) string {
	var sql strings.Builder
	for table, count := range tableRows {
		var rows []string
		for id := step; id <= count; id += step {
			values := []string{fmt.Sprint(id)}
			for _, c := range storedColumns {
				if values = append(values, g.literal(c.kind)); c.sql != "r" && g.chance(15) {
					values[len(values)-1] = "NULL"
				}
			}
			rows = append(rows, "("+strings.Join(values, ", ")+")")
		}
		if len(rows) > 0 {
			fmt.Fprintf(&sql, "DELETE FROM t%d WHERE id %% %d = 0;\nINSERT INTO t%[1]d VALUES %[3]s;\n", table, step, strings.Join(rows, ", "))
		}
	}
	return sql.String()
}

func (g *Generator) chance(percent int) bool { return g.random.IntN(100) < percent }

func choose[T any](g *Generator, options ...T) T { return options[g.random.IntN(len(options))] }

func (g *Generator) anyKind() kind {
	if g.chance(40) {
		return integer
	}
	return kind(g.random.IntN(int(kinds)))
}

func (g *Generator) literal(k kind) string {
	value := choose(g, literals[k]...)
	if k == integer || k == decimal || k == boolean {
		return "(" + value + ")"
	}
	return typeNames[k] + " '" + value + "'"
}

func (g *Generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// IsSmall reports whether a query leaves the large table alone.
func IsSmall(sql string) bool { return !strings.Contains(sql, fmt.Sprintf("t%d ", len(tableRows)-1)) }
