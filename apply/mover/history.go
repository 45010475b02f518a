package mover

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"pilaster/apply/state"
	"pilaster/safets/history"
)

// Retention says how long deleted versions stay.
type Retention struct {
	// Window is how long they may be on the disk. If it is 0, nothing is timed.
	Window time.Duration
	// Keep has every moment of the window kept as history.
	Keep bool
	// Room, if set, returns the bytes that history may take, given those that it does.
	Room func(used int64) int64
	// Pieces is the most that the window may have of what history.Load counts. The default is maxPieces.
	Pieces int
}

func (r Retention) pieces() int { return cmp.Or(r.Pieces, maxPieces) }

// Step returns how often history lets go of what has left the window.
func (r Retention) Step() time.Duration { return min(max(r.Window/48, time.Second), 30*time.Minute) }

const (
	// The timeline gathers in the journal until it takes one part in packShare of history's room, within these bounds.
	minPackBytes, maxPackBytes, packShare = 16 << 10, 16 << 20, 16
	// When history is over its room, it is cut to this share of that, so that it is not cut again at once.
	cutShare = 0.9
	// maxPieces bounds history's memory and files, however small each is. It allows a TRUNCATE each second for a day.
	maxPieces = 200_000
	// A part is merged with others while it has under a quarter of a partition's rows and bytes, and no more than
	// maxSmallParts of a series wait for the writer to be calm.
	smallPartShare, maxSmallParts = 4, 64
	// noteInterval is how long a quiet source's completeness may go unrecorded.
	noteInterval = time.Minute
)

// survey is the work that a ledger calls for.
type survey struct {
	ledger *history.Ledger
	usage  history.Usage
	load   history.Load                         // once all is sifted
	drops  map[history.SeriesID][]*history.Part // a series that has ended and has no parts is listed too
	// The largest part to sift, and the most small parts to merge.
	sift, merge selection
}

type selection struct {
	series history.SeriesID
	parts  []*history.Part
	among  int // small parts
}

// survey takes as long as the ledger is large, so the background does it before it takes the writer's lock. The result holds
// until the next job on history, as nothing else removes a part or raises the floor.
func (m *Mover) survey() *survey {
	l := m.state.Clock.Current().History
	if s := m.surveyed.Load(); s != nil && s.ledger == l {
		return s
	}
	found := &survey{ledger: l, usage: l.Usage(), load: l.LoadAbove(l.Floor), drops: map[history.SeriesID][]*history.Part{}}
	for s := range l.All() {
		need, small := l.Need(s.ID), map[int][]sized[*history.Part]{}
		if len(s.Parts) == 0 && (s.Ended && !need.Any() || !s.Ended && s.Lost == 0) {
			found.drops[s.ID] = nil
		}
		for _, p := range s.Parts {
			switch verdict := need.Judge(p); {
			case verdict == history.Drop || s.Lost == history.Never:
				found.drops[s.ID] = append(found.drops[s.ID], p)
			case verdict == history.Sift:
				if found.sift.parts == nil || p.Bytes > found.sift.parts[0].Bytes {
					found.sift = selection{series: s.ID, parts: []*history.Part{p}}
				}
			case s.ID != history.Timeline && !p.Sealed() && m.isSmall(p):
				// Sifting sets the lasting versions apart, so a merge of the two kinds would gain nothing.
				kind := 2 * p.Width
				if p.Last == history.Never || p.Due > history.Never {
					kind++
				}
				small[kind] = append(small[kind], sized[*history.Part]{p, p.Rows})
			}
		}
		for _, alike := range small {
			if sortBySize(alike); len(alike) > found.merge.among && tier(alike) > 0 {
				found.merge = selection{s.ID, items(alike[:tier(alike)]), len(alike)}
			}
		}
	}
	m.surveyed.Store(found)
	return found
}

func (m *Mover) isSmall(p *history.Part) bool {
	return p.Rows*smallPartShare < m.limits.PartitionRows && p.Bytes*smallPartShare < maxPartitionBytes
}

// HistoryUsage is the disk that history takes, and may.
type HistoryUsage struct {
	history.Usage
	Limit int64
}

// HistoryUsage is safe at any time. It has the journal's share as of the last round.
func (m *Mover) HistoryUsage() HistoryUsage { return m.usageOf(m.survey()) }

func (m *Mover) usageOf(s *survey) HistoryUsage {
	u := HistoryUsage{Usage: s.usage, Limit: math.MaxInt64}
	if u.Bytes += m.journalBytes.Load(); m.limits.Retention.Room != nil {
		u.Limit = m.limits.Retention.Room(u.Bytes)
	}
	return u
}

// PlanHistory returns the most urgent job on history, or nil. One such runs at a time.
func (m *Mover) PlanHistory(w *state.Writer) *Job { return m.historyPlanner()(w) }

func (m *Mover) historyPlanner() planner {
	s := m.survey()
	return func(w *state.Writer) *Job { return m.planHistory(w, s, m.limits.Retention.Step()) }
}

