package apply

import (
	"cmp"
	"context"
	"log/slog"

	"pilaster/apply/mover"
	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/blob"
	"pilaster/internal/vfs"
)

// AwaitPublished returns once all that was applied, and every value of SetMeta, would outlive this machine if there is
// object storage, and a crash if not.
func (s *Store) AwaitPublished(ctx context.Context) error {
	if s.state.Remote == nil {
		return s.state.Sync()
	}
	return s.state.Remote.AwaitPublished(ctx)
}

// Mirror is a Store that repeats the writes to another's journal, and refuses any of its own. Its own
// methods are for one goroutine.
type Mirror struct {
	*Store
	mirror *state.Mirror
	// stepping says that the journal is at a place in the log from which it goes on write by write.
	stepping bool
}

// OpenMirror returns an empty mirror of a store whose containers are in blobs. It empties the directory's journal.
func OpenMirror(o Options, blobs blob.Store) (*Mirror, error) {
	mirror, err := state.OpenMirror(cmp.Or(o.FS, vfs.Disk), o.Dir, blobs,
		cmp.Or(o.Cache, columnstore.NewCache(defaultCache)), cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	mirror.Disk.Wait(true)
	idle := mover.New(mirror.State, mover.Limits{Memory: defaultMemory, Retention: o.Retention})
	return &Mirror{Store: &Store{state: mirror.State, mover: idle, stop: func() {}}, mirror: mirror}, nil
}

// Absorb takes one write, which Follow shows. One that edits tables is shown at once, and so is the version before it, on
// which queries fall back while those tables cannot be read.
func (m *Mirror) Absorb(batch []byte) error {
	if m.stepping && deltastore.EditsTables(batch) {
		_ = m.mirror.Follow(false) // the next call fails likewise, or makes up for this one
		defer func() { _ = m.mirror.Follow(false) }()
	}
	return m.mirror.Absorb(batch)
}

// Replace takes a dump of the whole journal, which Follow shows.
func (m *Mirror) Replace(next func() ([]byte, error)) error {
	m.stepping = false
	return m.mirror.Replace(next)
}

// Follow is state.Mirror.Follow.
func (m *Mirror) Follow(last bool) error {
	err := m.mirror.Follow(last)
	m.stepping = err == nil
	return err
}

// Mark is state.Mirror.Mark.
func (m *Mirror) Mark() (passed func() bool) { return m.mirror.Mark() }

// Count adds to what Changes tells, which a mirror has to hear from its original.
func (m *Mirror) Count(changes int64) { m.changes.Add(changes) }
