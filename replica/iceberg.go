package replica

import (
	"context"
	"net/http"

	"pilaster/connectors/iceberg"
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query"
	"pilaster/query/bind"
	"pilaster/query/pgcatalog"
	"pilaster/replica/report"
)

// openPublishers gives each source one, if there is a location.
func (r *Replica) openPublishers(settings iceberg.Settings) (err error) {
	if settings.Bucket == nil {
		return nil
	}
	var databases []string
	for _, m := range r.members {
		databases = append(databases, m.Database)
	}
	folders := iceberg.Folders(databases)
	for _, m := range r.members {
		options := iceberg.Options{
			Settings: settings, Store: m.store, Folder: folders[m.Database], Replica: m.Name, Address: m.Address,
			Ready: m.follower.Ready, Work: m.work, Log: m.log,
		}
		if m.kind == postgresKind {
			options.RowSecurity = pgcatalog.RowSecurityFlags
		}
		if m.publisher, err = iceberg.New(options); err != nil {
			return m.named(err)
		}
	}
	return nil
}

// IcebergCatalog returns the REST catalog of what is published, or nil if nothing is to be.
func (r *Replica) IcebergCatalog() http.Handler {
	publishers := map[string]*iceberg.Publisher{}
	for _, m := range r.members {
		if m.publisher == nil {
			return nil
		}
		publishers[m.Database] = m.publisher
	}
	return iceberg.Catalog(publishers)
}

// publish is CALL pilaster.publish().
func (m *member) publish(ctx context.Context, call *query.Call) error {
	if m.publisher == nil {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "there is nowhere to publish to").WithHint("Start pilaster run with --iceberg LOCATION.")
	}
	if err := m.follower.Await(ctx); err != nil {
		return err
	}
	tag, err := m.publisher.Publish(ctx)
	if err != nil {
		if ctx.Err() == nil {
			err = sqlerr.New(sqlerr.IOError, "could not publish: %v", err)
		}
		return err
	}
	say(call, "published %s", tag)
	return nil
}

func (m *member) icebergReport() *report.Iceberg {
	if m.publisher == nil {
		return nil
	}
	s := m.publisher.Status()
	r := &report.Iceberg{
		Location: s.Location, Tag: s.Tag, BehindSeconds: s.Behind.Seconds(), Error: message(s.Err), Cuts: s.Cuts, Failures: s.Failures,
		WrittenBytes: s.BytesWritten, Tables: map[string]int{iceberg.Published: 0, iceberg.Waiting: 0, iceberg.Failed: 0, iceberg.Withheld: 0},
	}
	for _, t := range s.Tables {
		r.Tables[t.State]++
	}
	return r
}

func (m *member) icebergView() *bind.SystemView {
	type row struct {
		iceberg.TableStatus
		*iceberg.Status
	}
	rows := func(*catalog.Catalog) (rows []row) {
		if m.publisher == nil {
			return nil
		}
		status := m.publisher.Status()
		for _, table := range status.Tables {
			rows = append(rows, row{table, &status})
		}
		if rows == nil && status.Err != nil {
			rows = []row{{iceberg.TableStatus{State: iceberg.Failed}, &status}}
		}
		return rows
	}
	return view("iceberg", rows,
		text("schema_name", func(r row) string { return r.Schema }),
		text("table_name", func(r row) string { return r.Name }),
		text("iceberg_namespace", func(r row) string { return r.Namespace }),
		text("iceberg_name", func(r row) string { return r.Table }),
		text("state", func(r row) string { return r.State }),
		text("tag", func(r row) string { return r.TableStatus.Tag }),
		field[row]{"safe_timestamp", types.Timestamptz, func(r row) types.Value {
			return types.Value{Null: r.State != iceberg.Published, Word: types.TimestampOf(r.SafeTime)}
		}},
		count("rows", func(r row) int64 { return r.Records - r.Deletes }),
		count("deleted_rows", func(r row) int64 { return r.Deletes }),
		count("data_files", func(r row) int64 { return r.DataFiles }),
		count("delete_files", func(r row) int64 { return r.DeleteFiles }),
		count("stored_bytes", func(r row) int64 { return r.Bytes }),
		text("metadata_location", func(r row) string { return r.Metadata }),
		text("reason", func(r row) string { return r.Reason }),
		text("error", func(r row) string { return message(r.Err) }),
	)
}
