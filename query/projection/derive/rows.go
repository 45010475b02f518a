package derive

import (
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/vector"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
)

// Rows is some rows in memory, as a vector for each of at least one column.
type Rows []*vector.Vector

func newRows(columns []plan.Column) Rows {
	return tree.Map(columns, func(column plan.Column) *vector.Vector { return vector.New(column.Type.Class()) })
}

// Len returns the number of rows.
func (r Rows) Len() int { return r[0].Len() }

func (r Rows) size() (bytes int64) {
	for _, v := range r {
		bytes += v.Size()
	}
	return bytes
}

func (r Rows) add(other Rows) {
	for i, v := range r {
		v.Append(other[i])
	}
}

func (r Rows) pick(sel []int32) Rows {
	return tree.Map(r, func(v *vector.Vector) *vector.Vector {
		picked := vector.New(v.Class)
		picked.AppendRows(v, sel)
		return picked
	})
}

func (r Rows) keys() columnstore.Keys {
	return tree.Map(r, func(v *vector.Vector) []int64 { return v.Words })
}

// numbering gives a number to each different row, by its very bytes.
type numbering struct {
	newest map[int64]int32 // by code, 1 + a number
	rows   []numbered
}

type numbered struct {
	deltastore.Identities
	row  int
	next int32 // with the same code, as in newest
}

// number returns the number of each row.
func (n *numbering) number(rows Rows) []int32 {
	if n.newest == nil {
		n.newest = make(map[int64]int32, rows.Len())
	}
	ids, numbers := deltastore.Identities(rows), make([]int32, rows.Len())
	for row, code := range ids.Codes(nil, 0, rows.Len()) {
		at := n.newest[code]
		for at > 0 && !ids.Same(row, n.rows[at-1].Identities, n.rows[at-1].row) {
			at = n.rows[at-1].next
		}
		if at == 0 {
			n.rows = append(n.rows, numbered{ids, row, n.newest[code]})
			at = int32(len(n.rows))
			n.newest[code] = at
		}
		numbers[row] = at - 1
	}
	return numbers
}

// distinct returns the first of the rows that are alike in the given columns of theirs.
func (r Rows) distinct(by Rows) Rows {
	var firsts []int32
	for row, number := range new(numbering).number(by) {
		if int(number) == len(firsts) {
			firsts = append(firsts, int32(row))
		}
	}
	return r.pick(firsts)
}

// cancel drops the pairs of an added and a removed row that are alike in their first so many columns.
func cancel(added, removed Rows, columns int) (Rows, Rows) {
	if added.Len() == 0 || removed.Len() == 0 || columns == 0 {
		return added, removed
	}
	var n numbering
	come, gone := n.number(added[:columns]), n.number(removed[:columns])
	surplus := make([]int, len(n.rows))
	for _, number := range come {
		surplus[number]++
	}
	for _, number := range gone {
		surplus[number]--
	}
	left := func(numbers []int32, sign int) (sel []int32) {
		for row, number := range numbers {
			if surplus[number]*sign > 0 {
				surplus[number] -= sign
				sel = append(sel, int32(row))
			}
		}
		return sel
	}
	return added.pick(left(come, 1)), removed.pick(left(gone, -1))
}
