package state

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"pilaster/capture"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/safets"
	"pilaster/safets/history"
)

// Writer is the state as one Update or View has it to itself.
type Writer struct {
	Head    deltastore.Head
	Catalog *catalog.Catalog
	// Entry is what the update will write to the journal.
	Entry *deltastore.Entry
	// History takes the update's edits to what is kept of the past.
	History *history.Book
	// DeltaBytes is the memory of all delta trees.
	DeltaBytes int64
	// LogStart is the position before which the log has been trimmed.
	LogStart deltastore.LogPosition

	files *Files
	clock *safets.Clock
	log   *slog.Logger

	// tables has each table's generations, oldest first. There is more than one only while
	// a transaction that truncates the table is open.
	tables  btree.Map[catalog.TableID, []*Generation]
	listed  []*Generation                                    // all of those and of the next, or nil
	aside   btree.Map[columnstore.GenerationID, *Generation] // copies that have yet to be put in place
	unsaved map[*Container]deltastore.LogPosition
	garbage []*Container

	retiring   btree.Map[history.SeriesID, *Generation]
	oldParts   []oldPart
	written    deltastore.Head // by the last update
	recovering bool            // so a generation that is given up may be only half there

	layouts safets.Layouts
	retired safets.SeriesLayouts
	edition uint64 // that the next version will have

	// What the next commit must attend to.
	late           bool
	change         history.Change
	retiredChanged bool
	edited         map[*Generation]bool
	reshaped       map[catalog.TableID]bool
	superseded     map[catalog.TableID]bool
}

// Generation returns the generation that takes a table's changes, or nil if it has none.
func (w *Writer) Generation(table catalog.TableID) *Generation {
	if all, ok := w.tables.Get(table); ok {
		return all[len(all)-1]
	}
	return nil
}

// GenerationsOf returns the generations of a table that are in place, oldest first.
func (w *Writer) GenerationsOf(table catalog.TableID) []*Generation {
	all, _ := w.tables.Get(table)
	return all
}

// Generations yields every generation.
func (w *Writer) Generations() iter.Seq[*Generation] { return slices.Values(w.list()) }

// list keeps the generations in a slice, since the mover walks them many times a second while the writer waits.
func (w *Writer) list() []*Generation {
	if w.listed == nil || len(w.reshaped) > 0 {
		w.listed = slices.Concat(append(w.tables.Values(), w.aside.Values(), w.retiring.Values())...)
	}
	return w.listed
}

// Partitions yields every partition, with its generation.
func (w *Writer) Partitions() iter.Seq2[*Generation, *Partition] {
	return func(yield func(*Generation, *Partition) bool) {
		for _, g := range w.list() {
			for _, p := range g.Partitions {
				if !yield(g, p) {
					return
				}
			}
		}
	}
}

// StartGeneration gives a table an empty generation, which replaces the last one as of epoch.
func (w *Writer) StartGeneration(table catalog.TableID, schema *Schema, epoch catalog.Epoch) *Generation {
	g := w.StartAside(table, schema)
	w.putInPlace(g, epoch)
	return g
}

// StartAside makes an empty generation that no snapshot sees. The mover looks after it like any other.
func (w *Writer) StartAside(table catalog.TableID, schema *Schema) *Generation {
	g := &Generation{ID: columnstore.GenerationID(w.files.newID()), Table: table, Schema: schema, Partitions: []*Partition{{}}, aside: true, writer: w}
	g.Series = g.ID
	w.aside.Set(g.ID, g)
	g.edited()
	return g
}

// Replace makes a generation that was built aside the only one of its table.
func (w *Writer) Replace(g *Generation) {
	w.dropTable(g.Table)
	w.putInPlace(g, w.Head.Epoch)
}

func (w *Writer) putInPlace(g *Generation, epoch catalog.Epoch) {
	w.aside.Delete(g.ID)
	g.aside, g.from = false, epoch
	w.register(g)
	g.edited()
}

// DropAside drops a generation, unless it has been put in place or dropped.
func (w *Writer) DropAside(g *Generation) {
	if _, found := w.aside.Delete(g.ID); found {
		w.drop(g)
	}
}

