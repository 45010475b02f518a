package kafka

import (
	"context"
	"fmt"
	"slices"

	"pilaster/capture"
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

// Check says what the topics lack. Of the connector's settings it sees only what they lead to.
func (s *Source) Check(ctx context.Context) (*capture.Report, error) {
	report := &capture.Report{Source: s.client.Brokers[0] + "/" + s.prefix}
	current, err := s.inspect(ctx)
	if err != nil && s.recalled { // as when the registry is away, which must not keep the replica down
		report.Advise("", "its topics cannot be read now: %v", err)
		return report, nil
	} else if err != nil {
		return nil, err
	}
	report.Unmatched = current.unmatched
	debezium, names := false, map[string]bool{}
	for _, table := range current.catalog.Tables() {
		names[table.Name], names[table.QualifiedName()] = true, true
		if table.State == catalog.Excluded {
			report.Excluded = append(report.Excluded, table)
			continue
		}
		report.Tables++
		first := current.entries[table.ID].sample
		if debezium = debezium || first.shape.Debezium; first.shape.Debezium && !first.hasSchema && first.shape.Declared == nil {
			report.Advise("", "topic %s has no schemas, so its decimals, dates and times stay as Debezium encodes them: declare them with ?types=", first.shape.Topic)
		}
	}
	for table := range s.declared {
		if !names[table] {
			report.Advise("", "the types file names %q, which matches no table", table)
		}
	}
	switch log := s.cluster.Load().Topics[s.transactions]; {
	case len(names) == 0:
		report.Advise("", "no topic has the prefix %q yet, or the login may not see any", s.prefix)
	case log != nil && len(log.Leaders) > 1 && !s.ungated:
		report.Advise("", "topic %s has %d partitions and needs one, so only per-key order holds", log.Name, len(log.Leaders))
	case log == nil && debezium && !s.ungated:
		report.Advise("", "there is no topic %s yet, so only per-key order holds: give the connector provide.transaction.metadata=true", s.transactions)
	}
	if debezium {
		report.Advise("", "make sure that the connector has skipped.operations=none, and its converter replace.null.with.default=false "+
			"(Confluent's Avro: ignore.default.for.nullables=true): without them TRUNCATE and NULL are lost before they reach Kafka")
	}
	return report, nil
}
