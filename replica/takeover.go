package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path"
	"slices"

	"pilaster/apply/state"
	"pilaster/deltastore"
	"pilaster/internal/vfs"
	"pilaster/objectstore"
)

// findStore has the directory stand for the store, if one is given. It refuses a directory and a store that do not
// belong together, and changes neither.
func (r *Replica) findStore(ctx context.Context, options Options) error {
	d := r.dir
	bound, err := d.readBinding()
	switch {
	case err != nil:
		return err
	case options.Store.URL == "" && bound.Term > 0:
		return fmt.Errorf("data directory %s is only a cache of store %s: give that with --store, or choose another directory with --data", d.path, bound.URL)
	case options.Store.URL == "":
		return nil
	}
	s, err := lookAtStore(ctx, options)
	switch {
	case err != nil:
		return err
	case bound.Term > 0 && (s.last == nil || s.last.Store != bound.Store):
		return fmt.Errorf("data directory %s is a cache of the store that was at %s, and %s is not that store: correct --store, or choose another directory with --data", d.path, bound.URL, s.Bucket)
	case s.last != nil && s.last.Store != bound.Store && len(d.roster) > 0:
		return fmt.Errorf("data directory %s holds a replica, and so does store %s: to take over the store's, choose an empty directory with --data; to move this one there, choose an empty store", d.path, s.Bucket)
	}
	if r.remote = s; s.last != nil {
		d.roster, d.title = s.setup.entries, fmt.Sprint("store ", s.Bucket)
	}
	return nil
}

// awaitVacancy returns once the store's writer has stopped. It fails with objectstore.ErrContested if the store has other sources by then.
func (s *remote) awaitVacancy(ctx context.Context, standby func() func()) error {
	done := func() {}
	defer func() { done() }()
	told := false
	last, err := objectstore.AwaitVacancy(ctx, s.Bucket, s.last, s.Tuning, func(h *objectstore.Header) {
		if !told {
			s.Log.Warn("another writer is at work on the store; standing by to take over when it stops", "writer", h.Writer.Address)
			if told = true; standby != nil {
				done = standby()
			}
		}
	})
	if errors.Is(err, objectstore.ErrReplaced) {
		return objectstore.ErrContested
	} else if err != nil {
		return err
	}
	now, err := s.readSetup(last)
	if err == nil && !slices.EqualFunc(now.entries, s.setup.entries, sameSource) {
		return objectstore.ErrContested
	}
	s.last, s.setup = last, now
	return err
}

func sameSource(a, b entry) bool {
	return a.Name == b.Name && a.Database == b.Database && a.kind == b.kind
}

// takeOver makes this process the store's writer, and the directory's journals equal to the store's. A store
// that holds no replica yet gets the directory's.
func (r *Replica) takeOver(ctx context.Context, options Options, entries []entry) error {
	s, d := r.remote, r.dir
	if s == nil {
		return nil
	}
	bound, err := d.readBinding()
	if err == nil {
		err = objectstore.Probe(ctx, s.Bucket, s.Tuning)
	}
	if err != nil {
		return err
	}
	// The lock shows that the directory's own last writer has gone.
	if s.last != nil && (s.last.Store != bound.Store || s.last.Term != bound.Term) {
		s.Log.Info("looking for another writer", "store", s.Bucket.String())
		if err := s.awaitVacancy(ctx, options.Store.Standby); err != nil {
			return err
		}
	}
	name := rand.Text()
	if s.last != nil {
		name = s.last.Store
	}
	if err := d.create(); err != nil {
		return err
	}
	if bound.Store != name {
		bound = binding{URL: options.Store.URL, Store: name}
		if err := d.bind(bound); err != nil {
			return err
		}
	}
	// To the writer, a container that is gone is damage, and its table is copied again.
	if err := s.openCache(name, options.Store.CacheBytes, io.EOF); err != nil {
		return err
	}
	if s.setup.Roster, err = encodeRoster(entries); err != nil {
		return err
	}
	s.setup.Gates = r.gates()
	writer, err := objectstore.Claim(ctx, s.Options, name, s.last, s.setup.encode())
	if err != nil {
		return err
	}
	s.tenure = &tenure{Writer: writer}
	bound.URL, bound.Term = options.Store.URL, writer.Claimed().Term
	if err := d.bind(bound); err != nil {
		return err
	}
	s.Log.Info("this is the store's writer", "store", s.Bucket.String(), "term", bound.Term)
	if err := r.restore(ctx); err != nil {
		return fmt.Errorf("take up store %s: %w", s.Bucket, err)
	}
	return nil
}

// restore replaces the journals, whether they are behind the store or ahead of it. The source has yet to hear of what the store lacks.
func (r *Replica) restore(ctx context.Context) (err error) {
	s, d := r.remote, r.dir
	journals := map[string]*deltastore.Mirror{}
	defer func() {
		for journal := range maps.Values(journals) {
			err = errors.Join(err, journal.Sync(), journal.Close())
		}
	}()
	open := func(name string) (_ objectstore.Journal, err error) {
		if !slices.ContainsFunc(r.members, func(m *member) bool { return name == m.Name || name == m.projectionsJournal() }) {
			return nil, nil
		}
		if journals[name] == nil {
			journal, err := state.NewJournal(vfs.Disk, d.storePath(name), s.Log)
			if err != nil {
				return nil, err
			}
			journals[name] = journal
		}
		return journals[name], nil
	}
	for _, m := range r.members {
		m.outlet, m.projectionsOutlet = s.tenure.Outlet(m.Name), s.tenure.Outlet(m.projectionsJournal())
		for _, name := range []string{m.Name, m.projectionsJournal()} {
			if _, missing := vfs.Disk.Stat(d.storePath(name)); missing == nil && s.tenure.Claimed().Checkpoint != nil {
				if _, err := open(name); err != nil {
					return err
				}
			}
		}
	}
	detached, _ := decodeRoster(d.stored) // it has been read once, unless there is none
	for _, e := range detached {
		if !slices.ContainsFunc(r.members, func(m *member) bool { return m.Name == e.Name }) {
			if err := vfs.Disk.RemoveAll(d.storePath(e.Name)); err != nil {
				return err
			}
		}
	}
	return s.tenure.Restore(ctx, open)
}

func (m *member) projectionsJournal() string { return path.Join(m.Name, projectionsName) }

// requireVacancy fails if the store has a writer, since that would only attach the source again.
func (r *Replica) requireVacancy(ctx context.Context) error {
	s := r.remote
	if s == nil || s.last == nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.Log = slog.New(slog.DiscardHandler)
	return s.awaitVacancy(ctx, func() func() {
		cancel(fmt.Errorf("store %s has a writer at work: stop that first", s.Bucket))
		return func() {}
	})
}

// leaveStore takes a term only to set the store's sources. The next writer collects the containers of the others.
func (r *Replica) leaveStore(ctx context.Context, entries []entry) (err error) {
	s := r.remote
	if s == nil || s.last == nil {
		return nil
	}
	if s.setup.Roster, err = encodeRoster(entries); err != nil {
		return err
	}
	return objectstore.Amend(ctx, s.Options, s.last, s.setup.encode())
}
