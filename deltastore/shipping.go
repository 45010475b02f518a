package deltastore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
)

const (
	// keyLate is written with an edit that is Late. Its value is empty, or the u epoch that has been vouched for.
	keyLate = 'x'
	// dumpBytes is about the size of each batch of a dump.
	dumpBytes = 1 << 20
)

// Outlet takes a journal's writes to other machines, as batches in Pebble's own form.
type Outlet interface {
	// Attach is given the means to read the whole journal as it is at one moment.
	Attach(snapshot func() (dump func(emit func(batch []byte) error) error))
	// Ship calls commit, and passes the batch on if that succeeds. resume is the source's position, if the batch has one.
	Ship(batch, resume []byte, commit func() error) error
}

// ShipTo has every later write go through an outlet. It comes before the first NewEntry.
func (j *Journal) ShipTo(outlet Outlet) error {
	j.outlet = outlet
	outlet.Attach(j.snapshot)
	return j.set(key(keyVersion), binary.AppendUvarint(nil, formatVersion)) // for a mirror to check
}

func (j *Journal) commit(batch *pebble.Batch, resume []byte, options *pebble.WriteOptions) error {
	commit := func() error { return j.guard(func() error { return batch.Commit(options) }) }
	if j.outlet == nil {
		return commit()
	}
	return j.outlet.Ship(batch.Repr(), resume, commit)
}

func (j *Journal) snapshot() func(emit func(batch []byte) error) error {
	snapshot := j.db.NewSnapshot()
	return func(emit func([]byte) error) error {
		var batch pebble.Batch
		err := iterate(snapshot, nil, nil, false, func(k Key, value []byte) (err error) {
			if batch.Len() >= dumpBytes {
				err = emit(batch.Repr())
				batch.Reset()
			}
			return cmp.Or(err, batch.Set(k, value, nil))
		})
		if err == nil {
			err = emit(batch.Repr())
		}
		return errors.Join(err, snapshot.Close())
	}
}

// Place notes the deletion of a row of a container, if the journal is shipped. With its position at hand, a mirror
// need not fetch the storage keys of the whole table.
func (rec *Record) Place(id columnstore.ContainerID, position int64, epoch catalog.Epoch) {
	if rec.placed == nil {
		return
	}
	if rec.placed[id] == nil {
		rec.placed[id] = new(Deletions)
	}
	rec.placed[id].Add(position, epoch)
}

// appendPlaced ends a record. Without one, the deletions are a replay's, and the log has them already.
func (rec *Record) appendPlaced() {
	if len(rec.placed) > 0 && len(rec.data) > 0 {
		for _, id := range slices.Sorted(maps.Keys(rec.placed)) {
			rec.data = rec.placed[id].append(binary.AppendUvarint(append(rec.data, sectionPlaced), uint64(id)))
		}
	}
	clear(rec.placed)
}

// NoteLate tells mirrors that the entry's edit is Late, and which epoch has been vouched for, if any.
func (e *Entry) NoteLate(vouched catalog.Epoch, known bool) {
	if e.journal.outlet == nil {
		return
	}
	var value []byte
	if known {
		value = binary.AppendUvarint(nil, uint64(vouched))
	}
	e.note(e.batch.Set(key(keyLate), value, nil))
}
