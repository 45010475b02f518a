package kafka

import (
	"context"
	"errors"
	"fmt"

	"pilaster/connectors/kafka/format"
	"pilaster/connectors/kafka/wire"
)

// The headers in which newer serializers name a schema.
const keySchemaHeader, valueSchemaHeader = "__key_schema_id", "__value_schema_id"

// partition is the records of one partition that have been fetched and not yet used. The first is its head.
type partition struct {
	wire.Log
	*cursor
	keys, values format.Reader
	event        format.Event // the head's, if parsed
	parsed       bool
	checked      *format.Schema // the last that was found to suit the table

	fetched int   // the round of the last fetch that it got an answer from
	goal    int64 // its end when catching up began
	wanting bool  // it is to be fetched, though it has records

	explain explanation // a premise that is false
}

func (s *Source) newPartition(topic *wire.Topic, index int, from int64) *partition {
	return &partition{
		Log:  wire.Log{Topic: topic.Name, Index: int32(index), Leader: topic.Leaders[index], Next: from},
		keys: format.Reader{Registry: s.registry}, values: format.Reader{Registry: s.registry},
	}
}

// resume has the partition read on from a cursor, which it keeps.
func (p *partition) resume(at *cursor) *partition {
	p.cursor, p.Next, p.Trail = at, at.next, at.trail
	return p
}

// relocate follows the leader. Without one, the partition could be given no goal.
func (p *partition) relocate(leader string, s *stream) {
	p.Leader, s.aimless = leader, s.aimless || p.Leader == "" && leader != ""
}

// save brings the cursor to the head.
func (p *partition) save() {
	if p.next, p.trail = p.Next, p.Trail; len(p.Records) > 0 {
		p.next, p.trail = p.head().Offset, p.head().Trail
	}
}

func (p *partition) head() *wire.Record { return &p.Records[0] }

func (p *partition) pop() { p.Records, p.parsed = p.Records[1:], false }

// offset returns that of the first record which has not been used.
func (p *partition) offset() int64 {
	if len(p.Records) > 0 {
		return p.head().Offset
	}
	return p.Next
}

// exhausted reports whether every record has been used that there was in the given round.
func (p *partition) exhausted(round int) bool {
	return len(p.Records) == 0 && p.fetched >= round && p.Drained()
}

// schemaID spares a search of the headers where there can be no Avro.
func schemaID(reader *format.Reader, record *wire.Record, header string) []byte {
	if reader.Registry == nil {
		return nil
	}
	return record.Header(header)
}

func (p *partition) readValue(ctx context.Context) (format.Message, error) {
	return p.values.Read(ctx, p.head().Value, schemaID(&p.values, p.head(), valueSchemaHeader))
}

func (p *partition) readKey(ctx context.Context) (format.Message, error) {
	key, err := p.keys.ReadKey(ctx, p.head().Key, schemaID(&p.keys, p.head(), keySchemaHeader))
	if err != nil {
		return key, fmt.Errorf("in its key: %w", err)
	}
	return key, nil
}

func (p *partition) parse(ctx context.Context, debezium bool) error {
	value, err := p.readValue(ctx)
	if err == nil {
		err = p.event.Parse(value, debezium)
	}
	p.parsed = err == nil
	return err
}

// prepare gets the schemas of the records from the registry, if there is one.
func (p *partition) prepare(ctx context.Context) error {
	for i := 0; p.keys.Registry != nil && i < len(p.Records); i++ {
		r := &p.Records[i]
		if err := errors.Join(p.values.Prepare(ctx, r.Value, r.Header(valueSchemaHeader)), p.keys.Prepare(ctx, r.Key, r.Header(keySchemaHeader))); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) describe(offset int64, problem error) string {
	const longest = 400 // it may quote a value
	return fmt.Sprintf("topic %s, partition %d, offset %d: %.*s", p.Topic, p.Index, offset, longest, problem.Error())
}

// isPassing reports whether a partition's error goes by itself, as when its leader changes.
func isPassing(err error) bool {
	code, refused := errors.AsType[wire.Error](err)
	return refused && code != wire.OutOfRange && code != wire.Forbidden
}
