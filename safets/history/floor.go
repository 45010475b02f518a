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
	// Most is what the parts and notes after it may come to, if To allows. NoteBytes is what the notes take now.
	Most      Load
	NoteBytes int64
}

// Load is what history keeps for the moments after a floor.
type Load struct {
	Bytes int64
	// Pieces counts the parts, and the series that have ended. Each takes memory, and time at a start.
	Pieces int
}

// Within reports whether neither figure is over a limit's.
func (load Load) Within(limit Load) bool {
	return load.Bytes <= limit.Bytes && load.Pieces <= limit.Pieces
}

// LoadAbove returns what parts would be left with, if deletions were spread evenly over each.
func (l *Ledger) LoadAbove(floor Floor) (load Load) {
	for s := range l.All() {
		after := l.needAt(s, floor).After
		if s.Ended && after != Never {
			load.Pieces++
		}
		for _, p := range s.Parts {
			if p.Last <= after || l.shared[p.Container] {
				continue
			}
			if load.Pieces++; p.First > after || p.Last == Never {
				load.Bytes += p.Bytes
			} else {
				load.Bytes += int64(float64(p.Bytes) * float64(p.Last-after) / float64(p.Last-p.First+1))
			}
		}
	}
	return load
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
		rise = &Rise{Floor: at(sort.Search(span, func(offset int) bool { return f.estimate(at(offset)).Within(d.Most) || failure != nil }))}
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

// estimate adds the notes to the load above a floor, as if they were spread evenly over time.
func (f *floors) estimate(floor Floor) Load {
	load := f.LoadAbove(floor)
	load.Bytes += int64(float64(f.NoteBytes) * float64(f.To.Sub(floor.Time)) / float64(max(f.To.Sub(f.Floor.Time), 1)))
	return load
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
