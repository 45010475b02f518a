package safets

import (
	"cmp"
	"slices"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/safets/history"
)

// frozen says which rows a table of the snapshot has.
func (s *Snapshot) frozen(table *catalog.Table) *catalog.Frozen {
	if s.IsPast() || table.Clone != nil {
		return s.past.frozen(table)
	}
	return &catalog.Frozen{Series: uint64(s.Table(table.ID).layout.Series), Epoch: s.Epoch()}
}

func (p *past) frozen(table *catalog.Table) *catalog.Frozen {
	if table.Clone != nil {
		return table.Clone
	}
	series, replaced := p.moment.Series[table.ID]
	if layout, ok := p.base.Layouts.Get(table.ID); ok && !replaced {
		series = layout.Series
	}
	return &catalog.Frozen{Series: uint64(series), Epoch: p.moment.Epoch, Passing: p.moment.Passing}
}

// layoutOf returns where a series has the rows that are not in parts, or nil if it has none.
func (v *Version) layoutOf(table catalog.TableID, series history.SeriesID) *Layout {
	if layout, ok := v.Layouts.Get(table); ok && layout.Series == series {
		return layout
	}
	if v.Retiring == nil {
		return nil
	}
	layout, _ := v.Retiring.Get(series)
	return layout
}

// recall gathers the rows that a table had. Since a series only gains columns at its end, their ordinals are the same everywhere.
func (p *past) recall(table *catalog.Table) (*Table, error) {
	frozen := p.frozen(table)
	series := p.base.History.Series(history.SeriesID(frozen.Series))
	layout := p.base.layoutOf(cmp.Or(table.Origin, table.ID), series.ID)
	if frozen.Epoch < series.Lost || layout == nil && !series.Ended {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the rows that table %s had then were lost to damage", table.QualifiedName())
	}
	r := &recollection{epoch: frozen.Epoch, columns: columnstore.ColumnsOf(table)}
	if layout != nil {
		if err := r.addLayout(layout); err != nil {
			return nil, err
		}
	}
	for _, part := range series.Parts {
		if !part.MayShow(r.epoch) {
			continue
		}
		volume, err := p.base.History.Open(part)
		if err != nil {
			return nil, err
		}
		p.mu.Lock()
		p.volumes = append(p.volumes, volume)
		p.mu.Unlock()
		if err := r.addPart(series, part, volume); err != nil {
			return nil, err
		}
	}
	if err := r.addPassing(series.ID, frozen.Passing); err != nil {
		return nil, err
	}
	// The origin is only asked for estimates.
	origin := &Table{layout: &r.layout, epoch: r.epoch, usage: r.usage}
	origin.once.Do(func() {})
	recalled := origin.derived(r.groups, r.usage.Rows)
	recalled.usage = r.usage
	return recalled, nil
}

// recollection is the row groups that an earlier epoch sees.
type recollection struct {
	epoch   catalog.Epoch
	columns []columnstore.Column
	layout  Layout
	groups  []RowGroup
	usage   Usage
}

func (r *recollection) add(group RowGroup, rows int) {
	if rows > 0 {
		r.groups, r.usage.Rows = append(r.groups, group), r.usage.Rows+int64(rows)
	}
}

func (r *recollection) addLayout(layout *Layout) error {
	for _, s := range layout.Slices {
		if err := r.addSlice(s, false); err != nil {
			return err
		}
	}
	r.addChunks(layout.Chunks)
	return nil
}

func (r *recollection) addChunks(chunks []*deltastore.Chunk) {
	for _, chunk := range chunks {
		rows := chunk.LenAt(r.epoch)
		visible := rows - chunk.Deletes.LenAt(r.epoch)
		r.add(&deltaGroup{chunk, rows, r.epoch}, visible)
		r.layout.Chunks, r.usage.DeltaRows = append(r.layout.Chunks, chunk), r.usage.DeltaRows+int64(visible)
	}
}

// addSlice reads blocks only where their bounds leave open which rows are seen. If dated, the container has a column of deletions.
func (r *recollection) addSlice(s Slice, dated bool) error {
	c, epoch, before := s.Container, int64(r.epoch), len(r.groups)
	for extent := range s.Extents() {
		group, born := &storedGroup{c, extent, r.epoch}, c.Stats(extent.Group, c.epochColumn())
		firstDeath, lastDeath := int64(history.Never), int64(history.Never)
		if dated {
			died := group.Stats(c.epochColumn() - 1)
			firstDeath, lastDeath = died.Min.Word, died.Max.Word
		}
		if born.Min.Word > epoch || lastDeath <= epoch {
			continue
		}
		if born.Max.Word <= epoch && firstDeath > epoch {
			r.add(group, c.CountUndeleted(extent, r.epoch))
			continue
		}
		var mask groupMask
		if err := group.visibleAt(mask[:], r.epoch); err != nil {
			return err
		}
		if firstDeath <= epoch {
			died, err := group.Column(c.epochColumn() - 1)
			if err != nil {
				return err
			}
			died.KeepRange(mask[:], epoch+1, int64(history.Never))
		}
		for _, masked := range appendMasked(nil, group, mask) {
			r.add(masked, masked.(*maskedGroup).rows)
		}
	}
	if len(r.groups) > before {
		r.layout.Slices = append(r.layout.Slices, s)
	}
	return nil
}

func (r *recollection) addPart(series *history.Series, part *history.Part, volume *history.Volume) error {
	view, err := volume.View(series, part, r.columns)
	if err != nil {
		return err
	}
	c := &Container{Container: view, Deletes: volume.Deletes}
	for _, slice := range part.Ranges() {
		if err := r.addSlice(Slice{c, slice[0], slice[1]}, !part.Sealed()); err != nil {
			return err
		}
	}
	return nil
}

func (r *recollection) addPassing(series history.SeriesID, record deltastore.PassingRecord) error {
	columns, rows, err := record.At(series, r.epoch, r.columns)
	if rows > 0 {
		// A table may have no columns.
		counted := new(vector.Vector)
		clear(counted.Alloc(types.IntClass, rows))
		r.addChunks(TableOf(append(columns, counted)).layout.Chunks)
	}
	return err
}

// Freeze returns a table of the snapshot and its descendants as those of a clone, with their own ids as yet.
// generated gives the columns of a source's table that are computed.
func (s *Snapshot) Freeze(root *catalog.Table, generated func(*catalog.Table) []catalog.Generated) (tables []*catalog.Table, err error) {
	for _, original := range catalog.Family(root.ID, s.Catalog().Table) {
		if original == nil || !original.Readable() {
			return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s has a partition or child that cannot be read", root.QualifiedName())
		}
		table := &catalog.Table{
			ID: original.ID, Schema: original.Schema, Name: original.Name, Columns: slices.Clone(original.Columns),
			Key: original.Key, Unique: original.Unique, PrimaryKey: original.PrimaryKey,
			Children: original.Children, Virtual: original.Virtual, Omitted: original.Omitted, State: catalog.Streaming,
			Origin: cmp.Or(original.Origin, original.ID), Clone: s.frozen(original),
		}
		if tables = append(tables, table); original.Clone != nil {
			continue
		}
		table.Clone.Generated = generated(original)
		for i := range table.Columns {
			table.Columns[i].Domain = 0 // the source may drop it
		}
		passing := deltastore.PassingRecord(table.Clone.Passing)
		if table.Clone.Passing, err = passing.Only(history.SeriesID(table.Clone.Series), table.Clone.Epoch, columnstore.ColumnsOf(table)); err != nil {
			return nil, err
		}
	}
	return tables, nil
}
