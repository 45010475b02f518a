package mover

import (
	"context"
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/internal/vfs"
	"pilaster/safets"
	"pilaster/safets/history"
)

// partWriter writes versions that history needs to a part. It makes no file until it has one.
type partWriter struct {
	files   *state.Files
	columns []columnstore.Column // the table's own
	need    history.Need

	part   *history.Part
	writer *columnstore.Writer
}

// append takes the selected rows, whose last two vectors say when each was deleted and when it came.
func (o *partWriter) append(rows []*vector.Vector, sel []int32) (err error) {
	if len(sel) == 0 {
		return nil
	}
	if o.part == nil {
		part := history.NewPart()
		if part.Container, o.writer, err = o.files.Create(part.Hidden(o.columns)); err != nil {
			return err
		}
		o.part, part.Width = part, len(o.columns)
	}
	died, born := rows[len(rows)-2].Words, rows[len(rows)-1].Words
	for _, row := range sel {
		o.part.Count(o.need, catalog.Epoch(born[row]), catalog.Epoch(died[row]))
	}
	return o.writer.AppendRows(rows, sel)
}

func (o *partWriter) finish() error {
	if o.part == nil {
		return nil
	}
	err := o.writer.Commit()
	o.part.Bytes = o.writer.Size()
	return err
}

// install hands the part to a series, and leaves discard nothing to do.
func (o *partWriter) install(w *state.Writer, series history.SeriesID) {
	if o.part != nil {
		w.AddParts(series, o.part)
	}
	o.part = nil
}

func (o *partWriter) discard() {
	if o.part != nil {
		o.writer.Abort()
		o.files.Abandon(o.part.Container)
	}
	o.part = nil
}

// deaths sets epochs to when each row of a group was deleted, if that was by an epoch.
func deaths(epochs []int64, deletes *columnstore.DeleteVector, by catalog.Epoch) {
	for i := range epochs {
		epochs[i] = int64(history.Never)
	}
	for row, epoch := range deletes.Since(0) {
		if epoch <= by && row < len(epochs) {
			epochs[row] = int64(epoch)
		}
	}
}

