// Package window registers the functions that exist only with OVER.
package window

import (
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function"
)

func register(name string, result types.OID, kernel function.WindowKernel, args ...types.OID) {
	function.Register(&function.Function{Name: name, Args: args, Result: result, SeesNulls: true, Window: kernel})
}

func init() {
	register("row_number", types.Int8OID, rowNumber)
	register("rank", types.Int8OID, ranking(func(p place) int64 { return p.before + 1 }))
	register("dense_rank", types.Int8OID, ranking(func(p place) int64 { return p.runs + 1 }))
	register("percent_rank", types.Float8OID, ranking(func(p place) int64 {
		return vector.FloatWord(float64(p.before) / float64(max(p.rows-1, 1)))
	}))
	register("cume_dist", types.Float8OID, ranking(func(p place) int64 {
		return vector.FloatWord(float64(p.through) / float64(p.rows))
	}))
	register("ntile", types.Int4OID, ntile, types.Int4OID)

	const value = function.AnyElement
	for name, direction := range map[string]int64{"lag": -1, "lead": 1} {
		register(name, value, neighbour(direction), value)
		register(name, value, neighbour(direction), value, types.Int4OID)
		register(name, value, neighbour(direction), value, types.Int4OID, value)
	}
	register("first_value", value, nthValue, value)
	register("nth_value", value, nthValue, value, types.Int4OID)
	register("last_value", value, lastValue, value)
}

func rowNumber(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
	words := out.Alloc(types.IntClass, rows.Len())
	for i, to := range rows.Partitions[1:] {
		partition := words[rows.Partitions[i]:to]
		for row := range partition {
			partition[row] = rows.Before + int64(row+1)
		}
	}
	return nil
}

// place is where a run of peers stands in a partition of so many rows.
type place struct {
	before, through int64 // rows, without and with the run
	runs            int64 // before it
	rows            int64
}

func ranking(rank func(place) int64) function.WindowKernel {
	return func(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
		words, peers := out.Alloc(out.Class, rows.Len()), rows.Peers
		for i, to := range rows.Partitions[1:] {
			origin := rows.Before - int64(rows.Partitions[i])
			for runs := rows.RunsBefore; peers[0] < to; runs, peers = runs+1, peers[1:] {
				word := rank(place{origin + int64(peers[0]), origin + int64(peers[1]), runs, origin + int64(to) + rows.After})
				for row := peers[0]; row < peers[1]; row++ {
					words[row] = word
				}
			}
		}
		return nil
	}
}

func ntile(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
	arg := rows.Args[0]
	for i, to := range rows.Partitions[1:] {
		// The count of buckets is read from the partition's first row that has one.
		from, size := rows.Partitions[i], rows.Before+int64(to-rows.Partitions[i])+rows.After
		for ; from < to && arg.IsNull(int(from)); from++ {
			out.AppendNull()
		}
		if from == to {
			continue
		}
		buckets := arg.Words[from]
		if buckets <= 0 {
			return sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
		}
		small, larger := size/buckets, size%buckets
		for row := rows.Before; row < rows.Before+int64(to-from); row++ {
			if inLarger := larger * (small + 1); row < inLarger {
				out.AppendWord(row/(small+1) + 1)
			} else {
				out.AppendWord(larger + (row-inLarger)/small + 1)
			}
		}
	}
	return nil
}

const noRow = -1

func neighbour(direction int64) function.WindowKernel {
	return func(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
		args, total := rows.Args, int32(rows.Len())
		values, sources := args[0], make([]int32, total)
		if len(args) == 3 {
			values = values.Clone()
			values.Append(args[2])
		}
		for i, to := range rows.Partitions[1:] {
			for row, from := rows.Partitions[i], rows.Partitions[i]; row < to; row++ {
				source := int64(row) + direction
				if len(args) > 1 {
					source = int64(row) + direction*args[1].Words[row]
				}
				switch {
				case len(args) > 1 && args[1].IsNull(int(row)):
					sources[row] = noRow
				case source >= int64(from) && source < int64(to):
					sources[row] = int32(source)
				case len(args) == 3:
					sources[row] = total + row
				default:
					sources[row] = noRow
				}
			}
		}
		out.GatherOrNull(values, sources)
		return nil
	}
}

func nthValue(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
	parts, err := rows.Frames()
	if err != nil {
		return err
	}
	sources := make([]int32, rows.Len())
	for row := range sources {
		sources[row] = noRow
		skip := int64(0)
		if len(rows.Args) > 1 {
			if rows.Args[1].IsNull(row) {
				continue
			}
			if skip = rows.Args[1].Words[row] - 1; skip < 0 {
				return sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
		}
		for _, part := range parts {
			length := int64(max(part.To[row]-part.From[row], 0))
			if skip < length {
				sources[row] = part.From[row] + int32(skip)
				break
			}
			skip -= length
		}
	}
	out.GatherOrNull(rows.Args[0], sources)
	return nil
}

func lastValue(_ *function.Call, rows *function.WindowRows, out *vector.Vector) error {
	parts, err := rows.Frames()
	if err != nil {
		return err
	}
	sources := make([]int32, rows.Len())
	for row := range sources {
		sources[row] = noRow
		for _, part := range parts {
			if part.From[row] < part.To[row] {
				sources[row] = part.To[row] - 1
			}
		}
	}
	out.GatherOrNull(rows.Args[0], sources)
	return nil
}
