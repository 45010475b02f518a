package history

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// firstCloneID is where the ids of clones begin. A source's own are seldom so high, and clients read OIDs into signed integers.
const firstCloneID catalog.TableID = 0x7f00_0000

// Book is the writer's ledger. Its edits go into a journal entry, and Publish ends that.
type Book struct {
	Ledger
	// NoteBytes is what changes and blurs take in the journal.
	NoteBytes int64

	entry      *deltastore.Entry
	published  *Ledger // nil once there is an edit
	sealed     map[columnstore.ContainerID]int
	blurred    map[catalog.TableID]time.Time // where each table's last blur begins
	lastSeen   time.Time
	ownsShared bool // no published ledger has the map
}

// OpenBook reads the ledger, and takes the entry that its edits go into. Moments are later read from the same journal, and parts from the shelf.
func OpenBook(journal *deltastore.Journal, shelf *Shelf, entry *deltastore.Entry) (*Book, error) {
	b := &Book{Ledger: Ledger{journal: journal, shelf: shelf}, entry: entry, blurred: map[catalog.TableID]time.Time{}}
	err := b.Reload()
	if err != nil {
		return nil, err
	}
	r := journal.Read()
	defer r.Close()
	for _, kind := range [...]byte{keyChange, keyBlur} {
		err = errors.Join(err, r.Scan(deltastore.KeyOf(kind), deltastore.KeyOf(kind+1), func(_ deltastore.Key, value []byte) error {
			b.NoteBytes += deltastore.StoredSize(value)
			return nil
		}))
	}
	batches, batchErr := r.BatchBytes(Never)
	entry.BatchBytes = batches
	return b, errors.Join(err, batchErr)
}

// Reload reads the ledger again, from a journal that another's book has written to.
func (b *Book) Reload() error {
	l, err := load(b.journal, b.shelf)
	if err != nil {
		return err
	}
	if b.Clones != nil && slices.EqualFunc(b.Clones.List, l.Clones.List, func(x, y *Clone) bool { return x.Table().ID == y.Table().ID && x.Made.Equal(y.Made) }) {
		l.Clones = b.Clones // and so do catalogs stay the same
	}
	b.Ledger, b.published, b.sealed, b.ownsShared = *l, l, map[columnstore.ContainerID]int{}, false
	b.series = l.series.Copy()
	for s := range l.All() {
		for _, p := range s.Parts {
			if p.Sealed() {
				b.sealed[p.Container]++
			}
		}
	}
	return nil
}

// Touch has the horizon written, as any edit does.
func (b *Book) Touch() { b.published = nil }

// Published returns the ledger as of the last Publish.
func (b *Book) Published() *Ledger { return b.published }

// Publish ends some edits, if there were any. complete is for Horizon.Complete.
func (b *Book) Publish(complete func() time.Time) {
	if b.published == nil {
		b.Complete = later(b.Complete, complete()).UTC()
		b.entry.PutJSON(deltastore.KeyOf(keyHorizon), &b.Horizon)
		b.published, b.ownsShared = new(b.Ledger), false
		b.published.series = b.series.Copy()
	}
}

// Retain sets the window. History begins anew at the head when that is turned on or off.
func (b *Book) Retain(window time.Duration, head catalog.Epoch, now time.Time) {
	if (window > 0) != b.Keeps() {
		b.Restart(head, now)
	}
	if b.Swept.IsZero() {
		b.Swept = now.UTC()
	}
	b.Window = window
	b.Touch()
}

// Restart gives up every moment before now.
func (b *Book) Restart(head catalog.Epoch, now time.Time) {
	b.entry.DeleteRange(deltastore.KeyOf(keyBlur), deltastore.KeyOf(keyBlur+1))
	b.Raise(&Rise{Floor: Floor{now.Truncate(time.Microsecond).UTC(), head, b.Changes}, freed: b.NoteBytes}, false)
	b.Packed, b.entry.BatchBytes = head, 0
}

// Raise moves the floor up. The parts that then hold nothing needed are left to their verdicts.
func (b *Book) Raise(rise *Rise, capped bool) {
	b.Floor, b.Capped = rise.Floor, capped
	b.entry.DropBatches(b.Floor.Epoch)
	b.entry.DeleteRange(deltastore.KeyOf(keyChange), deltastore.KeyOf(keyChange, b.Floor.Change+1))
	for table, end := range rise.blurs {
		b.entry.DeleteRange(deltastore.KeyOf(keyBlur, uint64(table)), blurKey(table, end))
	}
	b.NoteBytes, b.entry.BatchBytes = max(b.NoteBytes-rise.freed, 0), max(b.entry.BatchBytes-rise.unbatched, 0)
	b.Touch()
}

