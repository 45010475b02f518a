package mover

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"pilaster/apply/locator"
	"pilaster/apply/state"
	"pilaster/safets"
)

// Job is one step of the mover. It is planned under the writer's lock, built beside the
// writer, and then switched in by one update.
type Job struct {
	Kind string

	mover      *Mover
	generation *state.Generation // nil for work on the log
	pin        *safets.Snapshot  // keeps the files that it reads
	busy       []*bool           // flags that keep other jobs off its input

	rewrite *rewrite // nil for a job of another kind
	build   func(context.Context) error
	install func(*state.Writer) error
	discard func()
	err     error

	along []*Job // done with it, each as an update of its own
}

func (m *Mover) newJob(kind string, g *state.Generation, busy ...*bool) *Job {
	for _, flag := range busy {
		*flag = true
	}
	return &Job{Kind: kind, mover: m, generation: g, pin: m.state.Clock.Pin(), busy: busy}
}

// Build does the job's reading and writing of containers. Finish reports any failure.
func (j *Job) Build(ctx context.Context) {
	// Those that go along are small, and mostly wait for their files to be synced.
	var others sync.WaitGroup
	defer others.Wait()
	for some := range slices.Chunk(j.along, alongInTurn) {
		others.Go(func() {
			for _, other := range some {
				other.Build(ctx)
			}
		})
	}
	if j.build != nil {
		j.err = j.build(ctx)
	}
}

// Finish switches the result in. Damaged input spoils its generation, and is no error.
func (j *Job) Finish() error {
	err := j.mover.state.Update(func(w *state.Writer) error {
		for _, flag := range j.busy {
			*flag = false
		}
		switch g := j.generation; {
		case g == nil:
			return j.install(w)
		case g.Dropped:
			j.err = nil
		case state.IsDamage(j.err):
			j.err = w.Contain(g, j.err)
		case j.err == nil:
			return w.Contain(g, j.install(w))
		}
		return nil
	})
	j.pin.Release()
	if j.discard != nil {
		j.discard()
	}
	err = cmp.Or(err, j.err)
	for _, other := range j.along {
		err = cmp.Or(err, other.Finish())
	}
	return err
}

// rewriteJob returns a job that runs a rewrite, and then calls replaced to remove its input.
func (m *Mover) rewriteJob(w *state.Writer, j *Job, replaced func()) *rewrite {
	safe := w.Head.Epoch
	r := &rewrite{files: m.state.Files, schema: j.generation.Schema, safe: safe, horizon: m.horizon(j.generation, safe)}
	r.past = partWriter{files: r.files, columns: r.schema.Columns, need: w.Need(j.generation)}
	j.rewrite, j.build = r, r.build
	j.discard = func() {
		r.out.discard()
		r.past.discard()
	}
	j.install = func(w *state.Writer) error {
		replaced()
		j.generation.Purged = max(j.generation.Purged, r.horizon)
		return r.install(w, j.generation)
	}
	return r
}

// moveout turns a partition's delta tree into a container.
//
// A backlog of truncations can retire thousands of small trees at once. Planning looks at them all, so one takes others along.
func (m *Mover) moveout(w *state.Writer, g *state.Generation, p *state.Partition) *Job {
	j := m.moveoutAlone(w, g, p)
	if !g.Retired {
		return j
	}
	for g, p := range w.Partitions() {
		if len(j.along) == maxAlong {
			break
		}
		if g.Retired && p.Frozen == nil && p.Active != nil && p.Active.Size() <= maxAlongBytes {
			j.along = append(j.along, m.moveoutAlone(w, g, p))
		}
	}
	return j
}

func (m *Mover) moveoutAlone(w *state.Writer, g *state.Generation, p *state.Partition) *Job {
	g.Freeze(p)
	if !m.limits.KeepOrder && !g.Retired && misordered(g, w.Head.Epoch) {
		return m.reorder(w, g, p)
	}
	j := m.newJob("moveout", g)
	r := m.rewriteJob(w, j, func() { g.DropFrozen(p) })
	r.addChunks(p.Frozen.Chunks())
	r.fresh = !g.Retired // whose rows nothing will look up
	return j
}

// mergeout turns some slices of a partition into one container.
func (m *Mover) mergeout(w *state.Writer, g *state.Generation, p *state.Partition, input []state.Slice) *Job {
	j := m.newJob("mergeout", g, &p.Busy)
	m.rewriteJob(w, j, func() { g.Remove(p, input) }).addSlices(input)
	return j
}

// mergeRuns turns some runs of a locator into one. If purging, it drops the entries of dead rows.
func (m *Mover) mergeRuns(g *state.Generation, input []*state.Container, purging bool) *Job {
	merge := locator.Merge{Runs: input, Schema: g.Schema}
	if purging {
		merge.Ranges = g.Ranges()
	}
	var busy []*bool
	for _, run := range input {
		busy = append(busy, &run.Busy)
	}
	var result []*state.Container
	j := m.newJob("locator merge", g, busy...)
	j.build = func(ctx context.Context) error {
		run, err := merge.Write(ctx, m.state.Files)
		if run != nil {
			result = append(result, run)
		}
		return err
	}
	j.install = func(*state.Writer) error {
		g.ReplaceRuns(input, result)
		result = nil
		return nil
	}
	j.discard = func() { _ = m.state.Files.Remove(result...) } // or the next start will
	return j
}

// split cuts a partition into so many of about equal size.
func (m *Mover) split(w *state.Writer, g *state.Generation, p *state.Partition, parts int) *Job {
	input, safe := slices.Clone(p.Slices), w.Head.Epoch
	var cuts [][]int64
	j := m.newJob("split", g, &p.Busy)
	j.build = func(context.Context) (err error) {
		cuts, err = chooseCuts(input, safe, parts)
		return err
	}
	j.install = func(*state.Writer) error {
		if p.Indivisible = len(cuts) == 0; p.Indivisible {
			return nil
		}
		return g.Split(p, cuts)
	}
	return j
}

// join makes one partition of two that have shrunk.
func (m *Mover) join(g *state.Generation, left, right *state.Partition) *Job {
	j := m.newJob("join", g, &left.Busy, &right.Busy)
	j.install = func(*state.Writer) error {
		if left.Active == nil && right.Active == nil {
			g.Join(slices.Index(g.Partitions, left))
		}
		return nil
	}
	return j
}

// logJob returns a job that is only an update of the journal.
func (m *Mover) logJob(kind string, update func(*state.Writer)) *Job {
	j := m.newJob(kind, nil)
	j.install = func(w *state.Writer) error {
		update(w)
		return nil
	}
	return j
}
