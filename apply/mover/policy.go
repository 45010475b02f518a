package mover

import (
	"cmp"
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// Limits are the sizes that the mover keeps things within.
type Limits struct {
	// Memory bounds the delta trees. Moveout begins at half of it, and Admit waits at all of it.
	Memory int64
	// PartitionRows is the size at which a partition splits. It bounds the work of a merge.
	PartitionRows int64
	// Retained, if set, returns the epoch after which a table's deleted versions must be kept.
	Retained func(catalog.TableID) catalog.Epoch
	// KeepOrder leaves a table in key order, however its keys arrive.
	KeepOrder bool
	Retention Retention
}

// horizon returns the newest epoch whose deleted versions may be purged.
func (m *Mover) horizon(g *state.Generation, safe catalog.Epoch) catalog.Epoch {
	if m.limits.Retained == nil {
		return safe
	}
	return min(safe, m.limits.Retained(g.Table))
}

// DefaultPartitionRows makes a merge take about a second.
const DefaultPartitionRows = 1 << 20

const (
	maxPartitionBytes = 256 << 20
	// maxLog bounds the time that a restart takes.
	maxLog = 256 << 20

	// A delta tree of minIdleRows moves out when no row has come for idleRounds.
	minIdleRows = columnstore.BlockRows / 4
	idleRounds  = 2

	minMerge, maxMerge = 4, 16
	// smallRows is the size below which all slices and runs are one tier.
	smallRows = 1024
	// A slice is purged when one in purgeShare of its versions is dead.
	purgeShare = 5
	// While the log grows by less than calmBytes a round, there is time to purge one in calmPurgeShare.
	// That waits until idle trees have moved out, so as to take their rows along.
	calmBytes      = 4 << 20
	calmPurgeShare = 16
	// maxFragments is how many slices of a partition, or runs of a locator, make Admit wait.
	maxFragments = 48
	// The moveout of a retired tree takes along up to maxAlong others, of up to maxAlongBytes each. A goroutine writes alongInTurn of them.
	maxAlong, maxAlongBytes, alongInTurn = 128, 64 << 10, 8
)

// log returns the length of log at which the mover frees its older half. Admit waits at twice that.
func (l Limits) log() deltastore.LogPosition { return deltastore.LogPosition(min(2*l.Memory, maxLog)) }

// PlanMove returns the most urgent job that is not a merge, or nil. One such runs at a time.
func (m *Mover) PlanMove(w *state.Writer) *Job {
	if j := m.planStop(w); j != nil {
		return j
	}
	for g, p := range w.Partitions() {
		if p.Frozen != nil { // its last moveout failed
			return m.moveout(w, g, p)
		}
	}
	if j := m.planSplit(w); j != nil {
		return j
	}
	if j := m.planMoveout(w); j != nil {
		return j
	}
	if w.Head.LogEnd-w.LogStart > m.limits.log() {
		return m.planCheckpoint(w, w.Head.LogEnd-m.limits.log()/2)
	}
	if w.LogNeeded()-w.LogStart > m.limits.log()/4 {
		return m.logJob("trim", (*state.Writer).Trim)
	}
	for g, p := range w.Partitions() {
		if p.Active != nil && g.Retired {
			return m.moveout(w, g, p)
		}
	}
	if m.sweep != nil && w.LogStart < m.sweep.logEnd {
		return m.planCheckpoint(w, m.sweep.logEnd)
	}
	for g, p := range w.Partitions() {
		if p.Active != nil && idle(p.Active) {
			return m.moveout(w, g, p).elective()
		}
	}
	return m.planJoin(w)
}

// planStop returns a job that spoils a generation in which a query has met damage.
func (m *Mover) planStop(w *state.Writer) *Job {
	for g, p := range w.Partitions() {
		for _, s := range p.Slices {
			if damage := s.Container.Damage(); damage != nil && !g.Retired {
				j := m.newJob("stop", g)
				j.err = damage
				return j
			}
		}
	}
	return nil
}

func (m *Mover) planMoveout(w *state.Writer) *Job {
	var largest *state.Partition
	var itsGeneration *state.Generation
	for g, p := range w.Partitions() {
		if p.Active == nil {
			continue
		}
		if m.ripe(p.Active) {
			return m.moveout(w, g, p)
		}
		if largest == nil || p.Active.Size() > largest.Active.Size() {
			itsGeneration, largest = g, p
		}
	}
	if largest != nil && w.DeltaBytes > m.limits.Memory/2 {
		return m.moveout(w, itsGeneration, largest)
	}
	return nil
}

// ripe reports whether scans would gain from a tree's moveout.
func (m *Mover) ripe(delta *state.Delta) bool {
	dead := 0
	for _, chunk := range delta.Chunks() {
		dead += chunk.Deletes.Len()
	}
	rows := delta.Len()
	return int64(rows) >= m.limits.PartitionRows/2 || dead >= max(columnstore.BlockRows, rows/2)
}

func idle(delta *state.Delta) bool { return delta.Idle >= idleRounds && delta.Len() >= minIdleRows }

// planCheckpoint returns a step towards trimming the log to a position, or nil once that is done.
func (m *Mover) planCheckpoint(w *state.Writer, to deltastore.LogPosition) *Job {
	for g, p := range w.Partitions() {
		for delta := range p.Deltas() {
			if delta.Since < to {
				return m.moveout(w, g, p)
			}
		}
	}
	if containers := w.UnsavedBefore(to); len(containers) > 0 {
		return m.logJob("save deletions", func(w *state.Writer) { w.SaveDeletions(containers[0]) })
	}
	if w.LogStart < to {
		return m.logJob("trim", (*state.Writer).Trim)
	}
	return nil
}

// fullness returns a partition's stored size, where 1 is the limit.
func (m *Mover) fullness(p *state.Partition, safe catalog.Epoch) float64 {
	var rows, bytes float64
	for _, s := range p.Slices {
		live := float64(s.Live(safe))
		rows, bytes = rows+live, bytes+live*float64(s.Container.Size())/float64(s.Container.Rows())
	}
	return max(rows/float64(m.limits.PartitionRows), bytes/maxPartitionBytes)
}

func (m *Mover) mustSplit(p *state.Partition, safe catalog.Epoch) bool {
	var rows, bytes int64 // at most, which is cheaper to tell
	for _, s := range p.Slices {
		rows, bytes = rows+s.Len(), bytes+s.Container.Size()
	}
	return !p.Indivisible && (rows > m.limits.PartitionRows || bytes > maxPartitionBytes) && m.fullness(p, safe) > 1
}

func (m *Mover) planSplit(w *state.Writer) *Job {
	for g, p := range w.Partitions() {
		if p.Busy || p.Frozen != nil || g.Retired || !m.mustSplit(p, w.Head.Epoch) {
			continue
		}
		// A split copies the delta tree while the writer waits, so that should be small.
		if p.Active != nil && p.Active.Len() > columnstore.BlockRows && m.emptied != p {
			m.emptied = p
			return m.moveout(w, g, p)
		}
		m.emptied = nil
		const targetFullness = 0.75
		return m.split(w, g, p, 1+int(m.fullness(p, w.Head.Epoch)/targetFullness))
	}
	return nil
}

func (m *Mover) planJoin(w *state.Writer) *Job {
	quiet := func(p *state.Partition) bool { return !p.Busy && p.Active == nil && p.Frozen == nil }
	for g := range w.Generations() {
		for i, right := range g.Partitions[1:] {
			left := g.Partitions[i]
			if quiet(left) && quiet(right) && m.fullness(left, w.Head.Epoch)+m.fullness(right, w.Head.Epoch) < 0.25 {
				return m.join(g, left, right)
			}
		}
	}
	return nil
}

// sized is a slice or a run, and its rows that are worth keeping.
type sized[T any] struct {
	item T
	rows int64
}

func sortBySize[T any](all []sized[T]) {
	slices.SortStableFunc(all, func(a, b sized[T]) int { return cmp.Compare(a.rows, b.rows) })
}

func items[T any](all []sized[T]) (items []T) {
	for _, s := range all {
		items = append(items, s.item)
	}
	return items
}

// tier returns how many of the smallest to merge. It takes only so many that each row's
// container at least triples, which makes logarithmic both how often a row is rewritten and
// how many containers are left.
func tier[T any](ascending []sized[T]) (count int) {
	var smaller int64
	for i, s := range ascending {
		rows := max(s.rows, smallRows)
		if i+1 >= minMerge && 2*rows <= smaller {
			count = i + 1
		}
		smaller += rows
	}
	return min(count, maxMerge)
}

// PlanMerge returns the most urgent merge, or nil. Any number may run at once.
func (m *Mover) PlanMerge(w *state.Writer) *Job {
	j := m.planMerge(w, purgeShare)
	if j == nil && m.calmRounds.Load() > idleRounds {
		if j = m.planMerge(w, calmPurgeShare); j != nil {
			j.elective()
		}
	}
	if j == nil {
		return m.planScrub(w)
	}
	return j
}

// planMerge purges the slices of which one version in share is dead.
func (m *Mover) planMerge(w *state.Writer, share int64) *Job {
	var best func() *Job
	urgency := 0
	for g := range w.Generations() {
		if g.Retired {
			continue
		}
		horizon := m.horizon(g, w.Head.Epoch)
		for _, p := range g.Partitions {
			movingOut := share == calmPurgeShare && (p.Frozen != nil || p.Active != nil && idle(p.Active))
			if p.Busy || movingOut || len(p.Slices) <= urgency || len(p.Slices) == 1 && !mustPurge(p.Slices[0], p.Slices[0].Live(horizon), share) {
				continue
			}
			if input := slicesToMerge(p, horizon, share); len(input) > 0 && !m.mustSplit(p, w.Head.Epoch) {
				best, urgency = func() *Job { return m.mergeout(w, g, p, input) }, len(p.Slices)
			}
		}
		if len(g.Runs) > urgency {
			stale := staleEntries(g)
			if input := runsToMerge(g, stale); len(input) > 0 {
				best, urgency = func() *Job { return m.mergeRuns(g, input, stale > 0) }, len(g.Runs)
			}
		}
	}
	if best == nil {
		return nil
	}
	return best()
}

func slicesBySize(p *state.Partition, safe catalog.Epoch) []sized[state.Slice] {
	all := make([]sized[state.Slice], len(p.Slices))
	for i, s := range p.Slices {
		all[i] = sized[state.Slice]{s, s.Live(safe)}
	}
	sortBySize(all)
	return all
}

func slicesToMerge(p *state.Partition, safe catalog.Epoch, share int64) []state.Slice {
	all := slicesBySize(p, safe)
	count := tier(all)
	// Purging a slice takes the smaller ones along, which costs little more and restores the order.
	for i, s := range all[:min(len(all), maxMerge)] {
		if mustPurge(s.item, s.rows, share) {
			count = max(count, i+1)
		}
	}
	return items(all[:count])
}

func mustPurge(s state.Slice, live, share int64) bool {
	dead := s.Len() - live
	return dead*purgeShare >= s.Len() || dead >= smallRows && dead*share >= s.Len() || 2*s.Container.Used < s.Container.Rows()
}

// staleEntries returns how many entries of a locator's runs name rows that are deleted.
func staleEntries(g *state.Generation) (stale int64) {
	for _, run := range g.Runs {
		stale += run.Rows()
	}
	for _, p := range g.Partitions {
		stale -= liveRows(p.Slices, state.LastEpoch)
	}
	return stale
}

func runsToMerge(g *state.Generation, stale int64) []*state.Container {
	var free []sized[*state.Container]
	var entries int64
	for _, run := range g.Runs {
		if entries += run.Rows(); !run.Busy {
			free = append(free, sized[*state.Container]{run, run.Rows()})
		}
	}
	sortBySize(free)
	if len(free) == len(g.Runs) && 3*stale >= entries {
		return items(free[:min(len(free), maxMerge)])
	}
	return items(free[:tier(free)])
}

// fragmented reports whether look-ups have so many places to search that merges must catch up.
func fragmented(w *state.Writer) bool {
	for g, p := range w.Partitions() {
		if len(p.Slices) > maxFragments || len(g.Runs) > maxFragments {
			return true
		}
	}
	return false
}