// Pack notes that a part of the timeline has the batches up to an epoch, which took so many bytes in the journal.
func (b *Book) Pack(through catalog.Epoch, bytes int64) {
	b.entry.DropBatches(through)
	b.Packed, b.entry.BatchBytes = through, max(b.entry.BatchBytes-bytes, 0)
	b.Touch()
}

// Record adds a change, which was seen at the given time.
func (b *Book) Record(c *Change, now time.Time) error {
	b.lastSeen = later(b.lastSeen, now.Truncate(time.Microsecond).UTC())
	c.Seen = b.lastSeen
	value, err := c.encode()
	b.Changes++
	b.entry.Put(deltastore.KeyOf(keyChange, b.Changes), value)
	b.NoteBytes += deltastore.StoredSize(value)
	b.Touch()
	return err
}

// edit replaces a series by a copy that change has altered.
func (b *Book) edit(id SeriesID, change func(*Series)) *Series {
	s := new(*b.Series(id))
	change(s)
	b.series.Set(id, s)
	b.Touch()
	return s
}

// Describe changes what is known of a series, but its parts.
func (b *Book) Describe(id SeriesID, change func(*Series)) {
	b.entry.PutJSON(deltastore.KeyOf(keySeries, uint64(id)), b.edit(id, change))
}

// Forget removes a series that has no parts.
func (b *Book) Forget(id SeriesID) {
	b.series.Delete(id)
	b.entry.Delete(deltastore.KeyOf(keySeries, uint64(id)))
	b.Touch()
}

// Add gives a series more parts.
func (b *Book) Add(id SeriesID, parts ...*Part) {
	b.edit(id, func(s *Series) { s.Parts = slices.Concat(s.Parts, parts) })
	for _, p := range parts {
		if b.entry.PutJSON(deltastore.KeyOf(keyPart, uint64(id), uint64(p.Container)), p); p.Sealed() {
			b.sealed[p.Container]++
		}
	}
}

// Remove takes parts from a series, and returns those whose containers nothing else has.
func (b *Book) Remove(id SeriesID, parts []*Part) (unused []*Part) {
	gone := map[*Part]bool{}
	for _, p := range parts {
		gone[p] = true
		b.entry.Delete(deltastore.KeyOf(keyPart, uint64(id), uint64(p.Container)))
		if b.sealed[p.Container]--; b.sealed[p.Container] > 0 {
			continue
		}
		if delete(b.sealed, p.Container); b.shared[p.Container] {
			b.Share(p.Container, false)
		} else {
			unused = append(unused, p)
		}
	}
	b.edit(id, func(s *Series) {
		s.Parts = slices.DeleteFunc(slices.Clone(s.Parts), func(p *Part) bool { return gone[p] })
	})
	return unused
}

// Holds reports whether a container is a sealed part.
func (b *Book) Holds(id columnstore.ContainerID) bool { return b.sealed[id] > 0 }

// Share says whether a table uses a container that is a sealed part.
func (b *Book) Share(id columnstore.ContainerID, shared bool) {
	if b.shared[id] == shared {
		return
	}
	if !b.ownsShared {
		b.shared, b.ownsShared = union(nil, b.shared), true
	}
	if b.shared[id] = true; !shared {
		delete(b.shared, id)
	}
	b.Touch()
}

// AddClone numbers a clone's tables, whose ids and children are still the originals', and keeps it.
func (b *Book) AddClone(clone *Clone, c *catalog.Catalog) {
	taken, ids, next := b.Clones.Beside(c), map[catalog.TableID]catalog.TableID{}, firstCloneID
	for _, other := range b.Clones.List {
		next = max(next, other.Tables[len(other.Tables)-1].ID+1)
	}
	for _, table := range clone.Tables {
		for taken.Table(next) != nil {
			next++
		}
		ids[table.ID], table.ID, next = next, next, next+1
	}
	for i, table := range clone.Tables {
		table.Children = slices.Clone(table.Children)
		for n, child := range table.Children {
			table.Children[n] = ids[child]
		}
		if i > 0 {
			table.Schema, table.Unlisted = fmt.Sprint("pg_clone_", table.ID), true
		}
	}
	b.entry.PutJSON(deltastore.KeyOf(keyClone, uint64(clone.Table().ID)), clone)
	b.Clones = newClones(append(slices.Clip(b.Clones.List), clone))
	b.Touch()
}

// DropClone removes the clone whose table has an id, and reports whether there was one.
func (b *Book) DropClone(id catalog.TableID) bool {
	rest := slices.DeleteFunc(slices.Clone(b.Clones.List), func(c *Clone) bool { return c.Table().ID == id })
	if len(rest) == len(b.Clones.List) {
		return false
	}
	b.entry.Delete(deltastore.KeyOf(keyClone, uint64(id)))
	b.Clones = newClones(rest)
	b.Touch()
	return true
}
