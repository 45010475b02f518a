package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"pilaster/capture"
	"pilaster/connectors/kafka/format"
	"pilaster/connectors/kafka/wire"
)

// An event that names its transaction waits until the transaction topic has given that one's END. The END counts
// its events by table, and once all have been added, they are committed together.
//
// Where counts prove nothing, as after compaction, changes are still added in that order. But they are held back from
// readers until every topic is caught up, at which point the tables agree again.

const (
	// settleTime is how long a record may be on its way after one that was sent later has arrived.
	settleTime = 2 * time.Second
	// holdTime is the least that a hold lasts, for such records.
	holdTime = 500 * time.Millisecond
	// stallTime is how long a transaction may lack events before that is an interruption.
	stallTime = 10 * time.Second
)

// isSettled reports whether all has arrived that was sent before a record, which has been at hand since some time.
func isSettled(since time.Time, produced int64) bool {
	return time.Since(since) > settleTime || time.Since(time.UnixMilli(produced)) > time.Minute
}

// gate decides when changes are shown.
type gate struct {
	log                   *partition // of the transaction topic, or nil
	seekingLog, soughtLog bool       // an event has named a transaction; the cluster has been asked since
	shares                map[string]*share

	begun      format.Transaction // by the last BEGIN
	irregular  bool               // the transaction was begun twice or after an unfinished one, so its counts may have started over
	cutRound   int                // in which the last END was fetched
	cutSince   time.Time          // when it was read
	end        format.Boundary    // the last
	lacking    *share             // what it waits for
	holdsSince time.Time

	added   bool     // since the position was published
	touched []*topic // since the last commit
	latest  int64    // the time of the last change
}

// share is a table's part in the last transaction that changed it.
type share struct {
	topic               *topic // nil if it is not read
	transaction, events int64
}

func (g *gate) shareOf(collection []byte) *share {
	found := g.shares[string(collection)]
	if found == nil {
		found = new(share)
		g.shares[string(collection)] = found
	}
	return found
}

func (s *share) isMet() bool {
	return s.events == 0 || s.topic.transaction == s.transaction && s.topic.events >= s.events
}

// locateLog follows the transaction topic as it comes, moves and goes.
func (s *stream) locateLog(ctx context.Context) error {
	log, at := s.transactionTopic(s.known), s.find(transactionLog)
	if at != nil && (log == nil || at.origin != logOrigin(log)) {
		s.topics, s.log, at = s.topics[1:], nil, nil
		s.cut, s.cutTime, s.releasing = format.Transaction{}, 0, false
	}
	if log == nil {
		return nil
	}
	if at == nil {
		starts, err := s.client.Offsets(ctx, []*wire.Topic{log}, wire.Start)
		if err != nil {
			return err
		}
		// Tables that were read without it may have events of its transactions already.
		if at = s.put(transactionLog, logOrigin(log), starts[log.Name]); slices.ContainsFunc(s.reading, func(t *topic) bool { return t.loose && t.transaction != 0 }) {
			s.missAll()
		}
	}
	if s.log == nil {
		s.log, s.aimless = s.newPartition(log, 0, at.cursors[0].next), true
		s.log.cursor = at.cursors[0]
	}
	s.log.Leader = log.Leaders[0]
	return nil
}

func (s *stream) missAll() {
	for _, t := range s.reading {
		t.miss()
	}
	s.hold()
}

// receiveLog goes past ENDs that are gone. No row is lost with them: the next END releases their events too.
func (s *stream) receiveLog(ctx context.Context, failed bool) error {
	if failed && errors.Is(s.log.Err, wire.OutOfRange) {
		starts, err := s.client.Offsets(ctx, []*wire.Topic{s.known.Topics[s.transactions]}, wire.Start)
		if err != nil {
			return err
		}
		s.log.Next, s.log.Gap, s.releasing = starts[s.transactions][0], true, false
	} else if failed {
		return errors.New(s.log.describe(s.log.Next, s.log.Err))
	}
	if s.log.Gap {
		s.hold()
	}
	return nil
}

// hold keeps changes from readers until the topics are caught up.
func (s *stream) hold() { s.holding, s.aimless, s.holdsSince = true, true, time.Now() }

// isDue reports whether a partition's head may be added.
func (s *stream) isDue(p *partition) bool {
	switch transaction := p.event.Transaction; {
	case transaction.Era == 0:
		return true
	case s.log == nil: // its BEGIN made the topic, if there is one, but perhaps after the last look
		if !s.soughtLog {
			s.seekingLog, s.stale, s.eager = true, true, true
		}
		return s.soughtLog
	case transaction.Era == s.cut.Era:
		return transaction.Commit <= s.cut.Commit || transaction.ID == s.cut.ID
	}
	return p.head().Time < s.cutProduced
}

