// Package locator finds the row version that a change names, by key or, in a table without
// one, by all its values.
//
// It looks in the delta trees first. A table in key order is its own index: a key leads to
// one partition, and is sought in each of its few slices. Any other table keeps runs:
// containers that map the codes of its rows to their storage keys, sorted by code and merged
// in tiers like an LSM tree. Its rows are sorted by storage key, so that leads to them in
// the same way. Either way a look-up is a logarithmic number of searches, and since a batch
// is sorted first, it loads no block twice.
package locator

import (
	"cmp"

	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/vector"
)

// ErrMissing is the error of a change that names a row which the table does not have.
var ErrMissing = capture.ErrMissing

// Request names row versions that are about to be deleted.
type Request struct {
	IDs   deltastore.Identities
	Codes []int64 // for each row of IDs
	Rows  []int32 // the rows of IDs that are wanted; equal ones get different versions
	// Lenient leaves the place of a missing row zero, and does not fail.
	Lenient bool
}

// Locator keeps the working space of look-ups. It is used within an Update.
type Locator struct {
	Request
	generation *state.Generation
	places     []state.Place
	columns    columnstore.Keys

	stored  storedRows
	scratch vector.Vector
}

// Find returns the place of each wanted row. The result is valid until Release.
func (l *Locator) Find(g *state.Generation, request Request) ([]state.Place, error) {
	l.Request, l.generation = request, g
	l.places = vector.Resize(l.places, len(l.Rows))
	clear(l.places)
	if len(l.Rows) == 0 {
		return nil, nil
	}
	l.stored.reset(g.Ranges(), g.Schema)
	find := l.findByCode
	if g.KeyOrder {
		find = l.findByKey
	}
	err := find()
	return l.places, cmp.Or(l.stored.failure(), err)
}

// Release lets go of the chunks and blocks that the last Find met.
func (l *Locator) Release() {
	clear(l.places)
	*l = Locator{places: l.places[:0], columns: l.columns}
}

// gather returns the wanted rows of the given columns.
func (l *Locator) gather(columns ...[]int64) columnstore.Keys {
	l.columns = vector.Extend(l.columns, len(columns))
	for i, column := range columns {
		l.columns[i] = vector.Resize(l.columns[i], len(l.Rows))
		for n, row := range l.Rows {
			l.columns[i][n] = column[row]
		}
	}
	return l.columns[:len(columns)]
}

func (l *Locator) findByKey() error {
	columns := make([][]int64, len(l.IDs))
	for i, v := range l.IDs {
		columns[i] = v.Words
	}
	keys := l.gather(columns...)
	var key []int64
	for _, n := range keys.Order() {
		key = keys.Row(key, n)
		if l.takeFrom(l.generation.Partitions[l.stored.enter(key)], n) {
			continue
		}
		if !l.stored.find(key, &l.places[n]) && !l.Lenient {
			return ErrMissing
		}
	}
	return nil
}

// takeFrom looks for the nth wanted row in a partition's delta trees.
func (l *Locator) takeFrom(p *state.Partition, n int32) bool {
	wanted := int(l.Rows[n])
	for delta := range p.Deltas() {
		if chunk, row := delta.Take(l.Codes[wanted], l.IDs, wanted); chunk != nil {
			l.places[n] = state.Place{Chunk: chunk, Row: int32(row), StorageKey: deltastore.StorageKeys(chunk.Columns()).Words[row]}
			return true
		}
	}
	return false
}