// Truncate returns an empty generation that takes the place of g as of epoch.
func (w *Writer) Truncate(g *Generation, epoch catalog.Epoch) *Generation {
	if !g.aside {
		return w.StartGeneration(g.Table, g.Schema, epoch)
	}
	w.DropAside(g)
	return w.StartAside(g.Table, g.Schema)
}

func (w *Writer) register(g *Generation) {
	all, _ := w.tables.Get(g.Table)
	w.tables.Set(g.Table, append(all, g))
	g.writer, w.reshaped[g.Table] = w, true
	if len(all) > 0 {
		w.superseded[g.Table] = true
	}
}

// Edit changes the catalog. Only a Streaming table keeps its rows.
func (w *Writer) Edit(edit catalog.Edit) {
	if w.History.Keeps() {
		w.change.Note(w.Catalog, edit)
	}
	w.Catalog = w.Catalog.Apply(edit)
	w.Entry.Edit(edit)
	w.late = w.late || edit.Late
	for _, id := range edit.Drop {
		w.dropTable(id)
		w.History.LastTable = w.Catalog.LastID
		w.History.Touch()
	}
	for _, table := range edit.Put {
		switch g := w.Generation(table.ID); {
		case table.State != catalog.Streaming || table.Virtual:
			w.dropTable(table.ID)
		case g == nil:
			w.StartGeneration(table.ID, SchemaOf(table), w.Head.Epoch)
		case !g.Holds(table):
			w.Spoil(g, errors.New("its columns or its key changed"))
		}
	}
}

// Spoil gives up a generation whose rows cannot be kept right. Its table is listed for another copy.
func (w *Writer) Spoil(g *Generation, cause error) {
	switch {
	case g.aside:
		g.Failure = cause
		w.DropAside(g)
	case g.Retired:
		w.log.Warn("some history is damaged, and is given up", "cause", cause)
		w.lose(g.Series)
		w.dropRetired(g)
	default:
		w.Recopy(g.Table, cause)
	}
}

// Recopy drops a table's rows, and lists it for another copy.
func (w *Writer) Recopy(id catalog.TableID, cause error) {
	table := capture.Due(w.Catalog.Table(id), cause.Error())
	w.log.Warn("table will be copied again", "table", table.QualifiedName(), "reason", table.Reason)
	w.Edit(catalog.Edit{Put: []*catalog.Table{table}})
}

// Contain spoils a generation if err is damage to its containers, and returns any other error.
func (w *Writer) Contain(g *Generation, err error) error {
	if !IsDamage(err) {
		return err
	}
	w.Spoil(g, fmt.Errorf("its stored rows cannot be read: %w", err))
	return nil
}

func (w *Writer) dropTable(id catalog.TableID) {
	all, _ := w.tables.Delete(id)
	for i, g := range all {
		if i > 0 { // no snapshot has seen it
			w.drop(g)
			continue
		}
		w.change.Cut = append(w.change.Cut, id)
		w.replace(g, &w.change)
	}
	delete(w.superseded, id)
}

func (w *Writer) drop(g *Generation) {
	for _, p := range g.Partitions {
		for delta := range p.Deltas() {
			w.DeltaBytes -= delta.Size()
		}
	}
	for _, c := range g.openContainers() {
		w.retire(c)
	}
	g.Dropped, w.reshaped[g.Table] = true, true
	delete(w.edited, g)
	w.Entry.DropManifest(g.ID)
}

// retire notes that no manifest lists a container any more.
func (w *Writer) retire(c *Container) {
	if c.to = w.edition; c.from == 0 {
		c.from = c.to
	}
	if c.sealed = w.History.Holds(c.ID); c.sealed {
		w.History.Share(c.ID, false)
	} else if slices.ContainsFunc(c.saved, func(n int) bool { return n > 0 }) {
		w.Entry.DropDeletions(c.ID)
	}
	delete(w.unsaved, c)
	w.garbage = append(w.garbage, c)
}