// archive passes the versions that a rewrite purges from a piece, and that history needs, to its part.
func (r *rewrite) archive(p *piece) error {
	need := r.past.need
	if !need.Any() || p.deletes.LenAt(r.horizon) == 0 {
		return nil
	}
	if r.dead == nil {
		r.dead = r.schema.NewVectors()
	}
	r.died = vector.Resize(r.died, p.to)
	deaths(r.died, p.deletes, r.horizon)
	var rows []int32
	for row := p.from; row < p.to; row++ {
		if died := catalog.Epoch(r.died[row]); died != history.Never && need.Holds(0, died) {
			rows = append(rows, int32(row))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	diedColumn := r.schema.StorageKeyColumn()
	for column, v := range r.dead {
		if v.Reset(v.Class); column == diedColumn {
			kernel.Gather(v.Alloc(types.IntClass, len(rows)), r.died, rows)
		} else if err := r.appendTo(v, p, column, rows); err != nil {
			return err
		}
	}
	died, born := r.dead[diedColumn].Words, r.dead[diedColumn+1].Words
	return r.past.append(r.dead, slices.DeleteFunc(slices.Clone(vector.Sequence(len(rows))), func(i int32) bool {
		return !need.Holds(catalog.Epoch(born[i]), catalog.Epoch(died[i]))
	}))
}

// sifting writes parts again, as few, without the versions that are no longer needed.
type sifting struct {
	ledger *history.Ledger
	series *history.Series
	// Versions that expire with the window are kept apart from the others, so that those are not written each time.
	expiring, lasting partWriter
}

func (s *sifting) add(ctx context.Context, part *history.Part) error {
	volume, err := s.ledger.Open(part)
	if err != nil {
		return err
	}
	defer volume.Release()
	columns := s.series.Columns
	if !part.Sealed() {
		columns = volume.Columns()[:max(len(volume.Columns())-2, 0)]
	}
	if s.expiring.columns == nil {
		s.expiring.columns, s.lasting.columns = columns, columns
	}
	view, err := volume.View(s.series, part, s.expiring.columns)
	if err != nil {
		return err
	}
	rows := make([]*vector.Vector, len(view.Columns()))
	for i := range rows {
		rows[i] = new(vector.Vector)
	}
	c := &safets.Container{Container: view, Deletes: volume.Deletes}
	for _, slice := range part.Ranges() {
		for extent := range (safets.Slice{Container: c, From: slice[0], To: slice[1]}).Extents() {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := s.addGroup(c, extent, part.Sealed(), rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sifting) addGroup(c *safets.Container, extent safets.Extent, sealed bool, rows []*vector.Vector) error {
	read := func(columns []*vector.Vector, first int) error {
		for i, v := range columns {
			block, err := c.BlockOnce(extent.Group, first+i)
			if err != nil {
				return err
			}
			block.ReadRange(0, block.Len(), v)
		}
		return nil
	}
	own := len(rows) - 2
	if err := read(rows[own:], own); err != nil {
		return err
	}
	if sealed {
		deaths(rows[own].Alloc(types.IntClass, rows[own+1].Len()), &c.Deletes[extent.Group], history.Never)
	}
	var expiring, lasting []int32
	for row, need := extent.From, s.expiring.need; row < extent.To; row++ {
		switch born, died := catalog.Epoch(rows[own+1].Words[row]), catalog.Epoch(rows[own].Words[row]); {
		case !need.Holds(born, died):
		case died == history.Never || need.Pinned(born, died):
			lasting = append(lasting, int32(row))
		default:
			expiring = append(expiring, int32(row))
		}
	}
	if len(expiring)+len(lasting) == 0 {
		return nil
	}
	if err := read(rows[:own], 0); err != nil {
		return err
	}
	if err := s.expiring.append(rows, expiring); err != nil {
		return err
	}
	return s.lasting.append(rows, lasting)
}

// sift returns a job that puts as few parts as it can in the place of some, which have the same columns.
func (m *Mover) sift(kind string, id history.SeriesID, input []*history.Part) *Job {
	j, ledger := m.newJob(kind, nil), m.state.Clock.Current().History
	out := partWriter{files: m.state.Files, need: ledger.Need(id)}
	s := &sifting{ledger: ledger, series: ledger.Series(id), expiring: out, lasting: out}
	var failed *history.Part
	j.build = func(ctx context.Context) error {
		for _, failed = range input {
			if err := s.add(ctx, failed); err != nil {
				return err
			}
		}
		if err := s.expiring.finish(); err != nil {
			return err
		}
		return s.lasting.finish()
	}
	j.install = func(w *state.Writer) error {
		switch m.cramped = vfs.IsFull(j.err); {
		case j.err == nil:
			w.DropParts(id, input)
			s.expiring.install(w, id)
			s.lasting.install(w, id)
		case state.IsDamage(j.err):
			m.giveUp(w, id, failed, j.err)
			j.err = nil
		}
		return nil
	}
	j.discard = func() {
		s.expiring.discard()
		s.lasting.discard()
	}
	return j
}

// pack returns a job that moves the commit times and passing versions in the journal to a part of the timeline.
func (m *Mover) pack(w *state.Writer) *Job {
	j, ledger := m.newJob("history pack", nil), m.state.Clock.Current().History
	through, bytes := w.Head.Epoch, w.Entry.BatchBytes
	out := &partWriter{files: m.state.Files, columns: history.TimelineColumns, need: ledger.Need(history.Timeline)}
	j.build = func(context.Context) error {
		if err := ledger.Unpacked(through, func(rows []*vector.Vector) error { return out.append(rows, vector.Sequence(rows[0].Len())) }); err != nil {
			return err
		}
		return out.finish()
	}
	j.install = func(w *state.Writer) error {
		switch m.cramped = vfs.IsFull(j.err); {
		case j.err == nil:
			out.install(w, history.Timeline)
			w.History.Pack(through, bytes)
		case state.IsDamage(j.err):
			m.giveUp(w, history.Timeline, nil, j.err)
			j.err = nil
		}
		return nil
	}
	j.discard = out.discard
	return j
}
