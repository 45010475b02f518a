package history

import (
	"errors"
	"io/fs"
	"sync"
	"time"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/blob"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

// shelfLife is how long a part stays open, with its blocks in the cache, after its last use.
const shelfLife = time.Minute

// Shelf opens parts while they are read, so that history takes no memory otherwise. It is safe for concurrent use.
type Shelf struct {
	blobs blob.Store
	cache *columnstore.Cache

	mu   sync.Mutex
	open map[shelfKey]*Volume
}

type shelfKey struct {
	container columnstore.ContainerID
	deletions int
}

// NewShelf returns a shelf of the parts in a blob store.
func NewShelf(blobs blob.Store, cache *columnstore.Cache) *Shelf {
	return &Shelf{blobs: blobs, cache: cache, open: map[shelfKey]*Volume{}}
}

// Volume is an open part.
type Volume struct {
	*columnstore.Container
	// Deletes has a vector for each row group, which is empty unless the part is sealed.
	Deletes []columnstore.DeleteVector

	shelf   *Shelf
	key     shelfKey
	opening sync.Once
	err     error
	users   int // guarded by the shelf, as idle is
	idle    *time.Timer
}

// Open returns a part, which the caller must release. The caller has a snapshot whose ledger lists it.
func (l *Ledger) Open(p *Part) (*Volume, error) {
	v := l.shelf.take(shelfKey{p.Container, p.Deletions})
	if v.opening.Do(func() { v.err = v.load(l.journal, p) }); v.err != nil {
		l.shelf.mu.Lock()
		defer l.shelf.mu.Unlock()
		v.remove()
		return nil, v.err
	}
	return v, nil
}

func (s *Shelf) take(key shelfKey) *Volume {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.open[key]
	if v == nil {
		v = &Volume{shelf: s, key: key}
		s.open[key] = v
	}
	v.users++
	return v
}

func (v *Volume) load(journal *deltastore.Journal, p *Part) (err error) {
	name := p.Container.Name()
	if v.Container, err = columnstore.Open(v.shelf.blobs, name, v.shelf.cache); errors.Is(err, fs.ErrNotExist) {
		return sqlerr.New(sqlerr.DataCorrupted, "container %s is missing", name)
	} else if err != nil {
		return err
	}
	mismatch := sqlerr.New(sqlerr.DataCorrupted, "container %s is not as the journal describes it", name)
	for _, slice := range p.Ranges() {
		if slice[0] < 0 || slice[0] >= slice[1] || slice[1] > v.Rows() {
			return mismatch
		}
	}
	if v.Deletes = make([]columnstore.DeleteVector, v.Groups()); p.Deletions == 0 {
		return nil
	}
	found := 0
	err = journal.SavedDeletions(p.Container, func(d deltastore.Deletions) error {
		for i, position := range d.Rows {
			if position < 0 || position >= v.Rows() {
				return mismatch
			}
			group, row := v.Locate(position)
			v.Deletes[group].Delete(row, catalog.Epoch(d.Epochs[i]))
		}
		found += len(d.Rows)
		return nil
	})
	if err == nil && found < p.Deletions {
		return mismatch
	}
	return err
}

// View returns the volume with a series' columns, and the part's own two after them.
func (v *Volume) View(s *Series, p *Part, columns []columnstore.Column) (*columnstore.Container, error) {
	if view := v.As(p.Hidden(columns), s.Missing); view != nil {
		return view, nil
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "container %s has the wrong columns", v.Name())
}

// Release ends one use of the volume.
func (v *Volume) Release() {
	s := v.shelf
	s.mu.Lock()
	defer s.mu.Unlock()
	switch v.users--; {
	case v.users > 0 || s.open[v.key] != v:
	case v.idle != nil:
		v.idle.Reset(shelfLife)
	default:
		v.idle = time.AfterFunc(shelfLife, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if v.users == 0 {
				v.remove()
			}
		})
	}
}

func (v *Volume) remove() {
	if v.shelf.open[v.key] != v {
		return
	}
	if delete(v.shelf.open, v.key); v.idle != nil {
		v.idle.Stop()
	}
	if v.Container != nil {
		_ = v.Close() // it was only read
	}
}

// Forget closes the volumes of the containers that are gone, which no snapshot reads.
func (s *Shelf) Forget(gone func(columnstore.ContainerID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, v := range s.open {
		if gone(key.container) {
			v.remove()
		}
	}
}

// Close closes every volume.
func (s *Shelf) Close() { s.Forget(func(columnstore.ContainerID) bool { return true }) }
