package history

import (
	"math"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// A part's last two columns are when each version was deleted, and when it came. A sealed part has
// the storage key in place of the first.
var (
	DiedColumn       = columnstore.Column{ID: columnstore.FirstHidden + 3, Class: types.IntClass}
	BornColumn       = columnstore.Column{ID: columnstore.FirstHidden + 1, Class: types.IntClass}
	StorageKeyColumn = columnstore.Column{ID: columnstore.FirstHidden, Class: types.IntClass}
)

// Part describes a container of past versions, so that it need not be open.
type Part struct {
	Container   columnstore.ContainerID
	Rows, Bytes int64
	// Its versions came from Born to Newest, and were deleted from First to Last.
	Born, Newest, First, Last catalog.Epoch
	// Due is the first deletion among the versions that no clone held when it was written. Pins are the epochs of those that held some.
	Due  catalog.Epoch
	Pins []catalog.Epoch `json:",omitempty"`
	// Width is the number of its table's columns that it has.
	Width int

	// Slices are set for a sealed part: a container that its series had when that ended. They are the
	// ranges of positions that count, and the journal has at least Deletions of them as deleted.
	Slices    [][2]int64 `json:",omitempty"`
	Deletions int        `json:",omitempty"`

	// Edition is the first that lists it, since the store was opened.
	Edition uint64 `json:"-"`
}

// NewPart returns a part that has no versions yet.
func NewPart() *Part { return &Part{Born: Never, First: Never, Due: math.MaxUint64} }

// Sealed reports whether the part's deletions are in the journal, and not in a column.
func (p *Part) Sealed() bool { return p.Slices != nil }

// Ranges returns the positions that count.
func (p *Part) Ranges() [][2]int64 {
	if p.Sealed() {
		return p.Slices
	}
	return [][2]int64{{0, p.Rows}}
}

// Count notes one more version.
func (p *Part) Count(need Need, born, died catalog.Epoch) {
	p.Rows++
	p.Born, p.Newest, p.First, p.Last = min(p.Born, born), max(p.Newest, born), min(p.First, died), max(p.Last, died)
	if need.Pinned(born, died) {
		p.Pins = need.Pins
	} else {
		p.Due = min(p.Due, died)
	}
}

// MayShow reports whether an epoch may see some of the part's versions.
func (p *Part) MayShow(epoch catalog.Epoch) bool { return p.Born <= epoch && epoch < p.Last }

// Hidden returns a table's columns, followed by the part's own two.
func (p *Part) Hidden(columns []columnstore.Column) []columnstore.Column {
	if p.Sealed() {
		return append(slices.Clip(columns), StorageKeyColumn, BornColumn)
	}
	return append(slices.Clip(columns), DiedColumn, BornColumn)
}

// Need says which versions of a series must be kept.
type Need struct {
	After catalog.Epoch   // those that were deleted later
	Pins  []catalog.Epoch // and those that one of these sees; they ascend
}

// Any reports whether some version may be needed.
func (n Need) Any() bool { return n.After != Never || len(n.Pins) > 0 }

// Holds reports whether a version is needed.
func (n Need) Holds(born, died catalog.Epoch) bool {
	return born < died && (died > n.After || n.Pinned(born, died))
}

// Pinned reports whether a clone sees a version.
func (n Need) Pinned(born, died catalog.Epoch) bool {
	i, _ := slices.BinarySearch(n.Pins, born)
	return i < len(n.Pins) && n.Pins[i] < died
}

// Covers reports whether all that an epoch sees is kept.
func (n Need) Covers(epoch catalog.Epoch) bool {
	return epoch >= n.After || slices.Contains(n.Pins, epoch)
}

// Verdict is what is to become of a part.
type Verdict int

// A part is kept as it is, written again without the versions that are not needed, or dropped.
const (
	Keep Verdict = iota
	Sift
	Drop
)

// Judge goes by a part's description alone.
func (n Need) Judge(p *Part) Verdict {
	switch {
	case p.First > n.After, n.Pinned(p.Newest, p.First):
		return Keep
	case p.Last <= n.After && !n.Pinned(p.Born, p.Last):
		return Drop
	case p.Due <= n.After, slices.ContainsFunc(p.Pins, func(pin catalog.Epoch) bool { return !slices.Contains(n.Pins, pin) }):
		return Sift
	}
	return Keep
}
