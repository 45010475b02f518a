package capture

import (
	"context"
	"fmt"
	"strings"

	"pilaster/internal/catalog"
)

// review brings the catalog in line with the source's: it stops the tables that changed,
// drops those that are gone, and lists the new ones. stops names more tables to stop, with
// the reason to give if the schema shows no better one.
//
// The source's catalog may be ahead of the stream. That is safe, because every edit made
// here only takes away: a table, or a promise about its rows.
func (f *Follower) review(ctx context.Context, delivered []TransactionID, stops map[catalog.TableID]string) error {
	f.reviewing.Lock()
	defer f.reviewing.Unlock()
	if f.sink.Applied() == nil {
		return nil // nothing is readable before the first copy ends
	}
	schema, err := f.source.Inspect(ctx, delivered)
	if err != nil {
		return err
	}
	if schema == f.reviewed.schema && f.sink.Catalog() == f.reviewed.catalog && len(stops) == 0 {
		return nil
	}
	return f.write(func() error {
		err := f.edit(ctx, reconcile(f.sink.Catalog(), schema, stops))
		f.reviewed.schema, f.reviewed.catalog = schema, f.sink.Catalog()
		return err
	})
}

// edit changes the catalog and nothing else. The caller is the sink's writer.
func (f *Follower) edit(ctx context.Context, edit catalog.Edit) error {
	if edit.Database == nil && edit.Metadata == nil && len(edit.Put) == 0 && len(edit.Drop) == 0 {
		return nil
	}
	f.logEdit(edit)
	// A caller's deadline is meant for the source, and must not fail the sink.
	return f.sink.Apply(context.WithoutCancel(ctx), &Batch{Edit: &edit, Resume: f.sink.Applied()})
}

func (f *Follower) logEdit(edit catalog.Edit) {
	known := f.sink.Catalog()
	for _, id := range edit.Drop {
		delete(f.told, id)
		if table := known.Table(id); table != nil && !table.Unlisted {
			f.log.Info("table was dropped on the source", "table", table.QualifiedName())
		}
	}
	for _, table := range edit.Put {
		if table.Reason != "" && !table.Unlisted && f.told[table.ID] != table.Reason {
			f.log.Warn("table is not replicated", "table", table.QualifiedName(), "reason", table.Reason, "remedy", table.Remedy)
		}
		f.told[table.ID] = table.Reason
	}
}

func reconcile(known *catalog.Catalog, schema Schema, stops map[catalog.TableID]string) (edit catalog.Edit) {
	current := schema.Catalog()
	if !known.Database.Collations.Equal(current.Database.Collations) {
		edit.Database = &current.Database
	}
	for _, table := range known.Tables() {
		if current.Table(table.ID) == nil {
			edit.Drop = append(edit.Drop, table.ID)
		}
	}
	for _, table := range current.Tables() {
		before := known.Table(table.ID)
		if after := revise(before, table, schema, stops[table.ID]); after != before {
			edit.Put = append(edit.Put, after)
		}
	}
	return edit
}

// revise returns what the catalog should say of a table, which is known if that still holds.
func revise(known, current *catalog.Table, schema Schema, stop string) *catalog.Table {
	var revised *catalog.Table
	switch {
	case known != nil && known.State == catalog.Copying:
		return known
	case known != nil && known.State == catalog.Streaming:
		followed, reason := schema.Follow(known)
		if followed != nil && stop == "" {
			return followed
		}
		if followed != nil {
			reason = stop
		}
		if current.State != catalog.Excluded {
			return idle(current, catalog.Stopped, reason, "")
		}
		return idle(current, catalog.Stopped, current.Reason, current.Remedy)
	case current.State == catalog.Excluded && known != nil && known.State == catalog.Stopped:
		revised = idle(current, catalog.Stopped, current.Reason, current.Remedy)
	case current.State == catalog.Excluded:
		revised = excluded(current)
	case known == nil:
		revised = idle(current, catalog.Excluded, "it was created after the tables were copied", "")
	case known.Remedy == recopyRemedy(known, ""):
		revised = idle(current, known.State, known.Reason, "")
	case known.State == catalog.Stopped:
		revised = idle(current, known.State, known.Reason, "")
		revised.Remedy = known.Remedy
	default:
		revised = idle(current, catalog.Excluded, "it can be replicated now, but has not been copied", "")
	}
	if known != nil && known.QualifiedName() == revised.QualifiedName() && known.State == revised.State &&
		known.Reason == revised.Reason && known.Remedy == revised.Remedy {
		return known
	}
	return revised
}

// excluded completes the remedy of a table that the source has excluded.
func excluded(table *catalog.Table) *catalog.Table {
	if table.Unlisted || table.Remedy == "" {
		return table
	}
	return idle(table, catalog.Excluded, table.Reason, table.Remedy)
}

// Stopped returns the table as a sink lists it when it can no longer keep its rows.
func Stopped(table *catalog.Table, reason string) *catalog.Table {
	return idle(table, catalog.Stopped, reason, "")
}

// idle returns the table in a state that a re-copy ends, after the given steps on the source.
func idle(table *catalog.Table, state catalog.State, reason, onSource string) *catalog.Table {
	after := *table
	after.State, after.Reason, after.Remedy = state, reason, recopyRemedy(table, onSource)
	return &after
}

func recopyRemedy(table *catalog.Table, onSource string) string {
	call := fmt.Sprintf("CALL pilaster.recopy('%s');", strings.ReplaceAll(table.QualifiedName(), "'", "''"))
	if onSource == "" {
		return "Restart Pilaster, or run on it: " + call
	}
	return "On the source: " + onSource + " Then restart Pilaster, or run on it: " + call
}
