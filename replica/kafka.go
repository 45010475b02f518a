package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"pilaster/connectors/kafka"
	"pilaster/internal/sqlerr"
	"pilaster/query"
)

var kafkaKind = &kind{
	name: "kafka", schemes: []string{"kafka"}, form: kafka.URLForm,
	attach: attachKafka, detach: detachKafka, detached: "Deleted the data of %s. It kept nothing in Kafka.",
}

// identifyKafka returns the record for a source, and the one that the roster has or nil. While the
// cluster is away, it is known by its address.
func identifyKafka(ctx context.Context, r request, source *kafka.Source) (record kafka.Attachment, known *kafka.Attachment, err error) {
	all, err := records[kafka.Attachment](r)
	if err != nil {
		return record, nil, err
	}
	record, err = source.Identify(ctx)
	i := slices.IndexFunc(all, func(a kafka.Attachment) bool {
		return a.Prefix == record.Prefix && (err == nil && a.Cluster == record.Cluster || errors.Is(err, kafka.ErrAway) && a.Address == record.Address)
	})
	if i >= 0 {
		known = &all[i]
		record.Name, record.Cluster = known.Name, known.Cluster
	}
	return record, known, err
}

func attachKafka(ctx context.Context, r request) (*attachment, error) {
	source, err := kafka.Open(r.url, kafka.Options{Tables: r.Tables, ReadAhead: r.readAhead(), Logger: r.logger()})
	if err != nil {
		return nil, err
	}
	record, known, err := identifyKafka(ctx, r, source)
	if r.patient && known != nil && slices.Equal(known.Tables, r.Tables) {
		source.Recall(record)
	} else if err != nil {
		source.Close()
		return nil, err
	}
	return &attachment{record: record, away: err != nil, source: kafkaSource{source}}, nil
}

func detachKafka(ctx context.Context, r request, name string) (string, error) {
	if slices.ContainsFunc(r.known, func(e entry) bool { return e.Name == name }) {
		return name, nil
	}
	source, err := kafka.Open(r.url, kafka.Options{})
	if err != nil {
		return "", err
	}
	defer source.Close()
	record, known, err := identifyKafka(ctx, r, source)
	if known != nil && name == "" {
		return known.Name, nil
	} else if err == nil {
		err = fmt.Errorf("data directory %s has no such replica of %s/%s", r.Dir, record.Address, record.Prefix)
	}
	return "", err
}

type kafkaSource struct{ *kafka.Source }

func (s kafkaSource) join(m *member) error {
	m.define("skip", "'topic', partition, offset", 3, 3, func(ctx context.Context, call *query.Call) error {
		partition, badPartition := strconv.ParseInt(call.Args[1], 10, 32)
		offset, badOffset := strconv.ParseInt(call.Args[2], 10, 64)
		if badPartition != nil || badOffset != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the partition and the offset must be whole numbers")
		}
		if err := s.Skip(call.Args[0], int32(partition), offset); err != nil {
			return err
		}
		return m.follower.Await(ctx)
	})
	recopy := m.procedures["recopy"]
	m.define("recopy", "'schema.table'", 1, 1, func(ctx context.Context, call *query.Call) error {
		table, err := findTable(m.store.Catalog(), call.Args[0])
		if err != nil {
			return recopy(ctx, call)
		}
		forgotten, err := s.Forget(ctx, table.ID)
		if err == nil && forgotten {
			err = m.follower.Await(ctx)
		} else if err == nil {
			return recopy(ctx, call)
		}
		if successor := m.store.Catalog().Lookup(table.Schema, table.Name); err == nil && successor != nil {
			err = m.follower.AwaitTable(ctx, successor.ID)
		}
		return err
	})
	return s.Adopt(m.store.Catalog)
}
