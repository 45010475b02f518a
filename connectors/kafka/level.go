package kafka

import (
	"slices"
	"time"
)

// Where counts prove nothing, as after compaction, changes are still added in the order of commits. But they are held back from
// readers until every topic is caught up, at which point the tables agree again.

// hold keeps changes from readers until the topics are caught up.
func (s *stream) hold() { s.holding, s.aimless, s.holdsSince = true, true, time.Now() }

// isLevel reports whether the topic has no change up to the cut that has arrived and not been added.
func (t *topic) isLevel() bool {
	s := t.stream
	return !slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.exhausted(s.cutRound) && (!p.parsed || s.isDue(p)) })
}

// isCaughtUp reports whether the topic has been read to its goal, or to events whose END is yet to be written.
func (t *topic) isCaughtUp() bool {
	s := t.stream
	if len(t.pending) > 0 || t.snapshotting && t.marked && s.cutProduced <= t.time && (s.log != nil || !t.loading) {
		return false
	}
	return !slices.ContainsFunc(t.partitions, func(p *partition) bool {
		unended := s.log != nil && p.parsed && !s.isDue(p) && s.log.exhausted(p.fetched+1) && (!s.hasLostEnds() || p.event.Transaction.ID == s.begun.ID)
		return p.offset() < p.goal && !unended
	})
}

// settle ends the loads, and the hold, that have come level. It is called between transactions.
func (s *stream) settle() {
	if s.aimless || s.log != nil && s.log.offset() < s.log.goal {
		return
	}
	agreed := true
	for _, t := range s.reading {
		if !t.loading && !t.gapped && !s.holding {
			continue
		}
		caughtUp := t.present && t.isCaughtUp() && (s.log == nil || !t.shape.Debezium || t.isLevel())
		if part := s.shares[t.shape.Collection]; caughtUp && part != nil && part.topic == t && !part.isMet() {
			caughtUp = isSettled(s.cutSince, s.cutProduced) || s.log == nil
		}
		if caughtUp {
			t.gapped, t.loading = false, t.loading && s.holding
		} else if !t.loading {
			agreed = false
		}
	}
	if s.holding && agreed && time.Since(s.holdsSince) > holdTime {
		s.holding = false
		s.settle()
	}
}
