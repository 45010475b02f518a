package history

import (
	"errors"
	"sort"
	"time"

	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// Rise is a higher floor, and what the journal can then do without.
type Rise struct {
	Floor
	freed, unbatched int64                         // bytes of changes and blurs, and of batches
	blurs            map[catalog.TableID]time.Time // by table, where those begin that stay
}

// Demand is what a floor must meet.
type Demand struct {
	Head catalog.Epoch
	// The floor's time lies from From to To.
	From, To time.Time
	// Bytes is what the parts and notes after it may take, if To allows. NoteBytes is what the notes take now.
	Bytes, NoteBytes int64
}

// Rise finds the lowest floor that meets a demand. No other may be raised meanwhile.
func (l *Ledger) Rise(d Demand) (rise *Rise, err error) {
	err = l.read(func(t timeline) error {
		f := &floors{timeline: t, Demand: d}
		from := later(d.From, l.Floor.Time).Truncate(time.Microsecond).UTC()
		var failure error
		at := func(offset int) Floor {
			floor, err := f.at(from.Add(time.Duration(offset) * time.Microsecond))
			failure = errors.Join(failure, err)
			return floor
		}
		span := int(max(d.To.Sub(from).Microseconds(), 0))
		rise = &Rise{Floor: at(sort.Search(span, func(offset int) bool { return f.estimate(at(offset)) <= d.Bytes || failure != nil }))}
		if failure != nil {
			return failure
		}
		return f.measure(rise)
	})
	return rise, err
}

type floors struct {
	timeline
	Demand
	changes []Change // the oldest few, with only their places in time
}

// change returns the nth after the present floor, or nil.
func (f *floors) change(n int) (*Change, error) {
	const atOnce = 1024
	if from := f.Floor.Change + 1 + uint64(n); n == len(f.changes) {
		err := f.reading.Scan(deltastore.KeyOf(keyChange, from), deltastore.KeyOf(keyChange, min(from+atOnce, f.Changes+1)), func(_ deltastore.Key, data []byte) error {
			c, err := decodeChange(data)
			if err == nil {
				f.changes = append(f.changes, Change{After: c.After, Seen: c.Seen, Committed: c.Committed, Copied: c.Copied})
			}
			return err
		})
		if err != nil || n == len(f.changes) {
			return nil, err
		}
	}
	return &f.changes[n], nil
}

func (f *floors) at(at time.Time) (floor Floor, err error) {
	floor = Floor{Time: at, Change: f.Floor.Change}
	if floor.Epoch, err = f.epochAt(at, f.Head); err != nil {
		return floor, err
	}
	for n := 0; floor.Change < f.Changes; n, floor.Change = n+1, floor.Change+1 {
		c, err := f.change(n)
		if c == nil {
			return floor, err
		}
		if !c.counts(at, floor.Epoch) {
			// A read of this time may go back as far as the change, if only epochs of copies have come since.
			floor.Epoch = max(min(floor.Epoch, c.After), f.Floor.Epoch)
			break
		}
	}
	return floor, nil
}

// estimate returns the bytes that would be left above a floor, if deletions were spread evenly over each part, and notes over time.
func (f *floors) estimate(floor Floor) (bytes int64) {
	for s := range f.All() {
		after := f.needAt(s, floor).After
		for _, p := range s.Parts {
			switch {
			case p.Last <= after || f.shared[p.Container]:
			case p.First > after || p.Last == Never:
				bytes += p.Bytes
			default:
				bytes += int64(float64(p.Bytes) * float64(p.Last-after) / float64(p.Last-p.First+1))
			}
		}
	}
	return bytes + int64(float64(f.NoteBytes)*float64(f.To.Sub(floor.Time))/float64(max(f.To.Sub(f.Floor.Time), 1)))
}

// measure finds what the journal holds below a floor.
func (f *floors) measure(rise *Rise) error {
	rise.blurs = map[catalog.TableID]time.Time{}
	err := lastBlurs(f.reading, rise.Time, func(table catalog.TableID, from time.Time, shown catalog.Epoch) {
		if rise.blurs[table] = from; shown <= rise.Epoch {
			rise.blurs[table] = from.Add(time.Microsecond)
		}
	})
	count := func(_ deltastore.Key, value []byte) error {
		rise.freed += deltastore.StoredSize(value)
		return nil
	}
	for table, end := range rise.blurs {
		err = errors.Join(err, f.reading.Scan(deltastore.KeyOf(keyBlur, uint64(table)), blurKey(table, end), count))
	}
	var batchErr error
	rise.unbatched, batchErr = f.reading.BatchBytes(rise.Epoch)
	return errors.Join(err, batchErr, f.reading.Scan(deltastore.KeyOf(keyChange), deltastore.KeyOf(keyChange, rise.Change+1), count))
}
