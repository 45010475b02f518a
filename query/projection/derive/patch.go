package derive

import (
	"context"
	"errors"

	"pilaster/internal/catalog"
	"pilaster/query/exec"
	"pilaster/safets"
)

// Patch turns a projection's rows of one epoch into those of a later one.
type Patch struct {
	// Gone has the identities of the stored rows that go, and Come all columns of those that come.
	Gone, Come Rows
	// Unsure marks the measures that are wrong in some row of Come. It is nil if none is.
	Unsure []bool

	layout *Layout
	stored *safets.Table
	found  *safets.Table // the rows of Gone, if they have been looked up
}

// Request asks for a Patch.
type Request struct {
	// Stored is the projection as of the epoch Since.
	Stored *safets.Table
	Since  catalog.Epoch
	// Rows and Bytes bound what is held at any step, and Effort the work, as RowCost counts it. Beyond any comes ErrTooMuch.
	Rows   int
	Bytes  int64
	Effort float64
	// Recount has the groups computed anew from the tables where their changes do not tell all.
	Recount bool
}

// Patch returns what brings a projection to env's snapshot, whose tables are of the same generations.
func (l *Layout) Patch(ctx context.Context, env exec.Env, r Request) (patch *Patch, err error) {
	d := &differ{planner: l.newPlanner(ctx, env), effort: r.Effort}
	d.limit, d.maxBytes = r.Rows, r.Bytes
	err = exec.Guard(func() (err error) {
		patch, err = d.patch(r)
		return err
	})
	return patch, err
}

func (d *differ) patch(r Request) (*Patch, error) {
	l := d.Layout
	come, gone, err := d.anchorChanges(r.Since)
	if err != nil {
		return nil, err
	}
	patch, wanted := &Patch{layout: l, stored: r.Stored}, l.Stored
	if !l.Grouped {
		wanted = wanted[l.firstIdentity():]
	}
	if patch.Come, err = d.storedFor(come, d.present, l.Stored); err != nil {
		return nil, err
	}
	if patch.Gone, err = d.storedFor(gone, d.before, wanted); err != nil || !l.Grouped {
		return patch, err
	}
	return patch, d.merge(patch, r.Recount)
}

// Empty reports whether the patch changes nothing.
func (p *Patch) Empty() bool { return p.Gone.Len()+p.Come.Len() == 0 }

// Size returns the memory that it takes.
func (p *Patch) Size() int64 { return p.Gone.size() + p.Come.size() }

var errMissing = errors.New("a projection lacks a row that its tables had")

func (p *Patch) find(identities Rows) (err error) {
	p.found, err = p.stored.Find(p.layout.Table().Key, identities.keys())
	return err
}

// Table returns the stored rows with the patch laid over them.
func (p *Patch) Table() (*safets.Table, error) {
	table := p.stored
	if p.Gone.Len() > 0 {
		if p.found == nil {
			if err := p.find(p.Gone); err != nil {
				return nil, err
			}
		}
		if p.found.Rows() != int64(p.Gone.Len()) {
			return nil, errMissing
		}
		table = table.Without(p.found)
	}
	if p.Come.Len() > 0 {
		table = table.Plus(safets.TableOf(p.Come))
	}
	return table, nil
}
