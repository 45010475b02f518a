package kafka

import (
	"context"
	"errors"
	"time"

	"pilaster/connectors/kafka/format"
	"pilaster/connectors/kafka/wire"
)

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
		// Tables that were read without it need not agree, and may have events of its transactions already.
		at = s.put(transactionLog, logOrigin(log), starts[log.Name])
		for _, t := range s.reading {
			if t.transaction != 0 {
				t.miss()
			}
			if !t.loading {
				s.hold()
			}
		}
	}
	if s.log == nil {
		s.log, s.aimless, s.cutSince = s.newPartition(log, 0, 0).resume(at.cursors[0]), true, time.Now()
	}
	s.log.relocate(log.Leaders[0], s)
	return nil
}

// receiveLog goes past ENDs that are gone. No row is lost with them: the next END releases their events too.
func (s *stream) receiveLog(ctx context.Context, failed bool) error {
	if fork, diverged := errors.AsType[*wire.Diverged](s.log.Err); failed && diverged {
		s.log.Next, s.log.Trail, s.log.Gap = fork.Offset, fork.Trail, true
		s.releasing, s.irregular = false, true
	} else if failed && errors.Is(s.log.Err, wire.OutOfRange) {
		starts, err := s.client.Offsets(ctx, []*wire.Topic{s.known.Topics[s.transactions]}, wire.Start)
		if err != nil {
			return err
		}
		s.log.Next, s.log.Trail, s.log.Gap = starts[s.transactions][0], wire.Trail{}, true
		s.cut, s.releasing, s.cutSince = format.Transaction{}, false, time.Now()
	} else if failed {
		return errors.New(s.log.describe(s.log.Next, s.log.Err))
	}
	if s.log.Gap {
		s.hold()
	}
	return nil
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
			if next.Era == s.cut.Era && next.Commit <= s.cut.Commit {
				s.renewed = s.cutTime
			}
			s.cut, s.cutTime, s.cutProduced, s.releasing = next, max(s.cutTime, boundary.Time), s.log.head().Time, true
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
		s.hold()
		return format.Boundary{}, nil
	}
	return boundary, s.stallAt(err)
}
