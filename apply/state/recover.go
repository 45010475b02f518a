package state

import (
	"cmp"
	"errors"
	"slices"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/safets"
	"pilaster/safets/history"
)

// recover opens the containers that the manifests list, and replays the log over them.
// Replay is idempotent: rows that were moved out are skipped by their storage keys, and a
// deletion of what is deleted or purged does nothing.
func (s *State) recover() error {
	checkpoint, err := s.Journal.Checkpoint()
	if err != nil {
		return err
	}
	s.Clock = safets.NewClock(safets.Version{Layouts: new(safets.Layouts)})
	s.Files.lastID.Store(checkpoint.Head.LastID)
	s.writer = Writer{
		Head: checkpoint.Head, Catalog: checkpoint.Catalog, Entry: s.Journal.NewEntry(),
		files: s.Files, clock: s.Clock, log: s.Log, edition: 1,
		unsaved: map[*Container]deltastore.LogPosition{},
		edited:  map[*Generation]bool{}, reshaped: map[catalog.TableID]bool{}, superseded: map[catalog.TableID]bool{},
	}
	s.Files.shelf = history.NewShelf(s.Files.blobs, s.Files.cache)
	if s.writer.History, err = history.OpenBook(s.Journal, s.Files.shelf, s.writer.Entry); err != nil {
		return err
	}
	err = s.Update(func(w *Writer) error {
		w.written, w.recovering = w.Head, true
		defer func() { w.recovering = false }()
		for _, m := range checkpoint.Manifests {
			if m.Aside || !m.Retired && !w.streams(m.Table) {
				w.Entry.DropManifest(m.ID)
				continue
			}
			g := w.reopen(m)
			if err := w.Contain(g, s.restore(g, m)); err != nil {
				return err
			}
		}
		if err := s.replay(); err != nil {
			return err
		}
		return s.recoverHistory()
	})
	if err != nil {
		return err
	}
	// What was read may not have reached the disk, if only the process had crashed.
	if err := s.Sync(); err != nil {
		return err
	}
	return errors.Join(s.CollectGarbage(), s.Files.removeAllBut(s.writer.listedFiles()))
}

func (w *Writer) streams(id catalog.TableID) bool {
	table := w.Catalog.Table(id)
	return table != nil && table.State == catalog.Streaming
}

// reopen registers the generation of a manifest, as yet without its files.
func (w *Writer) reopen(m *columnstore.Manifest) *Generation {
	g := &Generation{
		ID: m.ID, Table: m.Table, NextKey: m.NextKey, from: m.From, files: map[*Container]bool{},
		Series: cmp.Or(m.Series, m.ID), Retired: m.Retired, writer: w,
		Schema: &Schema{Columns: m.Columns, Missing: m.Missing, Identity: m.Identity, KeyOrder: m.KeyOrder},
	}
	if g.Retired {
		w.retiring.Set(g.Series, g)
		w.reshaped[g.Table] = true
		return g
	}
	g.Documents = columnstore.DocumentsOf(w.Catalog.Table(m.Table))
	w.register(g)
	return g
}

func (s *State) restore(g *Generation, m *columnstore.Manifest) error {
	w := &s.writer
	opened := map[columnstore.ContainerID]*Container{}
	for _, listed := range m.Partitions {
		p := &Partition{Range: Range{Low: listed.Low}, moved: listed.Moved}
		g.Partitions = append(g.Partitions, p)
		for _, slice := range listed.Slices {
			c, err := opened[slice.Container], error(nil)
			if c == nil {
				if c, err = s.Files.OpenRows(slice.Container, g.Schema, w.Head.Epoch); err != nil {
					return err
				}
				opened[c.ID], g.files[c], c.from = c, true, w.edition
				err = s.Journal.SavedDeletions(c.ID, c.restoreDeletions)
			}
			if err == nil && slice.To > c.Rows() {
				err = tooShort(c)
			}
			if err != nil {
				return err
			}
			p.Slices = append(p.Slices, Slice{c, slice.From, slice.To})
		}
	}
	for _, id := range m.Runs {
		run, err := s.Files.OpenRun(id)
		if err != nil {
			return err
		}
		g.Runs, run.from = append(g.Runs, run), w.edition
	}
	g.files = g.listFiles()
	return nil
}

func tooShort(c *Container) error {
	return sqlerr.New(sqlerr.DataCorrupted, "container %s has fewer rows than the journal says", c.Name())
}

func (c *Container) restoreDeletions(d deltastore.Deletions) error {
	for i, position := range d.Rows {
		if position < 0 || position >= c.Rows() {
			return tooShort(c)
		}
		group, row := c.Locate(position)
		c.Deletes[group].Delete(row, catalog.Epoch(d.Epochs[i]))
		c.saved[group] = c.Deletes[group].Len()
	}
	return nil
}

// movedOut reports whether rows of the log are all in containers already.
func (g *Generation) movedOut(rows []*vector.Vector) bool {
	keys := deltastore.StorageKeys(rows).Words
	return !slices.ContainsFunc(g.Partitions, func(p *Partition) bool { return p.moved <= keys[len(keys)-1] })
}

func (s *State) replay() error {
	w := &s.writer
	type replayed struct {
		*Generation
		deleted deltastore.Deletions
	}
	generations := map[columnstore.GenerationID]*replayed{}
	for g := range w.Generations() {
		generations[g.ID] = &replayed{Generation: g}
	}
	end := w.Head.LogEnd
	defer func() { w.Head.LogEnd = end }()
	w.LogStart = end
	err := s.Journal.Replay(func(at deltastore.LogPosition, section *deltastore.Section) error {
		w.LogStart = min(w.LogStart, at)
		switch g := generations[section.Generation]; {
		case g == nil: // it has been dropped
		case section.Rows == nil:
			g.deleted.Rows = append(g.deleted.Rows, section.Deletions.Rows...)
			g.deleted.Epochs = append(g.deleted.Epochs, section.Deletions.Epochs...)
		case g.movedOut(section.Rows): // perhaps with other columns than the table has now
		case Fit(section.Rows, g.Stored(), section.Rows[0].Len()):
			g.insert(section.Rows, at)
		default:
			return errors.New("the journal has rows that do not match their table")
		}
		return nil
	})
	w.Head.LogEnd = w.LogStart // which the deletions then hold on to
	for _, g := range generations {
		if err == nil && !g.Dropped {
			err = w.Contain(g.Generation, g.DeleteKeys(g.deleted))
		}
	}
	return err
}
