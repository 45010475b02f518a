package kafka

import (
	"context"
	"fmt"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
)

// Skip gives up the record at which a table has stopped, or the END at which all have. The table remembers it through re-copies.
func (s *Source) Skip(topic string, partition int32, offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := place{partition, offset}
	switch e := s.entries[topic]; {
	case topic == s.transactions && s.stall != nil && *s.stall == at:
		s.waived = offset + 1
	case e != nil && e.fault != nil && e.fault.record != nil && *e.fault.record == at:
		e.skipped, e.fault = append(slices.Clip(e.skipped), at), nil
	default:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "nothing is stopped at topic %q, partition %d, offset %d", topic, partition, offset).
			WithHint("The remedy in pilaster.tables, or the error in pilaster.sources, has the call.")
	}
	s.options.Logger.Warn("a record is skipped by command", "topic", topic, "partition", partition, "offset", offset)
	return nil
}

func skipCall(topic string, at place) string {
	return fmt.Sprintf("CALL pilaster.skip('%s', %d, %d);", topic, at.Partition, at.Offset)
}

// Forget lets go of a table whose topic is gone, so that it is dropped, and a new topic of its name gets a new table.
func (s *Source) Forget(ctx context.Context, id catalog.TableID) (forgotten bool, err error) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	cluster, err := s.look(ctx)
	if err != nil {
		return false, sqlerr.New(sqlerr.ConnectionFailure, "%v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, e := range s.entries {
		if e.id == id && s.loss(name, *e, cluster) != nil {
			delete(s.entries, name)
			return true, nil
		}
	}
	return false, nil
}
