package apply

import (
	"errors"
	"fmt"
	"slices"

	"pilaster/apply/locator"
	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// maxKeptHeap keeps the buffer of one huge value from staying in memory.
const maxKeptHeap = 4 << 20

// applier applies one table's changes at a time, and keeps its working space between them.
type applier struct {
	files *state.Files
	// spillBytes is how much of unchanged values a batch may bring into the delta trees.
	spillBytes int64
	// lengthy says that the batch's commits lie far apart. Its passing versions then go to the delta trees, from where each
	// expires in its own time.
	lengthy bool

	writer     *state.Writer
	generation *state.Generation
	rows       []*vector.Vector // Changes.New, with no cell of the identity left out

	effect    effect
	unchanged unchanged
	premises  []capture.Premise // not yet checked
	locator   locator.Locator
	lenient   lenientSpace
	places    []state.Place // for each of effect.wanted
	deletions deltastore.Deletions
	survivors []int32
	staged    []*vector.Vector

	passing      []int32
	passingSpace deltastore.Passing
}

// apply takes the epoch of the batch's first transaction, and returns the generation that the
// changes end in. Trouble that concerns this table alone spoils that, and is no error.
func (a *applier) apply(w *state.Writer, g *state.Generation, c *capture.Changes, first catalog.Epoch) (*state.Generation, error) {
	a.writer, a.generation, a.premises = w, g, c.Premises
	defer a.release()
	err := a.applyAll(c, first)
	if errors.Is(err, locator.ErrMissing) || errors.Is(err, errMalformed) || errors.Is(err, capture.ErrNoOldRow) || errors.Is(err, capture.ErrFalsePremise) {
		w.Spoil(a.generation, err)
		return a.generation, nil
	}
	return a.generation, w.Contain(a.generation, err)
}

func (a *applier) release() {
	a.locator.Release()
	a.generation, a.rows, a.places, a.effect.oldIDs, a.effect.newIDs = nil, nil, nil, nil, nil
	a.unchanged.release()
	clear(a.lenient.places)
	a.staged = slices.DeleteFunc(a.staged, func(v *vector.Vector) bool { return cap(v.Heap) > maxKeptHeap })
}

func (a *applier) applyAll(c *capture.Changes, first catalog.Epoch) error {
	schema := a.generation.Schema
	total, err := measure(c, schema)
	if err != nil {
		return err
	}
	if a.rows, err = a.unchanged.begin(c, schema); err != nil {
		return err
	}
	a.effect.reset(c.Old, deltastore.IdentitiesOf(a.rows, schema.Identity), total)
	for at := (cursor{}); ; at.op++ {
		end := at.skipToTruncate(c.Ops)
		a.effect.settle(c, at, end, first)
		if err := a.deleteOld(c.Lenient); err != nil {
			return err
		}
		if err := a.insertNew(at.new, end.new); err != nil {
			return err
		}
		if at = end; at.op == len(c.Ops) {
			return nil
		}
		a.generation = a.writer.Truncate(a.generation, first+catalog.Epoch(c.Transactions[at.op]))
	}
}

// skipToTruncate returns the place of the next TRUNCATE, or the end.
func (at cursor) skipToTruncate(ops []capture.Op) cursor {
	for ; at.op < len(ops) && ops[at.op] != capture.Truncate; at.op++ {
		if ops[at.op] != capture.Insert {
			at.old++
		}
		if ops[at.op] != capture.Delete {
			at.new++
		}
	}
	return at
}

var errMalformed = errors.New("the source sent changes that do not match the table")

// measure returns the end of the changes, having checked that they fit the schema.
func measure(c *capture.Changes, schema *state.Schema) (cursor, error) {
	end := cursor{}.skipToTruncate(c.Ops)
	for end.op < len(c.Ops) {
		end.op++
		end = end.skipToTruncate(c.Ops)
	}
	fits := len(c.Transactions) == len(c.Ops) && state.Fit(c.New, schema.Columns, end.new) &&
		slices.EqualFunc(c.Old, schema.Identity, func(v *vector.Vector, column int) bool {
			return v.Class == schema.Columns[column].Class && v.Len() == end.old
		})
	if !fits {
		return end, errMalformed
	}
	for i := 0; schema.KeyOrder && i < len(c.Old); i++ {
		if slices.Contains(c.Old[i].Nulls, true) || slices.Contains(c.New[schema.Identity[i]].Nulls, true) {
			return end, fmt.Errorf("%w: a key is NULL", errMalformed)
		}
	}
	return end, nil
}

func (a *applier) deleteOld(lenient bool) (err error) {
	e, find := &a.effect, a.locator.Find
	if lenient {
		find = a.findPresent
	}
	if a.places, err = find(a.generation, locator.Request{IDs: e.oldIDs, Codes: e.oldCodes, Rows: e.wanted}); err != nil {
		return err
	}
	a.deletions.Reset()
	for i := range a.places {
		if lenient && a.places[i] == (state.Place{}) {
			continue
		}
		if !a.writer.Delete(&a.places[i], e.deleted[i]) {
			return locator.ErrMissing // it was named twice
		}
		a.deletions.Add(a.places[i].StorageKey, e.deleted[i])
	}
	a.writer.Entry.AddDeletions(a.generation.ID, &a.deletions)
	return nil
}

// insertNew stores those of the rows from..to-1 that some snapshot can see.
func (a *applier) insertNew(from, to int) error {
	w, g := a.writer, a.generation
	a.survivors, a.passing = a.survivors[:0], a.passing[:0]
	for row := from; row < to; row++ {
		if v := &a.effect.versions[row]; v.survives(w.Head.Epoch) {
			a.survivors = append(a.survivors, int32(row))
		} else if v.born < v.died {
			a.passing = append(a.passing, int32(row))
		}
	}
	a.unchanged.trace(a.effect.versions, to)
	if err := a.checkPremises(to); err != nil {
		return err
	}
	if rest := a.passing; len(rest) > 0 && w.KeepsVersions(g) {
		var err error
		if !a.lengthy {
			rest, err = a.keepPassing(rest)
		}
		if err != nil {
			return err
		}
		if a.survivors = append(a.survivors, rest...); len(rest) > 0 {
			slices.Sort(a.survivors)
		}
	}
	a.deletions.Reset()
	for sel := a.survivors; len(sel) > 0; {
		rows, err := a.stage(sel[:min(len(sel), columnstore.BlockRows)])
		if err != nil {
			return err
		}
		sel = sel[rows[0].Len():]
		if a.unchanged.bytes > a.spillBytes {
			if err := mover.Spill(a.files, w, g, rows); err != nil {
				return err
			}
			continue
		}
		g.Insert(rows)
		w.Entry.AddRows(g.ID, rows)
	}
	// These are the versions that have been deleted already.
	w.Entry.AddDeletions(g.ID, &a.deletions)
	return g.DeleteKeys(a.deletions)
}

// stage returns the first few of the selected rows, whole and with their hidden columns.
func (a *applier) stage(sel []int32) ([]*vector.Vector, error) {
	columns := len(a.rows)
	for len(a.staged) < columns+deltastore.HiddenColumns {
		a.staged = append(a.staged, new(vector.Vector))
	}
	staged := a.staged[:columns+deltastore.HiddenColumns]
	for i, v := range a.rows {
		staged[i].Reset(v.Class)
	}
	sel, err := a.unchanged.fill(staged, a.rows, sel, a.places)
	if err != nil {
		return nil, err
	}
	for i, v := range a.rows {
		if staged[i].Len() == 0 {
			staged[i].AppendRows(v, sel)
		}
	}
	storageKeys := deltastore.StorageKeys(staged).Alloc(types.IntClass, len(sel))
	epochs := deltastore.Epochs(staged).Alloc(types.IntClass, len(sel))
	for i, row := range sel {
		v := &a.effect.versions[row]
		storageKeys[i], epochs[i] = a.generation.NextKey+int64(i), int64(v.born)
		if v.died != 0 {
			a.deletions.Add(storageKeys[i], v.died)
		}
	}
	return staged, nil
}
