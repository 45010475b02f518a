package deltastore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"pilaster/columnstore"
	"pilaster/columnstore/encoding"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

const (
	// recordCost is what replaying a record costs beyond its rows, in the same unit: bytes decoded.
	recordCost = 2 << 10
	// maxKeptBuffer keeps the buffer of one huge batch from staying in memory.
	maxKeptBuffer = 16 << 20
)

// LogPosition is a place in the delta log. It advances by the bytes that each record decodes
// to, so a distance tells how long a replay takes.
type LogPosition uint64

// Head is where the journal ends.
type Head struct {
	Epoch  catalog.Epoch // the last one committed
	Time   time.Time     // when the source committed it
	Open   bool          // some changes of the next epoch have been applied
	Resume []byte        // the source position to go on from
	LogEnd LogPosition
	LastID uint64 // the last number given to a container, a generation or a list of deletions
}

// Commit is the source's position and time for an epoch.
type Commit struct {
	Position []byte
	Time     time.Time
}

// Entry gathers changes to the journal, which Write makes atomically.
type Entry struct {
	Record
	// Passing is kept with the commits of the batch.
	Passing PassingRecord
	// BatchBytes grows by what commits and passing versions take, for whoever removes them to count down.
	BatchBytes int64

	journal *Journal
	batch   *pebble.Batch
	buffer  []byte
	err     error
}

// NewEntry returns an empty entry, which can be used again after each Write.
func (j *Journal) NewEntry() *Entry {
	e := &Entry{journal: j, batch: j.db.NewBatch()}
	if j.outlet != nil {
		e.placed = map[columnstore.ContainerID]*Deletions{}
	}
	return e
}

func (e *Entry) note(err error) { e.err = errors.Join(e.err, err) }

// put stores a value, which may have been built in e.buffer.
func (e *Entry) put(key, value []byte) {
	e.note(e.batch.Set(key, value, nil))
	e.buffer = value[:0]
}

func (e *Entry) putJSON(key []byte, value any) {
	data, err := json.Marshal(value)
	e.note(errors.Join(err, e.batch.Set(key, data, nil)))
}

// Edit changes the catalog.
func (e *Entry) Edit(edit catalog.Edit) {
	if edit.Database != nil {
		e.putJSON(key(keyDatabase), edit.Database)
	}
	if edit.Metadata != nil {
		e.putJSON(key(keyMetadata), edit.Metadata)
	}
	for _, id := range edit.Drop {
		e.note(e.batch.Delete(key(keyTable, uint64(id)), nil))
	}
	for _, table := range edit.Put {
		e.putJSON(key(keyTable, uint64(table.ID)), table)
	}
}

// PutManifest adds or replaces the manifest of a generation.
func (e *Entry) PutManifest(m *columnstore.Manifest) { e.putJSON(key(keyManifest, uint64(m.ID)), m) }

// DropManifest removes the manifest of a generation.
func (e *Entry) DropManifest(id columnstore.GenerationID) {
	e.note(e.batch.Delete(key(keyManifest, uint64(id)), nil))
}

// SaveDeletions adds deletions by position to a container's. Serial numbers must rise.
func (e *Entry) SaveDeletions(id columnstore.ContainerID, serial uint64, d *Deletions) {
	e.put(key(keyDeletions, uint64(id), serial), d.append(e.buffer))
}

// DropDeletions removes all that SaveDeletions stored for a container.
func (e *Entry) DropDeletions(id columnstore.ContainerID) {
	e.note(e.batch.DeleteRange(key(keyDeletions, uint64(id)), key(keyDeletions, uint64(id)+1), nil))
}

// AddCommits extends the map of epochs by commits that end with epoch last.
func (e *Entry) AddCommits(last catalog.Epoch, commits []Commit) {
	times, lengths := make([]int64, len(commits)), make([]int64, len(commits))
	positions := make([]byte, 0, len(commits)*len(commits[0].Position))
	for i, c := range commits {
		times[i], lengths[i] = c.Time.UnixMicro(), int64(len(c.Position))
		positions = append(positions, c.Position...)
	}
	data := encoding.AppendCount(appendList(appendList(e.buffer, times), lengths), len(positions))
	data = encoding.AppendCompressed(data, positions)
	e.BatchBytes += StoredSize(data)
	e.put(key(keyCommits, uint64(last)), data)
}

// Trim removes the records before a position, and the commits of the epochs before one.
func (e *Entry) Trim(position LogPosition, epoch catalog.Epoch) {
	e.note(e.batch.DeleteRange(key(keyRecord), key(keyRecord, uint64(position)), nil))
	e.note(e.batch.DeleteRange(key(keyCommits), key(keyCommits, uint64(epoch)), nil))
}

// Write appends the entry, with its record at head.LogEnd, which it advances. It does not
// wait for the disk.
func (e *Entry) Write(head *Head) error {
	if e.appendPlaced(); len(e.data) > 0 {
		e.note(e.batch.Set(key(keyRecord, uint64(head.LogEnd)), e.data, nil))
		head.LogEnd += LogPosition(recordCost + e.cost)
	}
	if len(e.Passing) > 0 {
		e.Put(key(keyPassing, uint64(head.Epoch)), e.Passing)
		e.BatchBytes += StoredSize(e.Passing)
	}
	e.put(key(keyHead), head.append(e.buffer))
	if e.err != nil {
		return e.journal.guard(func() error { return e.err })
	}
	if err := e.journal.commit(e.batch, head.Resume, pebble.NoSync); err != nil {
		return err
	}
	e.batch.Reset()
	if e.data, e.Passing, e.cost = e.data[:0], e.Passing[:0], 0; cap(e.data)+cap(e.Passing)+cap(e.buffer) > maxKeptBuffer {
		e.data, e.Passing, e.buffer = nil, nil, nil
	}
	return nil
}

func (h *Head) append(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(h.Epoch)), h.Time.UnixMicro())
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(h.LogEnd)), h.LastID)
	dst = append(dst, byte(types.BoolValue(h.Open).Word), byte(types.BoolValue(h.Resume != nil).Word))
	return encoding.AppendBytes(dst, h.Resume)
}

func readHead(data []byte) (h Head, err error) {
	r := encoding.NewReader(data)
	h.Epoch, h.Time = catalog.Epoch(r.Uvarint()), time.UnixMicro(r.Varint()).UTC()
	h.LogEnd, h.LastID = LogPosition(r.Uvarint()), r.Uvarint()
	h.Open = r.Count(1) == 1
	if resumes, position := r.Count(1) == 1, r.Bytes(); resumes {
		h.Resume = append([]byte{}, position...)
	}
	return h, finish(r)
}

func finish(r *encoding.Reader) error {
	if err := r.Finish(); err != nil {
		return damaged(err)
	}
	return nil
}
