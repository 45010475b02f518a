package builtin

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
	"pilaster/query/function/array"
)

// processorTime is in nanoseconds. Unlike the clock, it means something on a busy machine.
func processorTime(b *testing.B) int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		b.Fatal(err)
	}
	return now.Nano()
}

// benchmarked is named, but also finds casts, array comparisons and variadic functions.
func benchmarked(b *testing.B, name string, args []types.Type) site {
	if to, isCast := types.Builtin(name); isCast {
		fn, _, _ := function.Cast(args[0], to)
		return site{fn: fn, result: to}
	}
	switch {
	case name == "ANY":
		return site{fn: array.Quantifier{Operator: function.Operator("<", args[0], args[0])}.Function(), result: types.Bool}
	case args[0].IsArray():
		return site{fn: function.Operator(name, args[0], args[1]), result: types.Bool}
	}
	for _, fn := range scalars(name) {
		if fn.Variadic {
			return siteOf(fn, args...)
		}
	}
	return named(b, name, args...)
}

// BenchmarkKernels times the calls that TPC-H and dashboards spend their time in.
func BenchmarkKernels(b *testing.B) {
	r, session := rand.New(rand.NewPCG(1, 1)), local(nil).session
	type column struct {
		t types.Type
		v *vector.Vector
	}
	words := func(t types.Type, scale int32, lo, hi int64) column {
		v := vector.New(t.Class())
		for range vector.BatchRows {
			v.AppendWord(lo + r.Int64N(hi-lo+1))
		}
		v.Scale = scale
		v.SetBounds(lo, hi)
		return column{t, v}
	}
	constant := func(t types.Type, text string) column {
		value, _ := types.ParseText(t, []byte(text), &session.Format)
		v := new(vector.Vector)
		v.Repeat(t.Class(), value, vector.BatchRows)
		v.Const = true
		return column{t, v}
	}
	comments := column{types.Text, vector.New(types.BytesClass)}
	vocabulary := strings.Split("special ,requests ,furiously ,slyly ,packages ,sleep ,regular ,deposits ,pending ,the ,express ,above ,ideas ,carefully ,final ,ironic ", ",")
	for range vector.BatchRows {
		comments.v.AppendBytes([]byte("about " + randomText(r, 12, vocabulary...)))
	}
	price, discount, date := words(types.Numeric, 2, 100, 1e7), words(types.Numeric, 2, 0, 10), words(types.Date, 0, -2922, -365)
	moment := words(types.Timestamp, 0, 0, 1e15)
	parsed := func(t types.Type, text func() string) column {
		v := vector.New(t.Class())
		for range vector.BatchRows {
			if err := v.AppendText(t, []byte(text()), &session.Format); err != nil {
				b.Fatal(err)
			}
		}
		return column{t, v}
	}
	text := func(s string) column { return constant(types.Text, s) }
	float := parsed(types.Float8, func() string { return fmt.Sprint(float64(1+r.IntN(9973)) / 7) })
	list := func(element types.Type, format string) column {
		t, _ := types.ArrayOf(element)
		return parsed(t, func() string {
			return fmt.Sprintf(format, float64(r.IntN(1e4))/7, float64(r.IntN(1e4))/3, float64(r.IntN(1e4))/11)
		})
	}
	floats, numerics := list(types.Float8, "{%v,%v,%v}"), list(types.Numeric, "{%.2f,%.2f,%.2f}")
	whole := words(types.Int8, 0, 0, 4e9)
	digits := parsed(types.Text, func() string { return fmt.Sprint(r.IntN(1e5)) })
	address := parsed(types.Text, func() string {
		return fmt.Sprintf("User %d@host%d.example, %012x", r.IntN(1e6), r.IntN(977), r.Int64N(1<<48))
	})
	clock := parsed(types.Text, func() string { return time.Unix(r.Int64N(2e9), 0).UTC().Format(time.DateTime) })
	for _, c := range []struct {
		label, name string
		args        []column
	}{
		{"subtract", "-", []column{constant(types.Numeric, "1"), discount}},
		{"multiply", "*", []column{price, discount}},
		{"divide", "/", []column{price, words(types.Numeric, 2, 1, 5000)}},
		{"dates", "<", []column{date, words(types.Date, 0, -2922, -365)}},
		{"equal", "=", []column{comments, constant(types.Text, "about the ")}},
		{"like", "!~~", []column{comments, constant(types.Text, "%special%requests%")}},
		{"rare", "~~", []column{comments, constant(types.Text, "%Customer%Complaints%")}},
		{"prefix", "~~", []column{comments, constant(types.Text, "forest%")}},
		{"suffix", "~~", []column{comments, constant(types.Text, "%BRASS")}},
		{"regex", "~", []column{comments, constant(types.Text, "special.*requests")}},
		{"substring", "substring", []column{comments, constant(types.Int4, "1"), constant(types.Int4, "2")}},
		{"year", "extract", []column{constant(types.Text, "year"), date}},
		{"hour", "extract", []column{constant(types.Text, "hour"), moment}},
		{"month", "date_trunc", []column{constant(types.Text, "month"), moment}},
		{"interval", "+", []column{date, constant(types.Interval, "30 days")}},
		{"square", "power", []column{price, constant(types.Numeric, "2")}},
		{"fifth", "power", []column{price, constant(types.Numeric, "5")}},
		{"power", "power", []column{price, constant(types.Numeric, "1.5")}},
		{"sqrt", "sqrt", []column{price}},
		{"ln", "ln", []column{price}},
		{"log", "log", []column{price}},
		{"exp", "exp", []column{discount}},
		{"float power", "power", []column{float, constant(types.Float8, "1.5")}},
		{"float ln", "ln", []column{float}},
		{"sin", "sin", []column{float}},
		{"format", "format", []column{text("%s-%s"), whole, digits}},
		{"quote", "quote_ident", []column{digits}},
		{"join", "||", []column{address, digits}},
		{"translate", "translate", []column{address, text("abc@"), text("xyz")}},
		{"print number", "to_char", []column{price, text("999G999D00")}},
		{"print float", "to_char", []column{float, text("999G999D00")}},
		{"print time", "to_char", []column{moment, text("Dy DD MON YYYY HH24:MI")}},
		{"read time", "to_timestamp", []column{clock, text("YYYY-MM-DD HH24:MI:SS")}},
		{"read number", "to_number", []column{digits, text("99999")}},
		{"capture", "substring", []column{address, text("@([a-z0-9]+)")}},
		{"captures", "regexp_match", []column{address, text(`(\d+)@(.*)\.(\w+)`)}},
		{"replace", "regexp_replace", []column{address, text("[0-9]+"), text("#"), text("g")}},
		{"numerics", "<", []column{numerics, numerics}},
		{"any float", "ANY", []column{float, floats}},
		{"bigint to text", "text", []column{whole}},
		{"numeric to text", "text", []column{price}},
		{"float to text", "text", []column{float}},
		{"text to int", "int4", []column{digits}},
		{"text to numeric", "numeric", []column{digits}},
		{"text to float", "float8", []column{digits}},
	} {
		call, args := &function.Call{Session: session, Rows: vector.BatchRows}, []*vector.Vector(nil)
		for _, arg := range c.args {
			call.Args, args = append(call.Args, arg.t), append(args, arg.v)
		}
		s, out := benchmarked(b, c.name, call.Args), new(vector.Vector)
		call.Result = s.result
		b.Run(c.label, func(b *testing.B) {
			start := processorTime(b)
			for b.Loop() {
				out.Reset(s.result.Class())
				if err := s.fn.Scalar(call, args, out); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(processorTime(b)-start)/float64(b.N*vector.BatchRows), "cpu-ns/row")
		})
	}
}
