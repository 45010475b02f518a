package history

import (
	"encoding/json"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/tidwall/btree"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// The kinds of key that history has in the journal.
const (
	keyHorizon = 'H'
	keySeries  = 'S' // series
	keyPart    = 'F' // series, container
	keyClone   = 'N' // its table
	keyChange  = 'U' // serial number
	keyBlur    = 'W' // table, time
)

// SeriesID names a series. A generation's first has the generation's own number.
type SeriesID = columnstore.GenerationID

// Never is the epoch in which a version that lives is deleted.
const Never catalog.Epoch = math.MaxInt64

// Floor is the oldest moment held.
type Floor struct {
	Time   time.Time
	Epoch  catalog.Epoch // no version that was deleted by then is needed
	Change uint64        // the last that no moment has to undo
}

// Horizon says how far history reaches.
type Horizon struct {
	// Window is how much is to be kept. If it is 0, only what clones need is.
	Window time.Duration
	Floor  Floor
	// Capped says that the floor was last raised for want of room.
	Capped  bool          `json:",omitempty"`
	Changes uint64        // the serial number of the last
	Packed  catalog.Epoch // the last whose commit time has left the journal
	// LastTable is the catalog's LastID, as of the last drop.
	LastTable catalog.TableID `json:",omitempty"`
	// Complete is a time by which the source had committed nothing that the store lacks.
	Complete time.Time
	// Swept is when the last sweep began that has ended. What was deleted before is only in parts.
	Swept time.Time
}

// Series is what history has of one.
type Series struct {
	ID SeriesID
	// Ended says that no table has it any more, since the Change with that serial number.
	Ended  bool   `json:",omitempty"`
	Change uint64 `json:",omitempty"`
	// Columns and Missing, once it has ended, are as its manifest had them.
	Columns []columnstore.Column                 `json:",omitempty"`
	Missing map[columnstore.ColumnID]types.Value `json:",omitempty"`
	// Lost is the epoch before which damage has left it incomplete.
	Lost catalog.Epoch `json:",omitempty"`

	Parts []*Part `json:"-"`
}

// Ledger is a store's history at one version. It never changes, and is safe for concurrent use.
type Ledger struct {
	Horizon
	Clones *Clones

	series *btree.Map[SeriesID, *Series]
	shared map[columnstore.ContainerID]bool // the sealed parts that a table still uses too

	journal *deltastore.Journal
	shelf   *Shelf
	moments *momentCache
}

func load(journal *deltastore.Journal, shelf *Shelf) (*Ledger, error) {
	l := &Ledger{series: new(btree.Map[SeriesID, *Series]), journal: journal, shelf: shelf, moments: new(momentCache)}
	r := journal.Read()
	defer r.Close()
	var clones []*Clone
	var horizonErr error
	l.Horizon, horizonErr = readHorizon(r)
	err := errors.Join(horizonErr,
		scanJSON(r, keySeries, func(_ deltastore.Key, s *Series) { l.series.Set(s.ID, s) }),
		scanJSON(r, keyClone, func(_ deltastore.Key, c *Clone) { clones = append(clones, c) }),
		scanJSON(r, keyPart, func(k deltastore.Key, p *Part) {
			s := l.Series(SeriesID(k.Number(0)))
			s.Parts = append(s.Parts, p)
			l.series.Set(s.ID, s)
		}))
	l.Clones = newClones(clones)
	return l, err
}

func scanJSON[T any](r *deltastore.Reading, kind byte, visit func(deltastore.Key, *T)) error {
	return r.Scan(deltastore.KeyOf(kind), deltastore.KeyOf(kind+1), func(k deltastore.Key, data []byte) error {
		value := new(T)
		if err := json.Unmarshal(data, value); err != nil {
			return deltastore.Damaged(err)
		}
		visit(k, value)
		return nil
	})
}

func readHorizon(r *deltastore.Reading) (h Horizon, err error) {
	err = scanJSON(r, keyHorizon, func(_ deltastore.Key, stored *Horizon) { h = *stored })
	return h, err
}

// Keeps reports whether moments are kept, and not only clones.
func (l *Ledger) Keeps() bool { return l != nil && l.Window > 0 }

// Oldest returns the oldest moment that can be read now, or zero if none can.
func (l *Ledger) Oldest(now time.Time) time.Time {
	if !l.Keeps() {
		return time.Time{}
	}
	return later(l.Floor.Time, now.Add(-l.Window)).Truncate(time.Microsecond)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Series returns one, which is empty if history has nothing of it.
func (l *Ledger) Series(id SeriesID) *Series {
	if s, ok := l.series.Get(id); ok {
		return s
	}
	return &Series{ID: id}
}

// All yields the series of which history has something.
func (l *Ledger) All() iter.Seq[*Series] {
	return func(yield func(*Series) bool) { l.series.Scan(func(_ SeriesID, s *Series) bool { return yield(s) }) }
}

// Need returns which versions of a series must be kept.
func (l *Ledger) Need(id SeriesID) Need { return l.needAt(l.Series(id), l.Floor) }

func (l *Ledger) needAt(s *Series, floor Floor) Need {
	need := Need{After: floor.Epoch, Pins: l.Clones.pins[s.ID]}
	if !l.Keeps() || s.Ended && s.Change <= floor.Change {
		need.After = Never
	}
	return need
}

// Usage is the disk that parts take.
type Usage struct {
	Bytes      int64 // for the window
	CloneBytes int64 // for clones alone
}

// Usage leaves out the containers that tables still use.
func (l *Ledger) Usage() (u Usage) {
	for s := range l.All() {
		need := l.needAt(s, l.Floor)
		for _, p := range s.Parts {
			switch {
			case l.shared[p.Container]:
			case p.First <= need.After && p.Last <= need.After && need.Judge(p) == Keep:
				u.CloneBytes += p.Bytes
			default:
				u.Bytes += p.Bytes
			}
		}
	}
	return u
}
