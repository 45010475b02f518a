package apply

import (
	"cmp"
	"context"
	"slices"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/safets/history"
)

// MaxClones is how many a database can have.
const MaxClones = 10_000

// Clone keeps a clone, whose tables are as Snapshot.Freeze gave them, and numbers those. It writes nothing but their descriptions.
// If movable, a store that has let go of the clone's epoch may take its newest one instead.
func (s *Store) Clone(clone *history.Clone, movable bool) error {
	var refusal error
	err := s.state.Update(func(w *state.Writer) error {
		if refusal = admitClone(w, clone, movable); refusal == nil {
			w.History.AddClone(clone, w.Catalog)
		}
		return nil
	})
	return cmp.Or(err, refusal, s.state.Sync())
}

func admitClone(w *state.Writer, clone *history.Clone, movable bool) error {
	root := clone.Table()
	if w.History.Clones.Takes(w.Catalog, root.Schema, root.Name) {
		return sqlerr.New(sqlerr.DuplicateTable, `relation "%s" already exists`, root.QualifiedName())
	}
	if len(w.History.Clones.List) >= MaxClones {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a database can have at most %d clones", MaxClones)
	}
	stored := slices.DeleteFunc(slices.Clone(clone.Tables), func(table *catalog.Table) bool { return table.Virtual })
	lacks := func(table *catalog.Table) bool { return !holdsRows(w, table) }
	if movable && slices.ContainsFunc(stored, lacks) {
		for _, table := range stored {
			if now := w.Catalog.Table(table.Origin); now != nil && now.Readable() {
				table.Clone.Epoch, clone.Time = w.Head.Epoch, w.Head.Time
			}
		}
	}
	if slices.ContainsFunc(stored, lacks) {
		return sqlerr.New(sqlerr.SnapshotTooOld, "the rows that %s had in this snapshot are no longer held", clone.Of).
			WithHint("Clone it in a new transaction, or raise --retain.")
	}
	return nil
}

// holdsRows reports whether no job, done or under way, lets go of a version that a clone's table has.
func holdsRows(w *state.Writer, table *catalog.Table) bool {
	series, epoch := w.History.Series(history.SeriesID(table.Clone.Series)), table.Clone.Epoch
	all := w.GenerationsOf(table.Origin)
	live := len(all) > 0 && all[0].Series == series.ID
	return epoch >= series.Lost && (live && epoch == w.Head.Epoch || (live || series.Ended) && w.History.Need(series.ID).Covers(epoch))
}

// DropClone removes the clone whose table has an id, and reports whether there was one. The rows that only it held go soon after.
func (s *Store) DropClone(id catalog.TableID) (found bool, err error) {
	err = s.state.Update(func(w *state.Writer) error {
		found = w.History.DropClone(id)
		return nil
	})
	return found, cmp.Or(err, s.state.Sync())
}

// HistoryUsage returns the disk that history takes, and may.
func (s *Store) HistoryUsage() mover.HistoryUsage { return s.mover.HistoryUsage() }

// Tend does the work on history that is due.
func (s *Store) Tend(ctx context.Context) error { return s.mover.Tend(ctx) }
