package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/safets/history"
)

// KeepsVersions reports whether history wants the versions that a batch makes and deletes in a generation.
func (w *Writer) KeepsVersions(g *Generation) bool {
	return w.History.Keeps() && !g.aside && w.Catalog.Table(g.Table).Readable()
}

// Need returns which of a generation's dead versions history wants.
func (w *Writer) Need(g *Generation) history.Need {
	if g.aside {
		return history.Need{After: history.Never}
	}
	return w.History.Need(g.Series)
}

// NoteCopyEpoch says that the update's epoch is no transaction, but only puts copies in place.
func (w *Writer) NoteCopyEpoch() { w.change.Copied = true }

// recordChange ends what the update has done to the catalog and to the tables' series, but for its truncations.
func (w *Writer) recordChange() error {
	c, last := w.change, w.written
	if w.change = (history.Change{}); c.Empty() || !w.History.Keeps() {
		return nil
	}
	c.After, c.Committed, c.Complete = last.Epoch, w.Head.Epoch > last.Epoch && !c.Copied, w.clock.Complete()
	if last.Time.After(c.Complete) {
		c.Complete = last.Time
	}
	return w.History.Record(&c, time.Now())
}

// end ends a table's series by the next change to be recorded, and reports whether history needs its rows.
func (w *Writer) end(g *Generation, c *history.Change) (needed bool) {
	c.NoteSeries(g.Table, g.Series)
	if needed = w.Need(g).Any() && !w.recovering; needed {
		w.History.Describe(g.Series, func(s *history.Series) {
			s.Ended, s.Change, s.Columns, s.Missing = true, w.History.Changes+1, g.Columns, g.Missing
		})
	} else {
		w.lose(g.Series)
	}
	return needed
}

// lose notes that a series has ended and its rows are gone, so that what else history has of it can go too.
func (w *Writer) lose(id history.SeriesID) {
	if s := w.History.Series(id); s.Ended || len(s.Parts) > 0 {
		w.History.Describe(id, func(s *history.Series) { s.Ended, s.Change, s.Lost = true, 0, history.Never })
	}
}

// replace takes a generation from its table. If history needs it, it stays until its delta trees are moved out.
func (w *Writer) replace(g *Generation, c *history.Change) {
	if !w.end(g, c) {
		w.drop(g)
		return
	}
	g.Retired = true
	w.retiring.Set(g.Series, g)
	g.edited()
}

// Retiring reports whether a series that has ended has rows that are not yet in parts.
func (w *Writer) Retiring(id history.SeriesID) bool {
	_, found := w.retiring.Get(id)
	return found
}

// settleRetired seals a retired generation, and reports so, if it has no delta trees left.
func (w *Writer) settleRetired(g *Generation) (sealed bool) {
	if sealed = !g.HasDeltas(); sealed {
		w.seal(g)
		w.dropRetired(g)
	} else {
		w.retired.Set(g.Series, g.layout())
	}
	w.retiredChanged = true
	return sealed
}

func (w *Writer) dropRetired(g *Generation) {
	w.retiring.Delete(g.Series)
	w.retired.Delete(g.Series)
	w.retiredChanged = true
	w.drop(g)
}

// seal makes a generation's containers parts of its series, as they are.
func (w *Writer) seal(g *Generation) (containers []*Container) {
	parts := map[*Container]*history.Part{}
	for _, p := range g.Partitions {
		for _, s := range p.Slices {
			if parts[s.Container] == nil {
				parts[s.Container], containers = w.describe(s.Container, len(g.Columns)), append(containers, s.Container)
			}
			part := parts[s.Container]
			part.Slices, part.Rows = append(part.Slices, [2]int64{s.From, s.To}), part.Rows+s.Len()
		}
	}
	for c, part := range parts {
		// Rows that were copied to other containers may have been deleted there, at any time since they came.
		if part.Rows < c.Rows() {
			part.First = min(part.First, max(c.Newest, w.History.Floor.Epoch+1))
		}
		part.Due = part.First
	}
	w.History.Add(g.Series, slices.Collect(maps.Values(parts))...)
	return containers
}

