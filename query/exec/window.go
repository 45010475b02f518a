package exec

import (
	"slices"
	"sync"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/eval"
	"pilaster/query/exec/frame"
	"pilaster/query/exec/grouping"
	"pilaster/query/exec/hashtable"
	"pilaster/query/exec/order"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// windowTaskRows is the size from which some whole partitions are a task for a worker.
const windowTaskRows = 16 * vector.BatchRows

// callBytesPerRow is about what a call needs for its frames, its merges and its result.
const callBytesPerRow = 56

// windowing is a Window as all its workers see it. It refers to values by their place in rows.
type windowing struct {
	*plan.Window
	run              *run
	rows             *buffer.Buffer
	partitions, keys []int
	calls            []windowCall
	outputs          []int // places in rows or, past those, in calls
}

type windowCall struct {
	plan.WindowCall
	frame             *frame.Frame
	args, frameInputs []int
	filter            int
	carry             function.Accumulator // of the partition's rows that are no longer at hand, or nil
}

func (r *run) window(n *plan.Window, req request, out consumer) error {
	w := &windowing{Window: n, run: r}
	var values []plan.Expr
	placeAll := func(exprs ...plan.Expr) []int {
		places := make([]int, len(exprs))
		for i, e := range exprs {
			values, places[i] = place(values, e)
		}
		return places
	}
	_, carried := columnList(req.columns).split(plan.Defined(n))
	placeAll(carried.refs()...)
	w.partitions = placeAll(n.PartitionBy...)
	for _, key := range n.OrderBy {
		w.keys = append(w.keys, placeAll(key.Expr)...)
	}
	for _, call := range n.Calls {
		f, err := frame.New(call.Frame, n.OrderBy, r.Session)
		if err != nil {
			return err
		}
		c := windowCall{WindowCall: call, frame: f, frameInputs: placeAll(f.Inputs()...)}
		for _, arg := range call.Args {
			if call.Filter != nil { // it guards the arguments
				arg = &plan.Case{Whens: []plan.When{{If: call.Filter, Then: arg}}, Else: &plan.Const{Value: types.Null, T: arg.Type()}, T: arg.Type()}
			}
			c.args = append(c.args, placeAll(arg)...)
		}
		if call.Filter != nil {
			c.filter = placeAll(call.Filter)[0]
		}
		w.calls = append(w.calls, c)
	}
	for _, column := range req.columns {
		at := carried.index(column.ID)
		if at < 0 {
			at = len(values) + columnList(plan.Defined(n)).index(column.ID)
		}
		w.outputs = append(w.outputs, at)
	}
	var onDisk func() error
	stream := w.newStream(out)
	switch {
	case !r.divisible(n.Input) && stream != nil:
		onDisk = func() error { return stream.stream(values) }
	case r.divisible(n.Input) && (len(n.PartitionBy) > 0 || stream != nil):
		onDisk = func() error {
			from := request{columns: columnList(nil).reading(values...)}
			return r.byPartition(n.Input, from, n.PartitionBy, func(input plan.Node, keys []plan.Expr) error {
				return r.window(&plan.Window{Input: input, PartitionBy: keys, OrderBy: n.OrderBy, Calls: n.Calls, First: n.First}, req, out)
			})
		}
	}
	return r.attempt(n, func(held *reservation) (err error) {
		defer func() { w.rows = nil }()
		if w.rows, err = w.collect(values, held); err != nil || w.rows.Rows == 0 {
			return err
		}
		return w.partition(held, out)
	}, onDisk)
}

// partition divides the rows into tasks, and runs them.
func (w *windowing) partition(held *reservation, out consumer) error {
	var reserved int64
	index, err := hashtable.NewIndex(plan.Types(w.PartitionBy), pick(w.rows.Columns, w.partitions), w.rows.Rows, func(size int64) error {
		return w.run.track(held, &reserved, size)
	})
	if err != nil {
		return err
	}
	starts := index.Starts
	if starts == nil {
		starts = vector.Sequence(w.rows.Rows + 1)
	}
	var tasks [][]int32
	for first, end := 0, 1; end < len(starts); end++ {
		if starts[end]-starts[first] >= windowTaskRows || end == len(starts)-1 {
			tasks, first = append(tasks, starts[first:end+1]), end
		}
	}
	// The memory for the largest tasks is claimed now, while the window can still start again on disk.
	largest := 0
	for _, task := range tasks {
		largest = max(largest, int(task[len(task)-1]-task[0]))
	}
	rowBytes := order.BytesPerRow + 9*len(w.rows.Columns) + callBytesPerRow*len(w.calls)
	if err := held.grow(int64(min(largest*w.run.workers, w.rows.Rows) * rowBytes)); err != nil {
		return err
	}
	return w.run.parallel(len(tasks), func(worker, task int) error {
		return w.compute(index.Rows, tasks[task], len(tasks) == 1, func(batch *vector.Batch) error { return out(worker, batch) })
	})
}

// compute gives out the rows of some partitions, which begin at the given places in members.
func (w *windowing) compute(members, starts []int32, alone bool, out func(*vector.Batch) error) error {
	members = members[starts[0]:starts[len(starts)-1]]
	held := w.run.reserve()
	defer held.release()
	columns := w.rows.Columns
	if len(members) <= 4*windowTaskRows { // the rows lie anywhere, and are then fetched from memory only once
		columns, members = new(vector.Scratch).Gather(columns, members).Columns, vector.AllRows(len(members))
	}
	rows, sorted, err := w.arrange(columns, members, starts, alone)
	if err != nil {
		return err
	}
	columns = new(vector.Scratch).Gather(columns, sorted).Columns
	for i := range w.calls {
		result := vector.New(w.calls[i].Column.Type.Class())
		if err := w.call(&w.calls[i], *rows, columns, result, held); err != nil {
			return err
		}
		columns = append(slices.Clip(columns), result)
	}
	var views vector.Scratch
	columns = pick(columns, w.outputs)
	for from := 0; from < len(sorted); from += vector.BatchRows {
		if err := w.run.check(); err != nil {
			return err
		}
		if err := out(views.View(columns, from, min(from+vector.BatchRows, len(sorted)))); err != nil {
			return err
		}
	}
	return nil
}

// arrange sorts each partition. A task that is alone has all workers for that.
func (w *windowing) arrange(columns []*vector.Vector, members, starts []int32, alone bool) (rows *function.WindowRows, sorted []int32, err error) {
	partition := vector.New(types.IntClass)
	numbers := partition.Alloc(types.IntClass, len(members))
	for i, end := range starts[1:] {
		for row := starts[i]; row < end; row++ {
			numbers[row-starts[0]] = int64(i)
		}
	}
	keys := slices.Concat([]plan.SortKey{{Expr: &plan.Const{T: types.Int8}}}, w.OrderBy)
	sorter, err := order.New(keys, w.run.check)
	if err != nil {
		return nil, nil, err
	}
	if alone {
		sorter.Parallel = w.run.tasks
	}
	values := new(vector.Scratch).Gather(pick(columns, w.keys), members).Columns
	if sorted, err = sorter.Sort(slices.Concat([]*vector.Vector{partition}, values), len(members)); err != nil {
		return nil, nil, err
	}
	rows = &function.WindowRows{Partitions: sorter.Runs(sorted, 1), Peers: sorter.Runs(sorted, len(keys))}
	for i, at := range sorted {
		sorted[i] = members[at]
	}
	return rows, sorted, nil
}

func (w *windowing) call(c *windowCall, rows function.WindowRows, columns []*vector.Vector, out *vector.Vector, held *reservation) error {
	rows.Args = new(vector.Scratch).Flat(pick(columns, c.args))
	rows.Frames = sync.OnceValues(func() ([]function.FramePart, error) {
		return c.frame.Parts(&rows, new(vector.Scratch).Flat(pick(columns, c.frameInputs)))
	})
	call := eval.NewCall(c.Args, c.Column.Type, w.run.Session)
	if c.Fn.Window != nil {
		return c.Fn.Window(call, &rows, out)
	}
	if len(c.Args) == 0 && c.Filter == nil && c.carry == nil { // count(*)
		return frame.Sizes(&rows, out)
	}
	var reserved int64
	aggregation := frame.Aggregation{
		New: func() (function.Accumulator, error) { return c.Fn.Aggregate(call) }, Carry: c.carry, Update: c.updater(columns),
		Check: func(size int64) error {
			return w.run.track(held, &reserved, max(size-int64(callBytesPerRow*rows.Len()), 0))
		},
	}
	return aggregation.Run(c.frame, &rows, out)
}

// updater returns a function that adds the call's arguments in some rows to their groups.
func (c *windowCall) updater(columns []*vector.Vector) func(accumulator function.Accumulator, groups []int32, from, to int) error {
	var (
		feeder      grouping.Feeder
		views, kept vector.Scratch
		filter      vector.Vector
		passed      []int32
	)
	return func(accumulator function.Accumulator, groups []int32, from, to int) error {
		args := views.View(pick(columns, c.args), from, to).Columns
		if c.Filter != nil {
			filter.View(columns[c.filter], from, to)
			if passed = eval.SelectTrue(passed, &filter); len(passed) == 0 {
				return nil
			}
			args, groups = kept.Gather(args, passed).Columns, eval.Pick(slices.Clone(groups), passed)
		}
		return feeder.Update(accumulator, c.Fn, len(args), groups, args)
	}
}
