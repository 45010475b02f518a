package capture

import (
	"cmp"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// referring is those rows of a table that a batch's cascades may reach.
type referring struct {
	table    *catalog.Table
	identity []int
	changes  *tableBuffer // the batch's own, or nil
	indexes  []*index
	failure  error

	stored   [][]types.Value // as of the batch's start
	outdated bool            // more keys are wanted than were fetched

	// The rest is of one replay.
	at      cursor
	named   map[string][]*referrer // by identity
	effects []effect
	scratch []byte
}

type referrer struct {
	values []types.Value
	gone   bool
}

// index finds rows by the key of one reference.
type index struct {
	*Reference
	wanted map[string]bool
	words  map[int64]bool // of the first column, if it is an integer
	filter Filter
	rows   map[string][]*referrer
}

// effect is an update by a cascade or, without after, a deletion.
type effect struct {
	before, after         []types.Value
	sequence, transaction int32
}

// cursor is a place in Changes.
type cursor struct{ op, old, new int }

func (t *referring) indexFor(r *Reference) *index {
	if i := slices.IndexFunc(t.indexes, func(x *index) bool { return x.Reference == r }); i >= 0 {
		return t.indexes[i]
	}
	x := &index{Reference: r, wanted: map[string]bool{}, words: map[int64]bool{}, rows: map[string][]*referrer{}}
	x.filter = Filter{Columns: r.Columns, Bounded: t.table.Columns[r.Columns[0]].Type.Class() == types.IntClass}
	x.filter.Wants = func(columns []*vector.Vector, row int) bool {
		if x.filter.Bounded && !x.words[columns[r.Columns[0]].Value(row).Word] {
			return false
		}
		key, ok := t.keyOf(x, func(i int) types.Value { return columns[r.Columns[i]].Value(row) })
		return ok && x.wanted[string(key)]
	}
	t.indexes = append(t.indexes, x)
	return x
}

func (x *index) want(key string, first types.Value) {
	if len(x.wanted) == 0 {
		x.filter.Min, x.filter.Max = first.Word, first.Word
	}
	x.filter.Min, x.filter.Max = min(x.filter.Min, first.Word), max(x.filter.Max, first.Word)
	x.wanted[key], x.words[first.Word] = true, true
}

// keyOf returns a key that is valid until the next call. Values with a NULL among them refer to nothing.
func (t *referring) keyOf(x *index, value func(i int) types.Value) (key []byte, ok bool) {
	t.scratch = t.scratch[:0]
	for i := range x.Columns {
		v := value(i)
		if v.Null {
			return nil, false
		}
		var err error
		if t.scratch, err = x.Key(t.scratch, i, v); err != nil {
			t.failure = cmp.Or(t.failure, err)
			return nil, false
		}
	}
	return t.scratch, true
}

func valuesOf(columns []*vector.Vector, row int) []types.Value {
	values := make([]types.Value, len(columns))
	for i, v := range columns {
		values[i] = v.Value(row)
		values[i].Bytes = slices.Clone(values[i].Bytes)
	}
	return values
}

// restart goes back to the batch's start. Held counts the values that all tables have fetched.
func (t *referring) restart(store Finder, held *int) {
	if t.outdated {
		var filters []Filter
		for _, x := range t.indexes {
			filters = append(filters, x.filter)
		}
		*held -= len(t.stored) * len(t.table.Columns)
		t.stored, t.outdated = nil, false
		err := store.Find(t.table.ID, filters, func(columns []*vector.Vector, row int) error {
			if t.stored, *held = append(t.stored, valuesOf(columns, row)), *held+len(columns); *held > maxCascadeValues {
				return errCascadeTooLarge
			}
			return nil
		})
		t.failure = cmp.Or(t.failure, err)
	}
	t.at, t.effects = cursor{}, nil
	t.empty()
	for _, values := range t.stored {
		t.add(values)
	}
}

func (t *referring) empty() {
	t.named = map[string][]*referrer{}
	for _, x := range t.indexes {
		clear(x.rows)
	}
}

func (t *referring) add(values []types.Value) {
	row := &referrer{values: values}
	for _, x := range t.indexes {
		if key, ok := t.keyOf(x, func(i int) types.Value { return values[x.Columns[i]] }); ok {
			x.rows[string(key)] = append(x.rows[string(key)], row)
		}
	}
	t.scratch = t.scratch[:0]
	for _, column := range t.identity {
		t.scratch = AppendIdentity(t.scratch, values[column])
	}
	if t.named != nil { // else the table has only now been reached, and the replay will be done again
		t.named[string(t.scratch)] = append(t.named[string(t.scratch)], row)
	}
}

// catchUp replays the batch's own changes to the table that come before a place in the batch.
func (t *referring) catchUp(sequence int32) {
	for c := t.changes; c != nil && t.at.op < len(c.Ops) && c.sequence[t.at.op] < sequence; t.at.op++ {
		op := c.Ops[t.at.op]
		if op == Truncate {
			t.empty()
		}
		if op == Update || op == Delete {
			t.remove(c.Old, t.at.old)
			t.at.old++
		}
		if op == Update || op == Insert {
			if slices.ContainsFunc(t.indexes, func(x *index) bool { return x.filter.Wants(c.New, t.at.new) }) {
				t.add(valuesOf(c.New, t.at.new))
			}
			t.at.new++
		}
	}
}

func (t *referring) remove(identities []*vector.Vector, row int) {
	t.scratch = t.scratch[:0]
	for _, v := range identities {
		t.scratch = AppendIdentity(t.scratch, v.Value(row))
	}
	for _, same := range t.named[string(t.scratch)] {
		if !same.gone {
			same.gone = true
			return
		}
	}
}

// merge puts the effects among the batch's own changes to the table.
func (t *referring) merge(own *tableBuffer) {
	merged, at := NewChanges(t.table), cursor{}
	copyUpTo := func(end int) {
		oldRows, newRows := rowsTaken(own.Ops[at.op:end])
		parts := append(views(own.Old, at.old, at.old+oldRows), views(own.New, at.new, at.new+newRows)...)
		for i, v := range slices.Concat(merged.Old, merged.New) {
			v.Append(parts[i])
		}
		merged.Ops, merged.Transactions = append(merged.Ops, own.Ops[at.op:end]...), append(merged.Transactions, own.Transactions[at.op:end]...)
		at = cursor{end, at.old + oldRows, at.new + newRows}
	}
	for _, e := range t.effects {
		if end, _ := slices.BinarySearch(own.sequence, e.sequence); end > at.op {
			copyUpTo(end)
		}
		op := Update
		if e.after == nil {
			op = Delete
		}
		merged.Ops, merged.Transactions = append(merged.Ops, op), append(merged.Transactions, e.transaction)
		for i, column := range t.identity {
			merged.Old[i].AppendValue(e.before[column])
		}
		for i, value := range e.after {
			merged.New[i].AppendValue(value)
		}
	}
	copyUpTo(len(own.Ops))
	own.Changes = merged
}