// planHistory lets the floor fall so far behind the window.
func (m *Mover) planHistory(w *state.Writer, s *survey, slack time.Duration) *Job {
	book, now := w.History, time.Now()
	if book.Keeps() {
		m.journalBytes.Store(book.NoteBytes + w.Entry.BatchBytes)
	}
	if j := m.planDrops(w, s); j != nil {
		return j
	}
	start, usage := now.Add(-book.Window), m.usageOf(s)
	mayCut := book.Keeps() && now.Sub(m.lastCut) >= min(slack, round/4)
	limit := history.Load{Bytes: usage.Limit, Pieces: m.limits.Retention.pieces()}
	unpacked := book.Keeps() && w.Head.Epoch > max(book.Packed, book.Floor.Epoch)
	switch {
	case book.Keeps() && start.Sub(book.Floor.Time) >= slack:
		return m.expire(w, history.Demand{From: start, To: start}, false)
	case mayCut && m.cramped && s.load.Bytes+w.Entry.BatchBytes > 0:
		// There is no room to write what would free some, so history shrinks until there is, or whole parts go.
		return m.cut(w, now, min(usage.Limit, s.load.Bytes/2))
	case mayCut && !s.load.Within(limit): // and no sift would help, however long it took
		return m.cut(w, now, usage.Limit)
	case s.sift.parts != nil:
		return m.sift("history sift", s.sift.series, s.sift.parts)
	case unpacked && (w.Entry.BatchBytes >= min(max(usage.Limit/packShare, minPackBytes), maxPackBytes) || m.sweep != nil && book.Packed < m.sweep.epoch):
		return m.pack(w)
	case mayCut && usage.Bytes > usage.Limit:
		return m.cut(w, now, usage.Limit)
	}
	if j := m.planSweep(w, now); j != nil {
		return j
	}
	if s.merge.parts != nil && (m.calmRounds.Load() > 0 || s.merge.among > maxSmallParts || 2*s.load.Pieces > limit.Pieces || m.hurried.Load() > 0) {
		return m.sift("history merge", s.merge.series, s.merge.parts)
	}
	if complete := m.state.Clock.Complete(); book.Keeps() && min(complete.Sub(book.Complete), complete.Sub(w.Head.Time)) > noteInterval {
		return m.logJob("history note", func(w *state.Writer) { w.History.Touch() })
	}
	return nil
}

func (m *Mover) planDrops(w *state.Writer, s *survey) *Job {
	var due []history.SeriesID
	for id, parts := range s.drops {
		if parts != nil || !w.Retiring(id) {
			due = append(due, id)
		}
	}
	if len(due) == 0 {
		return nil
	}
	slices.Sort(due)
	return m.logJob("history drop", func(w *state.Writer) {
		for _, id := range due {
			if parts := s.drops[id]; parts != nil {
				w.DropParts(id, parts)
			} else if w.History.Series(id) == s.ledger.Series(id) {
				w.History.Forget(id)
			}
		}
	})
}

// cut returns a job that shortens the window to what some bytes, and the limit on pieces, allow.
func (m *Mover) cut(w *state.Writer, now time.Time, bytes int64) *Job {
	demand := history.Demand{From: now.Add(-w.History.Window), To: now, NoteBytes: w.History.NoteBytes, Most: history.Load{
		Bytes: int64(cutShare*float64(bytes)) - w.Entry.BatchBytes, Pieces: int(cutShare * float64(m.limits.Retention.pieces())),
	}}
	if w.Head.Time.After(now) { // the source's clock is ahead
		demand.To = w.Head.Time
	}
	return m.expire(w, demand, true)
}

// expire returns a job that raises the floor.
func (m *Mover) expire(w *state.Writer, demand history.Demand, capped bool) *Job {
	j, ledger := m.newJob("history expire", nil), m.state.Clock.Current().History
	demand.Head = w.Head.Epoch
	var rise *history.Rise
	var pieces int
	j.build = func(context.Context) (err error) {
		pieces = m.survey().load.Pieces
		rise, err = ledger.Rise(demand)
		return err
	}
	j.install = func(w *state.Writer) error {
		if capped {
			m.lastCut, m.cramped = time.Now(), false
		}
		switch {
		case j.err == nil:
			if capped && !w.History.Capped {
				m.warnOfCut(rise, pieces)
			}
			w.History.Raise(rise, capped)
		case state.IsDamage(j.err):
			m.giveUp(w, history.Timeline, nil, j.err)
			j.err = nil
		}
		return nil
	}
	return j
}

func (m *Mover) warnOfCut(rise *history.Rise, pieces int) {
	what, remedy := "has filled its share of the disk", "raise --history-disk, or free some space"
	if pieces > m.limits.Retention.pieces() {
		what, remedy = "has too many files and truncated or dropped tables", "lower --retain, or leave tables that are often truncated out of --tables"
	}
	m.state.Log.Warn("history "+what+", and its window is shortened", "oldest", history.Format(rise.Time), "remedy", remedy)
}

// giveUp does without a damaged part, and so without the moments that need it. Without the timeline, none can be found.
func (m *Mover) giveUp(w *state.Writer, id history.SeriesID, part *history.Part, cause error) {
	m.state.Log.Warn("some history is damaged, and is given up", "cause", cause)
	if id == history.Timeline {
		w.History.Restart(w.Head.Epoch, time.Now())
		return
	}
	w.DropParts(id, []*history.Part{part})
	w.History.Describe(id, func(s *history.Series) { s.Lost = max(s.Lost, part.Last) })
}

// Tend does the work on history that is due, and removes the files that this frees.
func (m *Mover) Tend(ctx context.Context) error {
	m.tending.Lock()
	defer m.tending.Unlock()
	// The floor is raised once, however little.
	slack := time.Microsecond
	err := m.drain(ctx, func(w *state.Writer) *Job {
		j := m.planHistory(w, m.survey(), slack)
		if j == nil || j.Kind == "history expire" {
			slack = m.limits.Retention.Step()
		}
		return j
	})
	if err != nil {
		return err
	}
	return m.state.CollectGarbage()
}
