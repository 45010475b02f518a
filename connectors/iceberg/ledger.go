package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pilaster/connectors/iceberg/table"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// cutName is that of the ledger: the table that each cut commits to first and last. The first commit gives the cut its
// number, and fails if another process has published meanwhile. The last tells readers that every table has the tag.
var cutName = name{"pilaster", "cut"}

var ledgerTable = &catalog.Table{Columns: []catalog.Column{
	{ID: 1, Name: "tag", Type: types.Text},
	{ID: 2, Name: "safe_timestamp", Type: types.Timestamptz},
	{ID: 3, Name: "namespace", Type: types.Text},
	{ID: 4, Name: "name", Type: types.Text},
	{ID: 5, Name: "source_schema", Type: types.Text},
	{ID: 6, Name: "source_table", Type: types.Text},
	{ID: 7, Name: "included", Type: types.Bool},
	{ID: 8, Name: "reason", Type: types.Text},
}}

var errDeposed = errors.New("another Pilaster has begun to publish there: give each its own location, or restart this one to take it back")

// openLedger reads the ledger and finds the other tables, unless that is done, and checks that the folder is this process's to write.
func (p *Publisher) openLedger(ctx context.Context) error {
	if p.ledger != nil {
		return nil
	}
	p.outlets.Clear()
	ledger, err := p.load(ctx, cutName)
	if err != nil {
		return fmt.Errorf("%s: %w", p.folder(cutName), err)
	}
	switch r := ledger.record; {
	case r.Mark.Run == "" || r.Mark.Run == p.lineage.run():
	case p.claimed:
		return errDeposed
	case r.Replica != p.options.Replica && r.Address != p.options.Address:
		return fmt.Errorf("%s/%s has the tables of another source, at %s: choose another location, or delete that folder", p.options.Bucket, p.options.Folder, r.Address)
	}
	folders, err := table.Folders(ctx, p.options.Bucket, p.options.Folder)
	if err != nil {
		return err
	}
	p.present = map[name]bool{}
	var names []name
	for _, folder := range folders {
		if parts := strings.Split(folder, "/"); len(parts) == 3 && (name{parts[1], parts[2]}) != cutName {
			names = append(names, name{parts[1], parts[2]})
			p.present[name{parts[1], parts[2]}] = true
		}
	}
	if !ledger.table.Exists() { // numbers go on even if it was deleted
		for _, n := range names {
			if o, err := p.open(ctx, n); err == nil {
				ledger.record.Cut = max(ledger.record.Cut, o.record.Cut)
			} else if !errors.Is(err, table.ErrForeign) {
				return err
			}
		}
	}
	p.ledger = ledger
	return nil
}

// oldestKept returns the cut that was the newest complete one at the start of the time to keep, or 0.
func (p *Publisher) oldestKept() (oldest int64) {
	start := time.Now().Add(-p.options.Keep).UnixMilli()
	for _, s := range p.ledger.table.Metadata().Snapshots {
		if s.Millis <= start {
			oldest = cutOf(s)
		}
	}
	return oldest
}

func ledgerSchema() *schema { return evolve(nil, 0, ledgerTable, false, nil) }

// claim comes after the ledger is read and the store is durable, in that order. So a writer that
// has lost its store to another cannot take the folder back, wherever it was paused.
func (c *cut) claim(ctx context.Context) (err error) {
	if c.mark, err = c.lineage.advance(ctx); err != nil {
		return err
	}
	o, schema := c.ledger, ledgerSchema()
	c.number, c.oldest = o.record.Cut+1, c.oldestKept()
	c.tag = tagOf(c.number, c.safeTime())
	o.record = record{Cut: c.number, Tag: o.record.Tag, Mark: c.mark, Replica: c.options.Replica, Address: c.options.Address}
	o.untidy = true
	err = o.table.NewDraft(1).Commit(ctx, table.Change{Time: c.began, Fields: schema.described(), LastFieldID: schema.lastID, Properties: o.record.properties()})
	if err == nil && !c.claimed {
		err = o.table.CheckExclusion(ctx)
	}
	if err != nil {
		c.ledger = nil
		return err
	}
	c.claimed = true
	for _, t := range c.targets {
		c.present[t.name] = c.present[t.name] || t.state == ""
	}
	return nil
}

func (c *cut) complete(ctx context.Context) (err error) {
	o := c.ledger
	defer func() {
		if err != nil {
			c.ledger = nil
		}
	}()
	draft := o.table.NewDraft(1)
	for file := range o.table.Files() {
		draft.Remove(file)
	}
	if err := c.writeLedger(ctx, draft); err != nil {
		return err
	}
	o.record.Tag = c.tag
	change := c.change(o, o.record)
	change.Time, change.Summary, change.Tag, change.Properties["pilaster.tag"] = time.Now(), c.summary(), c.tag, c.tag
	return draft.Commit(ctx, change)
}

func (c *cut) writeLedger(ctx context.Context, draft *table.Draft) error {
	if len(c.targets) == 0 {
		return nil
	}
	columns := make([]*vector.Vector, len(ledgerTable.Columns))
	for i, column := range ledgerTable.Columns {
		columns[i] = vector.New(column.Type.Class())
	}
	text := func(s string) types.Value { return types.Value{Null: s == "", Bytes: []byte(s)} }
	for _, t := range c.targets {
		for i, value := range []types.Value{
			text(c.tag), {Word: types.TimestampOf(c.safeTime())}, text(t.namespace), text(t.table),
			text(t.source.Schema), text(t.source.Name), types.BoolValue(t.state == ""), text(t.reason),
		} {
			columns[i].AppendValue(value)
		}
	}
	s, err := c.newSpool(ledgerSchema().columns())
	if err != nil {
		return err
	}
	defer s.discard()
	if err := s.Write(columns); err != nil {
		return err
	}
	file, err := s.finish()
	if err != nil {
		return err
	}
	return c.upload(ctx, s, draft, file, "cut")
}
