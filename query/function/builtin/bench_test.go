package builtin

import (
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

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
	} {
		call, args := &function.Call{Session: session, Rows: vector.BatchRows}, []*vector.Vector(nil)
		for _, arg := range c.args {
			call.Args, args = append(call.Args, arg.t), append(args, arg.v)
		}
		s, out := named(b, c.name, call.Args...), new(vector.Vector)
		call.Result = s.result
		b.Run(c.label, func(b *testing.B) {
			for b.Loop() {
				out.Reset(s.result.Class())
				if err := s.fn.Scalar(call, args, out); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*vector.BatchRows), "ns/row")
		})
	}
}
