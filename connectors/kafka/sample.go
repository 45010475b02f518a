package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pilaster/connectors/kafka/format"
	"pilaster/connectors/kafka/wire"
)

const sampleBytes = 64 << 10

// sample is what a topic's first records say.
type sample struct {
	shape     *shape
	defaulted []string // the columns that have a default and may be NULL
	noTable   bool     // it holds Debezium's heartbeats, DDL or messages
	obstacle  string   // why there is no shape
	searched  []int64  // the end offsets when none was found
}

// sampleAll samples the topics that have none and may have got one or, if afresh, all. The caller holds s.sampling.
func (s *Source) sampleAll(ctx context.Context, topics []*wire.Topic, afresh bool) error {
	entries := map[string]entry{}
	s.mu.Lock()
	topics = slices.DeleteFunc(slices.Clone(topics), func(topic *wire.Topic) bool {
		e := s.entries[topic.Name]
		if entries[topic.Name] = *e; !topic.IsLed() {
			e.sample.obstacle, e.sample.searched = "topic "+topic.Name+" has a partition without a leader", nil
			return true
		}
		return !afresh && (e.sample.shape != nil || e.sample.noTable)
	})
	s.mu.Unlock()
	ends, err := s.client.Offsets(ctx, topics, wire.End)
	if err != nil {
		return err
	}
	topics = slices.DeleteFunc(topics, func(topic *wire.Topic) bool {
		return !afresh && slices.Equal(entries[topic.Name].sample.searched, ends[topic.Name])
	})
	starts, err := s.client.Offsets(ctx, topics, wire.Start)
	if err == nil && len(topics) > 0 {
		err = s.readHistory(ctx)
	}
	for _, topic := range topics {
		found := sample{searched: ends[topic.Name]}
		if err == nil {
			err = s.sample(ctx, &found, topic, entries[topic.Name], starts[topic.Name])
		}
		if err != nil {
			break
		}
		s.mu.Lock()
		s.entries[topic.Name].sample = found
		s.mu.Unlock()
	}
	return err
}

// sample takes the shape of the oldest row that can be read. The stream meets the records that cannot.
func (s *Source) sample(ctx context.Context, found *sample, topic *wire.Topic, e entry, starts []int64) error {
	var oldest int64
	for index, start := range starts {
		p := s.newPartition(topic, index, start)
		for p.Limit = sampleBytes; len(p.Records) > 0 || p.Next < found.searched[index]; {
			if len(p.Records) == 0 {
				from := p.Next
				if err := s.client.Fetch(ctx, []*wire.Log{&p.Log}, 0); err != nil {
					return err
				}
				if len(p.Records) == 0 && p.Err != nil && isPassing(p.Err) {
					return fmt.Errorf("topic %s, partition %d: %w", topic.Name, index, p.Err)
				} else if len(p.Records) == 0 && p.Next == from {
					found.obstacle = cmp.Or(found.obstacle, p.describe(from, cmp.Or(p.Err, errors.New("it cannot be fetched"))))
					break
				}
				p.Limit = maxPartitionBytes
				continue
			}
			first := &shape{Topic: topic.Name, TopicID: topic.ID, Start: starts, Declared: s.declared.of(e.schema, e.name)}
			record := p.Records[0]
			err := s.shapeFrom(ctx, first, p)
			if p.Records = p.Records[1:]; errors.Is(err, format.ErrRegistry) {
				return err
			} else if err != nil {
				found.obstacle = cmp.Or(found.obstacle, p.describe(record.Offset, err))
			} else if p.event.Op == format.Notice {
				found.noTable = true
				return nil
			} else if len(first.columns) > 0 {
				if found.shape == nil || record.Time < oldest {
					found.shape, found.defaulted, oldest = first, p.event.After.Schema.Defaulted(), record.Time
				}
				break
			}
		}
	}
	found.obstacle = cmp.Or(found.obstacle, "topic "+topic.Name+" has no row yet, from which to learn its columns")
	if i := slices.IndexFunc(starts, func(start int64) bool { return start > 0 }); i >= 0 && found.shape != nil && found.shape.Debezium && !s.partial {
		found.shape.Unsound = fmt.Sprintf("topic %s, partition %d has lost its records before offset %d, so rows may be missing (?partial=true in the URL accepts that)", topic.Name, i, starts[i])
	}
	return nil
}

// shapeFrom gives a shape the columns of a partition's next record, if that has a row.
func (s *Source) shapeFrom(ctx context.Context, first *shape, p *partition) error {
	if err := p.parse(ctx, true); err != nil {
		return err
	}
	row := p.event.After
	if p.event.Op == format.Delete {
		row = p.event.Before
	}
	if p.event.Op == format.Notice || row.JSON == nil {
		return nil
	}
	key, err := p.readKey(ctx)
	if err != nil {
		return err
	}
	first.Debezium, first.Collection = p.event.Op != format.Plain, p.event.Collection()
	if first.Schemaless = first.Debezium && row.Schema == nil; first.Schemaless {
		for _, earlier := range s.ddl.of(first.Collection) {
			if earlier.columns != nil && earlier.precedes(p) {
				first.Learned = earlier.columns.Encoded()
			}
		}
	}
	keyFields, err := s.dialect(first, true).Describe(key)
	if err != nil {
		return err
	}
	fields, err := s.dialect(first, false).Describe(row)
	if err != nil {
		return err
	}
	return first.begin(keyFields, fields)
}

func (s *Source) dialect(shape *shape, key bool) format.Dialect {
	return format.Dialect{Options: &s.format, Debezium: shape.Debezium, Declared: shape.Declared, Learned: shape.Learned, Key: key}
}
