// Package state is what the writer knows of a data directory: the generations of every
// table, their partitions, and the files and journal that keep them.
//
// The apply path and the mover change it only through Update, which ends by writing one
// journal entry and publishing one version to readers. So the journal always describes a
// state that existed, and a crash merely goes back to an earlier one.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/sqlerr"
	"pilaster/internal/vfs"
	"pilaster/safets"
	"pilaster/safets/history"
)

const journalName = "journal"

// ErrClosed is the error of any use of a State after Close.
var ErrClosed = errors.New("the store is closed")

// ErrLocked is wrapped by the error of opening a directory that is open already.
var ErrLocked = errors.New("is in use by another Pilaster process")

// State is an open data directory. It is safe for concurrent use.
type State struct {
	Clock   *safets.Clock
	Journal *deltastore.Journal
	Files   *Files
	Log     *slog.Logger
	// Disk is the journal's file system, which can be told to wait for room.
	Disk *vfs.Patient
	// Remote is nil unless the directory is a cache of object storage.
	Remote Remote

	mirrors bool // and so takes no update
	lock    io.Closer

	mu     sync.Mutex
	writer Writer
	failed error

	syncing          sync.Mutex
	applied, durable atomic.Pointer[[]byte]
}

// Open locks a data directory, making it if need be, and recovers what is in it. remote may be nil.
func Open(fsys vfs.FS, dir string, remote Remote, cache *columnstore.Cache, log *slog.Logger) (*State, error) {
	if err := vfs.MakeDir(fsys, dir); err != nil {
		return nil, fmt.Errorf("make the data directory: %w", err)
	}
	lock, err := fsys.Lock(fsys.PathJoin(dir, "lock"))
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("the data directory %s %w; stop that one, or choose another directory with --data", dir, ErrLocked)
	}
	s := &State{Log: log, lock: lock, Disk: &vfs.Patient{FS: fsys}, Files: &Files{cache: cache}, Remote: remote}
	s.Journal, err = deltastore.OpenJournal(s.Disk, fsys.PathJoin(dir, journalName), log)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the data directory %s: %w", dir, err), lock.Close())
	}
	if err = s.connect(fsys, fsys.PathJoin(dir, "containers")); err == nil {
		err = s.recover()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the data directory %s: %w", dir, err), s.release())
	}
	return s, nil
}

// Update runs a change, journals it and publishes it. A change that fails may be half made,
// so every later call fails too, and only opening the directory again mends that.
func (s *State) Update(change func(*Writer) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed != nil || s.mirrors {
		return cmp.Or(s.failed, errMirror)
	}
	if s.failed = change(&s.writer); s.failed == nil {
		s.failed = s.writer.commit()
	}
	if s.failed == nil {
		resume := s.writer.Head.Resume
		s.applied.Store(&resume)
	}
	return s.failed
}

// View runs a function that changes nothing that is journaled or published.
func (s *State) View(look func(*Writer)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed == nil {
		look(&s.writer)
	}
	return s.failed
}

// Applied returns the source position of the last update.
func (s *State) Applied() []byte { return *s.applied.Load() }

// Durable returns the newest source position that survives a crash or, with object storage, the loss of this machine.
func (s *State) Durable() []byte {
	if s.Remote != nil {
		return s.Remote.Published()
	}
	return *s.durable.Load()
}

// Sync returns once every update so far is durable.
func (s *State) Sync() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.lock == nil {
		return ErrClosed
	}
	applied := s.applied.Load()
	if applied == s.durable.Load() {
		return nil
	}
	err := s.Journal.Sync()
	if err == nil {
		s.durable.Store(applied)
	}
	return err
}

// CollectGarbage removes the containers that the low water mark has passed: those that no
// manifest lists and no snapshot reads.
func (s *State) CollectGarbage() error {
	var unused []*Container
	var parts []*history.Part
	if err := s.View(func(w *Writer) { unused, parts = w.takeGarbage(), w.takeOldParts() }); err != nil || len(unused)+len(parts) == 0 {
		return err
	}
	// Until the manifests that leave them out are durable, a crash would need them.
	if err := s.Sync(); err != nil {
		return errors.Join(err, closeAll(unused))
	}
	return errors.Join(s.Files.Remove(unused...), s.removeParts(parts))
}

// Close makes all durable and unlocks the directory. Snapshots can no longer load blocks.
func (s *State) Close() error {
	err := s.Sync()
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil
	}
	s.failed = ErrClosed
	if releaseErr := s.release(); err == nil {
		err = releaseErr
	}
	return err
}

func (s *State) release() error {
	if s.Files.shelf != nil {
		s.Files.shelf.Close()
	}
	err := errors.Join(closeAll(s.writer.openContainers()), s.Journal.Close(), s.lock.Close())
	s.lock = nil
	return err
}

// IsDamage reports whether err means that a container is lost or has wrong bytes, which
// concerns its table alone.
func IsDamage(err error) bool {
	reported, ok := errors.AsType[*sqlerr.Error](err)
	return ok && reported.Code == sqlerr.DataCorrupted
}
