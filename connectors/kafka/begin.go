package kafka

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"pilaster/capture"
	"pilaster/connectors/kafka/wire"
	"pilaster/internal/catalog"
)

// beginning is tables without rows, at the starts of their topics. It implements capture.Snapshot.
type beginning struct {
	source  *Source
	schema  *schema
	restart bool
}

// begin returns the tables as their first records have them.
func (s *Source) begin(ctx context.Context, ids []catalog.TableID) (tables []*catalog.Table, err error) {
	s.sampling.Lock()
	defer s.sampling.Unlock()
	cluster, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	var topics []*wire.Topic
	s.mu.Lock()
	for name, e := range s.entries {
		if slices.Contains(ids, e.id) && s.loss(name, *e, cluster) == nil && s.refusal(e.id) == nil {
			topics = append(topics, cluster.Topics[name])
		}
	}
	s.mu.Unlock()
	if err := s.sampleAll(ctx, topics, true); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range topics {
		if table := s.entries[topic.Name].describe(topic.Name, s.stored()); table.State != catalog.Excluded {
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// newOrigin returns a Copied that holds a new origin, and an Ahead that is reached once the tables have loaded from it.
func newOrigin(tables ...*catalog.Table) (copied, ahead capture.Position) {
	origin := rand.Int64()
	var from, level position
	from.put(transactionLog, origin, nil)
	for _, table := range tables {
		level.put(table.ID, origin, nil)
	}
	return from.encode(), level.encode()
}

// refusal returns why reading a topic again would end as it did before.
func (s *Source) refusal(id catalog.TableID) error {
	table := s.stored().Table(id)
	if table != nil && table.State == catalog.Copying && (table.Reason == capture.ErrNoOldRow.Error() || table.Reason == capture.ErrMissing.Error()) {
		return &capture.Refusal{
			Reason: table.Reason + ": its topic lacks the record that made it",
			Remedy: "give the table REPLICA IDENTITY FULL, delete its topic, and have Debezium take a snapshot of it.",
		}
	}
	return nil
}

// Vacant returns all the tables that can be read: each is empty where its topic starts.
func (s *Source) Vacant(ctx context.Context, ids []catalog.TableID) (v capture.Vacancy, err error) {
	v.Tables, err = s.begin(ctx, ids)
	v.After, v.Before = newOrigin(v.Tables...)
	return v, err
}

// Snapshot begins a stream with empty tables. Beside a stream, it only says why Vacant has left a table out.
func (s *Source) Snapshot(ctx context.Context, ids []catalog.TableID, restart bool) (capture.Snapshot, error) {
	current, err := s.inspect(ctx)
	if err != nil {
		return nil, err
	}
	var edit catalog.Edit
	for _, id := range ids {
		if table := current.catalog.Table(id); table != nil && restart {
			begun := *table
			begun.Copied, begun.Ahead = newOrigin(table)
			edit.Put = append(edit.Put, &begun)
		}
	}
	current.catalog = current.catalog.Apply(edit)
	return &beginning{s, current, restart}, nil
}

func (b *beginning) Position() capture.Position { return new(position).encode() }
func (b *beginning) Schema() capture.Schema     { return b.schema }
func (b *beginning) Close(bool)                 {}

func (b *beginning) Split(_ context.Context, table *catalog.Table, _ int) ([]capture.Part, error) {
	if b.restart {
		return nil, nil
	}
	if err := b.source.refusal(table.ID); err != nil {
		return nil, err
	}
	return nil, capture.ErrMoved
}

func (b *beginning) Stream(context.Context, *capture.Feed) error {
	return errors.New("a topic is read by the main stream alone")
}
