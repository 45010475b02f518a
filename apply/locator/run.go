package locator

import (
	"context"
	"math"
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Entries gathers the entries of a run, in any order.
type Entries struct {
	codes, storageKeys []int64
}

// Add notes the selected rows.
func (e *Entries) Add(schema *state.Schema, rows []*vector.Vector, sel []int32) {
	codes := deltastore.IdentitiesOf(rows, schema.Identity).Codes(nil, 0, rows[0].Len())
	storageKeys := deltastore.StorageKeys(rows).Words
	for _, row := range sel {
		e.codes, e.storageKeys = append(e.codes, codes[row]), append(e.storageKeys, storageKeys[row])
	}
}

// Write makes a run of the entries, of which there are some.
func (e *Entries) Write(files *state.Files) (*state.Container, error) {
	return writeRun(files, e.appendTo)
}

func (e *Entries) appendTo(w *columnstore.Writer) error {
	columns := []*vector.Vector{{Class: types.IntClass, Words: e.codes}, {Class: types.IntClass, Words: e.storageKeys}}
	return w.AppendRows(columns, columnstore.Keys{e.codes}.Order())
}

// writeRun returns the run that fill writes, or nil if that is empty.
func writeRun(files *state.Files, fill func(*columnstore.Writer) error) (*state.Container, error) {
	id, w, err := files.Create(state.RunColumns)
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	if err := fill(w); err != nil || w.Rows() == 0 {
		return nil, err
	}
	var run *state.Container
	if err = w.Commit(); err == nil {
		run, err = files.OpenRun(id)
	}
	if err != nil {
		files.Abandon(id)
	}
	return run, err
}

// mergeWindow is about how many entries a merge sorts and checks at once.
const mergeWindow = 1 << 18

// Merge is a merge of runs. It can work beside the writer.
type Merge struct {
	Runs   []*state.Container
	Schema *state.Schema
	// Ranges, if set, has all the rows that the runs name. The merge then leaves out the
	// entries of those that are deleted or purged.
	Ranges state.Ranges
}

// Write makes the merged run, or returns nil if no entry is left.
func (m *Merge) Write(ctx context.Context, files *state.Files) (*state.Container, error) {
	readers := make([]*runReader, len(m.Runs))
	for i, run := range m.Runs {
		readers[i] = &runReader{run: run}
	}
	return writeRun(files, func(w *columnstore.Writer) error {
		var window Entries
		for len(readers) > 0 && ctx.Err() == nil {
			// No entry that has yet to be read is below the least of the readers' last codes.
			limit := int64(math.MaxInt64)
			for _, r := range readers {
				if err := r.fill(); err != nil {
					return err
				}
				limit = min(limit, r.codes[len(r.codes)-1])
			}
			for _, r := range readers {
				r.take(limit, &window)
			}
			if readers = slices.DeleteFunc(readers, (*runReader).done); len(window.codes) >= mergeWindow || len(readers) == 0 {
				if err := m.flush(&window, w); err != nil {
					return err
				}
			}
		}
		return context.Cause(ctx)
	})
}

func (m *Merge) flush(window *Entries, w *columnstore.Writer) error {
	if m.Ranges != nil {
		var stored storedRows
		stored.reset(m.Ranges, m.Schema)
		live, kept := make([]bool, len(window.codes)), 0
		stored.findStorageKeys(window.storageKeys, func(i int32, _ *state.Place) { live[i] = true })
		if err := stored.failure(); err != nil {
			return err
		}
		for i := range live {
			if window.codes[kept], window.storageKeys[kept] = window.codes[i], window.storageKeys[i]; live[i] {
				kept++
			}
		}
		window.codes, window.storageKeys = window.codes[:kept], window.storageKeys[:kept]
	}
	err := window.appendTo(w)
	window.codes, window.storageKeys = window.codes[:0], window.storageKeys[:0]
	return err
}

// runReader reads a run from start to end.
type runReader struct {
	Entries // read and not yet taken
	run     *state.Container
	next    int
	columns [2]vector.Vector
}

func (r *runReader) done() bool { return len(r.codes) == 0 && r.next == r.run.Groups() }

func (r *runReader) fill() error {
	if len(r.codes) > 0 {
		return nil
	}
	for i := range r.columns {
		block, err := r.run.BlockOnce(r.next, i)
		if err != nil {
			return err
		}
		block.ReadRange(0, block.Len(), &r.columns[i])
	}
	r.Entries, r.next = Entries{r.columns[0].Words, r.columns[1].Words}, r.next+1
	return nil
}

// take moves the entries with codes up to limit.
func (r *runReader) take(limit int64, to *Entries) {
	n, _ := slices.BinarySearch(r.codes, limit)
	for n < len(r.codes) && r.codes[n] == limit {
		n++
	}
	to.codes, to.storageKeys = append(to.codes, r.codes[:n]...), append(to.storageKeys, r.storageKeys[:n]...)
	r.Entries = Entries{r.codes[n:], r.storageKeys[n:]}
}
