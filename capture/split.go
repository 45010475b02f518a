package capture

import (
	"slices"

	"pilaster/internal/vector"
)

// Split returns a batch of the first n transactions, and one of the rest. Both are views of b,
// which must have no Edit, and at least n commits. n must not be 0.
func (b *Batch) Split(n int) (first, rest *Batch) {
	first = &Batch{Commits: b.Commits[:n], Resume: b.Commits[n-1].Position}
	rest = &Batch{Commits: b.Commits[n:], Resume: b.Resume}
	for _, changes := range b.Tables {
		at, _ := slices.BinarySearch(changes.Transactions, int32(n))
		if at > 0 {
			first.Tables = append(first.Tables, changes.slice(0, at, 0))
		}
		if at < len(changes.Ops) {
			rest.Tables = append(rest.Tables, changes.slice(at, len(changes.Ops), int32(n)))
		}
	}
	return first, rest
}

// slice returns the ops from..to-1, with their transactions counted from the given one.
func (c *Changes) slice(from, to int, transaction int32) *Changes {
	oldFrom, newFrom := rowsTaken(c.Ops[:from])
	oldTo, newTo := rowsTaken(c.Ops[:to])
	part := *c
	part.Ops, part.Transactions, part.Unchanged, part.Premises = c.Ops[from:to], nil, nil, nil
	part.Old, part.New = views(c.Old, oldFrom, oldTo), views(c.New, newFrom, newTo)
	for _, t := range c.Transactions[from:to] {
		part.Transactions = append(part.Transactions, t-transaction)
	}
	for _, cell := range c.Unchanged {
		if row := int(cell.Row); newFrom <= row && row < newTo {
			part.Unchanged = append(part.Unchanged, Cell{Row: int32(row - newFrom), Column: cell.Column})
		}
	}
	for _, premise := range c.Premises {
		if premise.Row -= int32(newFrom); 0 <= premise.Row && int(premise.Row) < newTo-newFrom {
			part.Premises = append(part.Premises, premise)
		}
	}
	return &part
}

func rowsTaken(ops []Op) (oldRows, newRows int) {
	for _, op := range ops {
		if op == Update || op == Delete {
			oldRows++
		}
		if op == Update || op == Insert {
			newRows++
		}
	}
	return oldRows, newRows
}

func views(vectors []*vector.Vector, from, to int) []*vector.Vector {
	parts := make([]*vector.Vector, len(vectors))
	for i, v := range vectors {
		parts[i] = new(vector.Vector)
		parts[i].View(v, from, to)
	}
	return parts
}