func (w *Writer) takeGarbage() (unused []*Container) {
	w.garbage = slices.DeleteFunc(w.garbage, func(c *Container) bool {
		if w.clock.InUse(c.from, c.to) {
			return false
		}
		unused = append(unused, c)
		return true
	})
	return unused
}

func (w *Writer) openContainers() []*Container {
	open := slices.Clone(w.garbage)
	for g := range w.Generations() {
		open = append(open, g.openContainers()...)
	}
	return open
}

// LogNeeded returns the position of the first record that a recovery would need.
func (w *Writer) LogNeeded() deltastore.LogPosition {
	first := w.Head.LogEnd
	for _, p := range w.Partitions() {
		for delta := range p.Deltas() {
			first = min(first, delta.Since)
		}
	}
	for _, since := range w.unsaved {
		first = min(first, since)
	}
	return first
}

// Trim removes the records that are not needed and, unless history looks after it, the map of epochs below the low water mark.
func (w *Writer) Trim() {
	var below catalog.Epoch
	if w.LogStart = w.LogNeeded(); !w.History.Keeps() {
		below = w.clock.LowWaterMark()
	}
	w.Entry.Trim(w.LogStart, below)
}

func (w *Writer) commit() error {
	if err := errors.Join(w.recordChange(), w.dropSuperseded()); err != nil {
		return err
	}
	for g := range w.edited {
		if g.Retired && w.settleRetired(g) {
			continue
		}
		w.Entry.PutManifest(g.manifest())
		w.trackFiles(g)
	}
	clear(w.edited)
	w.Head.LastID, w.written = w.files.lastID.Load(), w.Head
	w.History.Publish(w.clock.Complete)
	if w.late {
		w.Entry.NoteLate(w.clock.Vouched())
	}
	if err := w.Entry.Write(&w.Head); err != nil {
		return err
	}
	w.publish()
	return nil
}

// dropSuperseded takes away the generations that no later snapshot will see, in the order of the epochs that truncated them.
func (w *Writer) dropSuperseded() (err error) {
	type truncation struct {
		*Generation
		epoch catalog.Epoch
	}
	var truncations []truncation
	for id := range w.superseded {
		all, _ := w.tables.Get(id)
		var kept []*Generation
		for i, g := range all {
			switch {
			case i+1 == len(all) || all[i+1].from > max(w.Head.Epoch, g.from):
				kept = append(kept, g)
			case all[i+1].from <= g.from:
				w.drop(g)
			default:
				truncations = append(truncations, truncation{g, all[i+1].from})
			}
		}
		if w.tables.Set(id, kept); len(kept) == 1 {
			delete(w.superseded, id)
		}
	}
	slices.SortFunc(truncations, func(a, b truncation) int { return cmp.Compare(a.epoch, b.epoch) })
	for _, t := range truncations {
		c := &history.Change{After: t.epoch - 1, Committed: true}
		if w.replace(t.Generation, c); w.History.Keeps() {
			err = errors.Join(err, w.History.Record(c, time.Now()))
		}
	}
	return err
}

func (w *Writer) trackFiles(g *Generation) {
	files := g.listFiles()
	for c := range g.files {
		if !files[c] {
			w.retire(c)
		}
	}
	for c := range files {
		if !g.files[c] {
			c.from = w.edition
			w.SaveDeletions(c) // their records may be trimmed already
		}
	}
	g.files = files
}

func (w *Writer) publish() {
	version := w.clock.Current()
	for id := range w.reshaped {
		if all, ok := w.tables.Get(id); ok {
			w.layouts.Set(id, all[0].layout())
		} else {
			w.layouts.Delete(id)
		}
	}
	if len(w.reshaped) > 0 {
		version.Layouts, w.listed = w.layouts.Copy(), nil
		clear(w.reshaped)
	}
	version.Epoch, version.Time, version.Catalog, version.Edition = w.Head.Epoch, w.Head.Time, w.Catalog, w.edition
	if w.retiredChanged {
		version.Retiring, w.retiredChanged = w.retired.Copy(), false
	}
	version.History = w.History.Published()
	version.Late, w.late = w.late, false
	w.clock.Publish(version)
	w.edition++
}