func (w *Writer) describe(c *Container, width int) *history.Part {
	w.SaveDeletions(c)
	part := history.NewPart()
	part.Container, part.Bytes, part.Width, part.Edition = c.ID, c.Size(), width, cmp.Or(c.from, w.edition)
	part.Newest, part.Last = c.Newest, history.Never
	for group := range c.Groups() {
		part.Born, part.Deletions = min(part.Born, catalog.Epoch(c.Stats(group, len(c.Columns())-1).Min.Word)), part.Deletions+c.saved[group]
		for _, epoch := range c.Deletes[group].Since(0) {
			part.First = min(part.First, epoch)
		}
	}
	return part
}

// continueSeries gives next, which is g under other columns, a series. Merges will leave out the columns that it lacks,
// so unless it has only gained some, history keeps the containers as they are now.
func (w *Writer) continueSeries(g, next *Generation, published bool) {
	if next.Series = g.Series; len(next.Columns) >= len(g.Columns) && slices.Equal(next.Columns[:len(g.Columns)], g.Columns) {
		return
	}
	if next.Series = history.SeriesID(w.files.newID()); published && w.end(g, &w.change) {
		for _, c := range w.seal(g) {
			w.History.Share(c.ID, true)
		}
	}
}

// AddParts gives a series parts that have just been written.
func (w *Writer) AddParts(id history.SeriesID, parts ...*history.Part) {
	for _, part := range parts {
		part.Edition = w.edition
	}
	w.History.Add(id, parts...)
}

// oldPart is one that no ledger from an edition on lists.
type oldPart struct {
	*history.Part
	to uint64
}

// DropParts takes parts from a series. Their files go once no snapshot can read them.
func (w *Writer) DropParts(id history.SeriesID, parts []*history.Part) {
	for _, part := range w.History.Remove(id, parts) {
		w.oldParts = append(w.oldParts, oldPart{part, w.edition})
	}
}

func (w *Writer) takeOldParts() (unused []*history.Part) {
	w.oldParts = slices.DeleteFunc(w.oldParts, func(old oldPart) bool {
		if w.clock.InUse(old.Edition, old.to) {
			return false
		}
		unused = append(unused, old.Part)
		return true
	})
	return unused
}

// removeParts deletes parts that no snapshot reads. Their deletions stay until then, since those are read when a part is opened.
func (s *State) removeParts(parts []*history.Part) (err error) {
	gone := map[columnstore.ContainerID]bool{}
	for _, part := range parts {
		gone[part.Container] = true
	}
	if slices.ContainsFunc(parts, (*history.Part).Sealed) {
		err = s.Update(func(w *Writer) error {
			for _, part := range parts {
				if part.Sealed() {
					w.Entry.DropDeletions(part.Container)
				}
			}
			return nil
		})
	}
	if err = cmp.Or(err, s.Sync()); err != nil {
		return err
	}
	s.Files.shelf.Forget(func(id columnstore.ContainerID) bool { return gone[id] })
	for id := range gone {
		err = cmp.Or(s.Files.blobs.Delete(id.Name()), err)
	}
	return err
}

// listedFiles returns the containers that the manifests and history have.
func (w *Writer) listedFiles() map[columnstore.ContainerID]bool {
	listed := map[columnstore.ContainerID]bool{}
	for _, c := range w.openContainers() {
		listed[c.ID] = true
	}
	for s := range w.History.All() {
		for _, part := range s.Parts {
			listed[part.Container] = true
		}
	}
	return listed
}

// recoverHistory finds what the journal does not say of history, once the generations are restored.
func (s *State) recoverHistory() error {
	w := &s.writer
	for g := range w.Generations() {
		for c := range g.files {
			w.History.Share(c.ID, w.History.Holds(c.ID))
		}
		if g.Retired {
			g.edited()
		}
	}
	// Those of a generation that was not restored are left, as are a part's if a crash came just after its removal.
	owners, err := s.Journal.DeletionOwners()
	listed := w.listedFiles()
	for _, id := range owners {
		if !listed[id] {
			w.Entry.DropDeletions(id)
		}
	}
	return err
}
