package capture

import (
	"context"
	"slices"

	"pilaster/internal/catalog"
)

// Annalist is a Source whose log holds its DDL. Its stream changes the catalog at the very place, with Feed.Amend,
// so no table is Ahead for that. Its tables have no IDs of their own, so its Schema gives them those of the
// replica's tables of the same names.
type Annalist interface {
	// Bind is called once, before the follower runs.
	Bind(Standing)
}

// Standing is how far a replica has come.
type Standing interface {
	Catalog() *catalog.Catalog
	Applied() Position
}

// Amendment is DDL at its place in the log.
type Amendment struct {
	Commit
	// Open says that its transaction goes on after it.
	Open bool
	// Edit returns its effect on the catalog, which stands still meanwhile. Tables that take no changes are left
	// to the review that follows.
	Edit func(ctx context.Context, known *catalog.Catalog) (catalog.Edit, error)

	done chan struct{}
}

// Amends reports whether the feed takes amendments. One that brings a copy up to date does not, and its
// connector stops the tables concerned.
func (f *Feed) Amends() bool { return f.amendments != nil }

// Amend returns once all that was fed has been applied, and the amendment after it.
func (f *Feed) Amend(ctx context.Context, amendment Amendment) error {
	amendment.Position, amendment.done = slices.Clone(amendment.Position), make(chan struct{})
	select {
	case f.amendments <- amendment:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case <-amendment.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// amend lets strong reads go on only after a review, so that they find the tables that the DDL made.
func (a *applier) amend(ctx context.Context, amendment Amendment) error {
	if err := a.applyDue(ctx); err != nil {
		return err
	}
	if err := a.applyAmendment(ctx, amendment); err != nil {
		return err
	}
	if err := a.follower.review(ctx, nil); err != nil {
		return err
	}
	a.follower.reach(amendment.Position, amendment.Time)
	close(amendment.done)
	return nil
}

func (a *applier) applyAmendment(ctx context.Context, amendment Amendment) error {
	f := a.follower
	feed, release := f.holdStream()
	defer release()
	if feed.filling.changes > 0 { // DDL comes first in its transaction
		return ErrLost
	}
	inspecting, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	edit, err := amendment.Edit(inspecting, f.sink.Catalog())
	if err != nil {
		return err
	}
	batch := &Batch{Edit: &edit, Resume: amendment.Position}
	if !amendment.Open {
		batch.Commits = []Commit{amendment.Commit}
	}
	f.logEdit(edit)
	defer f.announceEdit()
	if err := f.sink.Apply(ctx, batch); err != nil {
		return Fatal(err)
	}
	a.reached, a.unsaved, feed.fed = batch.Resume, nil, batch.Resume
	feed.catalog.Store(f.sink.Catalog())
	return nil
}

// checkNames gives up the copies of an Annalist's tables that were renamed meanwhile: the snapshot went by the name.
func (r *round) checkNames() {
	if _, byName := r.follower.source.(Annalist); !byName {
		return
	}
	for _, c := range r.copies {
		if known := r.follower.sink.Catalog().Table(c.table.ID); known != nil && known.Name != c.table.Name {
			c.fail(ErrMoved)
		}
	}
}
