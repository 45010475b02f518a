package apply

import (
	"math/bits"

	"pilaster/capture"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// effect is what a run of changes to one table comes to, once those to rows that the run
// itself made are settled.
type effect struct {
	oldIDs, newIDs     deltastore.Identities
	oldCodes, newCodes []int64

	versions []version // for each row of Changes.New
	// wanted lists the rows of Changes.Old that name older versions, and deleted when each goes.
	wanted  []int32
	deleted []catalog.Epoch

	buckets []int32 // 1 + the newest live version of a hash chain, or 0
	shift   int
}

// version is a new row.
type version struct {
	born, died catalog.Epoch // died is 0 while it lives
	// replaces is the row of New that an update replaced, or the complement of an index in wanted.
	replaces int32
	next     int32 // in its hash chain
}

// cursor is a place in Changes.
type cursor struct{ op, old, new int }

func (e *effect) reset(oldIDs, newIDs deltastore.Identities, rows cursor) {
	e.oldIDs, e.newIDs, e.versions = oldIDs, newIDs, vector.Resize(e.versions, rows.new)
	e.buckets = e.buckets[:0]
	if rows.old > 0 {
		e.oldCodes, e.newCodes = oldIDs.Codes(e.oldCodes, 0, rows.old), newIDs.Codes(e.newCodes, 0, rows.new)
	}
}

// settle goes through the changes from at up to end, among which is no TRUNCATE.
func (e *effect) settle(c *capture.Changes, at, end cursor, first catalog.Epoch) {
	e.wanted, e.deleted = e.wanted[:0], e.deleted[:0]
	matching := end.old > at.old
	if matching {
		width := bits.Len(uint(end.new-at.new)) + 1
		e.buckets, e.shift = vector.Resize(e.buckets, 1<<width), 64-width
		clear(e.buckets)
	}
	for ; at.op < end.op; at.op++ {
		op, epoch := c.Ops[at.op], first+catalog.Epoch(c.Transactions[at.op])
		var replaces int32
		if op != capture.Insert {
			if replaces = e.take(at.old); replaces >= 0 {
				e.versions[replaces].died = epoch
			} else {
				replaces = ^int32(len(e.wanted))
				e.wanted, e.deleted = append(e.wanted, int32(at.old)), append(e.deleted, epoch)
			}
			at.old++
		}
		if op != capture.Delete {
			e.versions[at.new] = version{born: epoch, replaces: replaces}
			if matching {
				head := e.bucket(e.newCodes[at.new])
				e.versions[at.new].next, *head = *head, int32(at.new+1)
			}
			at.new++
		}
	}
}

func (e *effect) bucket(code int64) *int32 {
	return &e.buckets[spread(code)>>e.shift]
}

// spread mixes a code into the high bits.
func spread(code int64) uint64 { return uint64(code^code>>32) * 0x9e3779b97f4a7c15 }

// take unlinks and returns a live new row with the identity of an old one, or returns -1.
func (e *effect) take(old int) int32 {
	code := e.oldCodes[old]
	for link := e.bucket(code); *link != 0; link = &e.versions[*link-1].next {
		if row := *link - 1; e.newCodes[row] == code && e.newIDs.Same(int(row), e.oldIDs, old) {
			*link = e.versions[row].next
			return row
		}
	}
	return -1
}

// survives reports whether any snapshot of the present can see a version. Those fall between batches,
// so one that dies by the batch's last commit is only history's: a row that is updated a
// thousand times in a batch costs the table one version.
func (v *version) survives(safe catalog.Epoch) bool {
	return v.died == 0 || v.born <= safe && v.died > safe
}
