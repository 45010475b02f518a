package exec

import (
	"math"

	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec/buffer"
	"pilaster/query/exec/hashtable"
	"pilaster/query/function"
	"pilaster/query/plan"
)

// leaders is a sieve for a Window of which only each partition's first rows are read. It
// drops a row once enough rows of its partition are ahead in the first sort key.
type leaders struct {
	*windowing
	table     *hashtable.Table
	normalize function.KeyFunc
	// ahead holds the best First keys of each partition, the worst of them first, as words that ascend.
	ahead        []int64
	scale        int32
	rows         int
	flat, normal vector.Vector
	words        []int64
	sel          []int32
}

// A sieve stops at more words than two a row, and some to start with: it would drop too few.
const (
	freeLeaders = 1 << 20
	maxLeaders  = 1 << 10
)

func (w *windowing) collect(values []plan.Expr, held *reservation) (*buffer.Buffer, error) {
	if w.First == 0 || w.First > maxLeaders || len(w.OrderBy) == 0 || w.OrderBy[0].Expr.Type().Class() == types.BytesClass {
		return w.run.collect(w.Input, values, nil, held)
	}
	// The cutoff never tightens, but has the most promising rows read first.
	return w.run.collectSifted(w.Input, values, request{cutoff: cutoffOf(w.OrderBy, w.First)}, w.newLeaders, held)
}

func (w *windowing) newLeaders() (sieve, error) {
	table, err := hashtable.New(plan.Types(w.PartitionBy))
	if err != nil {
		return nil, err
	}
	l := &leaders{windowing: w, table: table}
	if t := w.OrderBy[0].Expr.Type(); t.Class() != types.DecimalClass {
		l.normalize, err = function.OrderKey(t)
	}
	return l, err
}

func (l *leaders) size() int64 { return l.table.Size() + int64(8*cap(l.ahead)) }

func (l *leaders) pass(batch *vector.Batch) ([]int32, error) {
	words, err := l.ascending(batch.Columns[l.keys[0]])
	first := int(l.First)
	if l.rows += batch.Rows; words == nil || len(l.ahead) > 2*l.rows+freeLeaders {
		return vector.AllRows(batch.Rows), err
	}
	groups, _, err := l.table.Assign(pick(batch.Columns, l.partitions), batch.Rows)
	if err != nil {
		return nil, err
	}
	known := len(l.ahead)
	l.ahead = vector.Extend(l.ahead, first*l.table.Len())
	ahead := l.ahead
	for i := known; i < len(ahead); i++ {
		ahead[i] = math.MaxInt64
	}
	// The whole batch is noted first, since rows often arrive with the best last.
	for i, group := range groups {
		if at := first * int(group); first == 1 {
			ahead[at] = min(ahead[at], words[i])
		} else if words[i] < ahead[at] {
			replaceWorst(ahead[at:at+first], words[i])
		}
	}
	sel, kept := vector.Resize(l.sel, batch.Rows), 0
	for i, group := range groups {
		if sel[kept] = int32(i); words[i] <= ahead[first*int(group)] {
			kept++
		}
	}
	l.sel = sel
	return sel[:kept], nil
}

// replaceWorst puts word in place of the root of a max-heap.
func replaceWorst(heap []int64, word int64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= word {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = word
}

// ascending returns words that never fall where the key's order goes on, or nil if it has none.
func (l *leaders) ascending(column *vector.Vector) ([]int64, error) {
	values := column.Flat(&l.flat)
	if l.normalize != nil {
		if err := l.normalize(values, &l.normal); err != nil {
			return nil, err
		}
		values = &l.normal
	}
	if l.table.Len() == 0 {
		l.scale = values.Scale
	}
	if values.Layout != vector.Plain || values.Scale != l.scale {
		return nil, nil
	}
	flip, null := int64(0), int64(math.MaxInt64)
	if l.OrderBy[0].Descending {
		flip = -1
	}
	if l.OrderBy[0].NullsFirst {
		null = math.MinInt64
	}
	l.words = vector.Resize(l.words, values.Len())
	for i, word := range values.Words {
		l.words[i] = word ^ flip
	}
	for i, isNull := range values.Nulls {
		if isNull {
			l.words[i] = null
		}
	}
	return l.words, nil
}
