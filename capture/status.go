package capture

import (
	"errors"
	"fmt"
	"time"

	"pilaster/internal/catalog"
)

// Phase is what a follower is doing.
type Phase string

// The phases.
const (
	Connecting Phase = "connecting"
	Loading    Phase = "copying"
	Following  Phase = "streaming"
	Retrying   Phase = "retrying"
)

// Status is a follower's state at one moment.
type Status struct {
	Phase    Phase
	Err      error     // why it is Retrying
	Position Position  // readers see all before it; nil while the stream is interrupted
	Commit   time.Time // when the source committed the last transaction applied in this run
	Applied  time.Time // when that transaction became visible
}

// Progress is how far the copy of a table has come.
type Progress struct {
	Table    *catalog.Table
	Rows     int64
	Estimate int64 // of all its rows
	Done     bool
}

// Status returns the follower's state.
func (f *Follower) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status
}

// Progress returns the tables of the copy under way, if there is one.
func (f *Follower) Progress() []Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	progress := make([]Progress, len(f.copies))
	for i, c := range f.copies {
		rows := c.rows.Load()
		progress[i] = Progress{Table: c.table, Rows: rows, Estimate: max(rows, c.estimate), Done: c.partsLeft.Load() == 0}
	}
	return progress
}

// Ready returns nil if the stream is running and no table is being copied. Otherwise it says why not.
func (f *Follower) Ready() error {
	switch status := f.Status(); status.Phase {
	case Following:
	case Retrying:
		return fmt.Errorf("replication is interrupted: %w", status.Err)
	case Loading:
		return errors.New("tables are being copied")
	default:
		return errors.New("connecting to the source")
	}
	for _, table := range f.sink.Catalog().Tables() {
		if table.State == catalog.Copying {
			return fmt.Errorf("table %s is being copied", table.QualifiedName())
		}
	}
	return nil
}

func (f *Follower) setPhase(phase Phase, err error) {
	f.mu.Lock()
	before := f.status.Phase
	f.status.Phase, f.status.Err = phase, err
	f.mu.Unlock()
	if phase == Following && before != Following {
		f.log.Info("streaming changes")
	}
}

// reach records that readers see all before position, and wakes those that wait for it.
func (f *Follower) reach(position Position, committed time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status.Position = position
	if !committed.IsZero() {
		f.status.Commit, f.status.Applied = committed, time.Now()
	}
	if f.advanced != nil {
		close(f.advanced)
		f.advanced = nil
	}
}