// fill adds what is due, and commits wherever the tables agree.
func (s *stream) fill(ctx context.Context, b *capture.Builder) error {
	for _, t := range s.reading {
		if err := t.drain(ctx, b); err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		if s.releasing {
			if err := s.release(ctx, b); err != nil || s.releasing {
				return err
			}
		}
		if first {
			s.settle()
		}
		s.commit(b)
		if b.Full() {
			return nil
		}
		if err := s.nextEnd(ctx); err != nil || !s.releasing {
			s.settle()
			s.commit(b)
			return err
		}
	}
}

func (s *stream) commit(b *capture.Builder) {
	if s.holding {
		return
	}
	if s.uncommitted {
		var at time.Time
		if s.latest > 0 { // a producer's clock must not hide a lag for good
			at = time.UnixMilli(min(s.latest, time.Now().UnixMilli()))
		}
		b.Commit(capture.Position{}, at)
	}
	for _, t := range s.touched {
		for _, p := range t.partitions {
			p.shown = p.offset()
		}
		t.touched = false
	}
	if s.log != nil {
		s.log.shown = s.log.offset()
	}
	s.added = s.added || s.uncommitted
	s.uncommitted, s.touched = false, s.touched[:0]
}

// nextEnd reads on to the next END that is no replay, and leaves that at the head until it is released.
func (s *stream) nextEnd(ctx context.Context) error {
	for ; s.log != nil && len(s.log.Records) > 0; s.log.pop() {
		boundary, err := s.readBoundary(ctx)
		switch next := boundary.Transaction; {
		case err != nil:
			return err
		case next.Era == 0, next.Era == s.cut.Era && next.Commit <= s.cut.Commit && boundary.End && boundary.Time <= s.cutTime:
			s.begun, s.irregular = format.Transaction{}, false
		case !boundary.End:
			s.irregular, s.begun = s.begun.Era != 0, next
		default:
			if s.irregular = s.irregular || s.begun.Era != 0 && s.begun.ID != next.ID; s.irregular {
				s.hold()
			}
			s.cut, s.cutTime, s.cutProduced, s.releasing = next, boundary.Time, s.log.head().Time, true
			s.end, s.cutRound, s.cutSince = boundary, s.log.fetched, time.Now()
			return nil
		}
	}
	return nil
}

func (s *stream) readBoundary(ctx context.Context) (boundary format.Boundary, err error) {
	value, err := s.log.readValue(ctx)
	if err == nil && value.JSON != nil {
		boundary, err = format.ParseBoundary(value)
	}
	if err == nil || errors.Is(err, format.ErrRegistry) {
		return boundary, err
	}
	if s.isWaived() {
		s.missAll()
		return format.Boundary{}, nil
	}
	return boundary, s.stallAt(err)
}

// release adds the events of the cut, and ends it once all are there.
func (s *stream) release(ctx context.Context, b *capture.Builder) (err error) {
	if s.end.Transaction != s.cut { // it was begun before a restart
		if len(s.log.Records) == 0 {
			return nil
		}
		if s.end, err = s.readBoundary(ctx); err != nil {
			return err
		}
		s.cut, s.cutRound, s.cutSince = s.end.Transaction, s.round, time.Now()
	}
	s.lacking = nil
	for collection, events := range s.end.Counts {
		part := s.shareOf(collection)
		part.transaction, part.events = s.cut.ID, events
		t := part.topic
		if t == nil {
			continue
		}
		if err := t.drain(ctx, b); err != nil {
			return err
		}
		if !t.loading && !part.isMet() && !s.excuses(t) {
			s.lacking = part
		}
	}
	if s.lacking == nil {
		s.log.pop()
		s.releasing, s.begun, s.irregular = false, format.Transaction{}, false
		s.unstall()
	}
	return nil
}

// excuses reports whether a topic has given all that it will of the cut, though that is less than was counted.
func (s *stream) excuses(t *topic) bool {
	if !t.gapped && !s.irregular && !s.isWaived() {
		return false
	}
	return t.isLevel() && (isSettled(s.cutSince, s.cutProduced) || !slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.parsed }))
}

// isLevel reports whether the topic has no change up to the cut that has arrived and not been added.
func (t *topic) isLevel() bool {
	s := t.stream
	return !slices.ContainsFunc(t.partitions, func(p *partition) bool { return !p.exhausted(s.cutRound) && (!p.parsed || s.isDue(p)) })
}

// isCaughtUp reports whether the topic has been read to its goal, or to events whose END is yet to be written.
func (t *topic) isCaughtUp() bool {
	s := t.stream
	if t.snapshotting && t.marked && s.cutProduced <= t.time && (s.log != nil || !t.loading) {
		return false
	}
	return !slices.ContainsFunc(t.partitions, func(p *partition) bool {
		return p.offset() < p.goal && (s.log == nil || !p.parsed || s.isDue(p) || !s.log.exhausted(p.fetched+1))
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
