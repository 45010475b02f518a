package deltastore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"

	"pilaster/columnstore"
	"pilaster/columnstore/encoding"
	"pilaster/internal/catalog"
)

// Mirror is a journal that takes the writes of another. It is for one goroutine, though any may read the journal.
type Mirror struct {
	*Journal
	// live says that snapshots read the journal, as they do once News has been taken in.
	live    bool
	touched map[string]bool // the keys that News is to look at
	// Saved deletions stay until Forget, since an old snapshot may yet open their container.
	orphaned map[columnstore.ContainerID]bool
}

// NewMirror takes over a journal that is empty.
func NewMirror(j *Journal) *Mirror {
	return &Mirror{Journal: j, touched: map[string]bool{}, orphaned: map[columnstore.ContainerID]bool{}}
}

// operations visits those of a batch. The end of a range is given as the value.
func operations(batch []byte, visit func(kind pebble.InternalKeyKind, k Key, value []byte) error) error {
	if len(batch) < batchrepr.HeaderLen {
		return damaged(errors.New("a batch is cut short"))
	}
	for r := batchrepr.Read(batch); ; {
		switch kind, k, value, ok, err := r.Next(); {
		case err != nil:
			return damaged(err)
		case !ok:
			return nil
		case len(k) == 0, kind != pebble.InternalKeyKindSet && kind != pebble.InternalKeyKindDelete && kind != pebble.InternalKeyKindRangeDelete:
			return damaged(fmt.Errorf("a batch has an operation of kind %d", kind))
		default:
			if err := visit(kind, k, value); err != nil {
				return err
			}
		}
	}
}

// EditsTables reports whether a batch changes the description of a table.
func EditsTables(batch []byte) (edits bool) {
	_ = operations(batch, func(_ pebble.InternalKeyKind, k Key, _ []byte) error { // Absorb tells of damage
		edits = edits || k[0] == keyTable
		return nil
	})
	return edits
}

// add puts an operation in a batch of the mirror's own.
func (m *Mirror) add(own *pebble.Batch, kind pebble.InternalKeyKind, k Key, value []byte) error {
	switch k[0] {
	case keyVersion:
		if version, _ := binary.Uvarint(value); version != formatVersion {
			return fmt.Errorf("%w: the store's journal has format version %d, and this Pilaster has %d; run the writer's release", errors.ErrUnsupported, version, formatVersion)
		}
	case keyDeletions:
		id := columnstore.ContainerID(k.Number(0))
		if kind != pebble.InternalKeyKindSet && m.live {
			m.orphaned[id] = true
			return nil
		}
		delete(m.orphaned, id) // a dump from before this write lacked it
		m.touched[string(k)] = true
	case keyRecord, keyCommits, keyPassing, keyHead, keyMeta:
	default:
		m.touched[string(k)] = true
	}
	switch kind {
	case pebble.InternalKeyKindSet:
		return own.Set(k, value, nil)
	case pebble.InternalKeyKindDelete:
		return own.Delete(k, nil)
	}
	if bytes.Compare(k, value) >= 0 {
		return nil
	}
	return own.DeleteRange(k, value, nil)
}

// Absorb makes one atomic write of the other journal's.
func (m *Mirror) Absorb(batch []byte) error {
	own := m.db.NewBatch()
	err := operations(batch, func(kind pebble.InternalKeyKind, k Key, value []byte) error { return m.add(own, kind, k, value) })
	if err == nil {
		err = m.commit(own, nil, pebble.NoSync)
	}
	if err == nil {
		err = own.Close()
	}
	return err
}

// Replace makes the journal equal to a dump, whose batches next gives and then nil. It writes only what differs, and
// for those who read the journal it does that at once.
func (m *Mirror) Replace(next func() ([]byte, error)) error {
	old, err := m.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer old.Close()
	own := m.db.NewBatch()
	// dropBefore deletes the old keys before one, or else all that are left.
	dropBefore := func(k Key) (err error) {
		for ; err == nil && old.Valid() && (k == nil || bytes.Compare(old.Key(), k) < 0); old.Next() {
			if old.Key()[0] != keyVersion {
				err = m.add(own, pebble.InternalKeyKindDelete, old.Key(), nil)
			}
		}
		return cmp.Or(err, old.Error())
	}
	merge := func(_ pebble.InternalKeyKind, k Key, value []byte) error {
		if err := dropBefore(k); err != nil {
			return err
		}
		if old.Valid() && bytes.Equal(old.Key(), k) {
			stored, err := old.ValueAndErr()
			same := bytes.Equal(stored, value)
			if old.Next(); same || err != nil {
				return err
			}
		}
		return m.add(own, pebble.InternalKeyKindSet, k, value)
	}
	for old.First(); ; {
		batch, err := next()
		if err == nil && batch == nil {
			if err := dropBefore(nil); err != nil {
				return err
			}
			return m.commit(own, nil, pebble.NoSync)
		}
		if err == nil {
			err = operations(batch, merge)
		}
		if err == nil && !m.live {
			err, own = m.commit(own, nil, pebble.NoSync), m.db.NewBatch()
		}
		if err != nil {
			return err
		}
	}
}

