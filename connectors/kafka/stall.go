package kafka

import (
	"fmt"
	"time"
)

// checkStall interrupts the stream, so that users see why, if a transaction has lacked events for long.
func (s *stream) checkStall() error {
	part := s.lacking
	if !s.releasing || part == nil || s.isWaived() || !part.topic.isLevel() || time.Since(s.cutSince) < stallTime && !s.isStalled() {
		return nil
	}
	var have int64
	if part.topic.transaction == part.transaction {
		have = part.topic.events
	}
	return s.stallAt(fmt.Errorf("its transaction has %d events in %s, of which %d have come", part.events, part.topic.shape.Topic, have))
}

func (s *stream) stallAt(problem error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stall = &place{0, s.log.head().Offset}
	return fmt.Errorf("%s. To go on with what there is: %s To do without transactions, add ?transactions=off to the URL",
		s.log.describe(s.stall.Offset, problem), skipCall(s.transactions, *s.stall))
}

func (s *Source) isStalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stall != nil
}

func (s *Source) unstall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stall = nil
}

func (s *stream) isWaived() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waived == s.log.offset()+1
}
