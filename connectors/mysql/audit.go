package mysql

import (
	"context"
	"time"

	"pilaster/capture"
	"pilaster/connectors/mysql/schema"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// auditWorkers has a table split finely, since an audit rests only between parts.
const auditWorkers = 64

// audit is a snapshot that verify reads. It implements capture.RowAudit.
type audit struct {
	snapshot *snapshot
	tables   *catalog.Catalog
}

// Audit implements capture.Auditor.
func (s *Source) Audit(ctx context.Context, approach capture.Approach) (capture.Audit, error) {
	known := s.replica.Catalog()
	var ids []catalog.TableID
	asText := schema.Columns{}
	for table := range known.All() {
		ids, asText[table.ID] = append(ids, table.ID), schema.Of(table).Lacking
	}
	sn, err := s.snapshot(ctx, ids, 1, asText, approach)
	if err != nil {
		return nil, err
	}
	// The replica's own description has the IDs that DDL has given its columns.
	var same catalog.Edit
	for table := range known.All() {
		if table.State == catalog.Streaming && sn.schema.Catalog().Table(table.ID) != nil && sn.schema.Agrees(table) {
			listed := *sn.schema.Catalog().Table(table.ID)
			listed.Columns, same.Put = table.Columns, append(same.Put, &listed)
		}
	}
	return &audit{sn, sn.schema.Catalog().Apply(same)}, nil
}

func (a *audit) Catalog() *catalog.Catalog { return a.tables }
func (a *audit) Close()                    { a.snapshot.Close(false) }

func (a *audit) Rows(ctx context.Context, table *catalog.Table, rest float64, write func(*vector.Batch) error) error {
	parts, err := a.snapshot.Split(ctx, table, auditWorkers)
	for i := 0; err == nil && i < len(parts); i++ {
		began := time.Now()
		err = parts[i].Read(ctx, write)
		select {
		case <-time.After(time.Duration(rest * float64(time.Since(began)))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}