// News is what a mirror has taken since Settle, but for its records.
type News struct {
	Head      Head
	Edit      catalog.Edit
	Manifests []*columnstore.Manifest // oldest first
	Dropped   []columnstore.GenerationID
	// Deletions are those that have been saved, by container. At first there are none, as every container is new.
	Deletions map[columnstore.ContainerID][]Deletions
	// Orphaned are the containers whose saved deletions the other journal has dropped.
	Orphaned []columnstore.ContainerID
	// Others says that keys have changed which another package keeps.
	Others bool
	// Vouched is, for a Late edit, the epoch that had been vouched for, if any.
	Vouched *catalog.Epoch
}

// News reads the present values of the keys that have been written.
func (m *Mirror) News() (*News, error) {
	n := &News{Deletions: map[columnstore.ContainerID][]Deletions{}, Orphaned: slices.Collect(maps.Keys(m.orphaned))}
	head, err := m.get(key(keyHead))
	if head != nil {
		n.Head, err = readHead(head)
	}
	for _, k := range slices.Sorted(maps.Keys(m.touched)) {
		if err == nil && (k[0] != keyDeletions || m.live) {
			var value []byte
			if value, err = m.get([]byte(k)); err == nil {
				err = n.add(Key(k), value)
			}
		}
	}
	return n, err
}

// EditsCatalog reports whether Edit has anything.
func (n *News) EditsCatalog() bool {
	return n.Edit.Database != nil || n.Edit.Metadata != nil || len(n.Edit.Put)+len(n.Edit.Drop) > 0
}

func decoded[T any](data []byte) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, damaged(err)
	}
	return value, nil
}

// add takes nil for a key that has been deleted.
func (n *News) add(k Key, value []byte) (err error) {
	switch kind := k[0]; {
	case kind >= 'A' && kind <= 'Z':
		n.Others = true
	case kind == keyTable && value == nil:
		n.Edit.Drop = append(n.Edit.Drop, catalog.TableID(k.Number(0)))
	case kind == keyManifest && value == nil:
		n.Dropped = append(n.Dropped, columnstore.GenerationID(k.Number(0)))
	case value == nil:
	case kind == keyDatabase:
		n.Edit.Database, err = decoded[catalog.Database](value)
	case kind == keyMetadata:
		n.Edit.Metadata, err = decoded[catalog.Metadata](value)
	case kind == keyTable:
		table, failure := decoded[catalog.Table](value)
		n.Edit.Put, err = append(n.Edit.Put, table), failure
	case kind == keyManifest:
		manifest, failure := decoded[columnstore.Manifest](value)
		n.Manifests, err = append(n.Manifests, manifest), failure
	case kind == keyDeletions:
		r, id := encoding.NewReader(value), columnstore.ContainerID(k.Number(0))
		n.Deletions[id] = append(n.Deletions[id], readDeletions(r))
		err = finish(r)
	case kind == keyLate:
		if n.Edit.Late = true; len(value) > 0 {
			epoch, _ := binary.Uvarint(value)
			n.Vouched = new(catalog.Epoch(epoch))
		}
	}
	return err
}

// Settle says that the news has been taken in.
func (m *Mirror) Settle() {
	m.live, m.touched, m.orphaned = true, map[string]bool{}, map[columnstore.ContainerID]bool{}
}

// Forget drops the saved deletions of a container that News has called orphaned.
func (m *Mirror) Forget(id columnstore.ContainerID) error {
	return m.guard(func() error {
		return m.db.DeleteRange(key(keyDeletions, uint64(id)), key(keyDeletions, uint64(id)+1), pebble.NoSync)
	})
}
