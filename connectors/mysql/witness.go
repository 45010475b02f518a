package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pilaster/capture"
	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/function/collation"
)

// Commits become visible in the log's order, so a snapshot stands at one of a trail's cuts. The log says what
// some rows are like at each, and a look at those rows rules out the cuts at which they would be otherwise.

// claim is what the log says of a key at some cuts, both ends included: that it has an image, or that no row has it.
type claim struct {
	cuts   stretch
	image  int
	exists bool
}

// claims takes the row that each transaction changes first, and the one that it changes last.
func claims(steps []step, doubt stretch) (all []claim) {
	for since := doubt.from; len(steps) > 0; {
		n, until := 1, doubt.to
		for n < len(steps) && steps[n].transaction == steps[0].transaction {
			n++
		}
		if n < len(steps) {
			until = steps[n].transaction
		}
		first, last := steps[0], steps[n-1]
		if before := (stretch{since, first.transaction}); first.old >= 0 {
			all = append(all, claim{before, first.old, true})
		} else if first.new >= 0 {
			all = append(all, claim{before, first.new, false})
		}
		since = first.transaction + 1
		// The cascade of a deletion can change any row, but gives none another key.
		followed := n > 1 && last.isCascade() && last.op == capture.Delete
		if followed {
			last = steps[n-2]
		}
		if after := (stretch{since, until}); last.new >= 0 && !followed {
			all = append(all, claim{after, last.new, true})
		} else if last.old >= 0 && last.new < 0 {
			all = append(all, claim{after, last.old, false})
		}
		steps = steps[n:]
	}
	return all
}

// locate narrows down where the anchor's snapshot stands.
func (sn *snapshot) locate(ctx context.Context, t *trail, doubt stretch) (stretch, error) {
	possible := slices.Repeat([]bool{true}, doubt.to+1)
	clear(possible[:doubt.from])
	for id, k := range t.tables {
		if table := sn.schema.Catalog().Table(id); len(table.Key) > 0 && t.lost[id] == "" {
			err := sn.examine(ctx, table, k.images.New, claims(k.within(doubt), doubt), possible)
			if _, refused := errors.AsType[*capture.Refusal](err); err != nil && !refused && !errors.Is(err, capture.ErrMoved) {
				return doubt, err
			}
		}
	}
	if first := slices.Index(possible, true); first >= 0 {
		for doubt.from = first; !possible[doubt.to]; {
			doubt.to--
		}
	}
	return doubt, nil
}

// examine rules out the cuts of the claims that are false in the anchor's snapshot.
func (sn *snapshot) examine(ctx context.Context, table *catalog.Table, images []*vector.Vector, all []claim, possible []bool) error {
	d := schema.Of(table)
	var rows, stored []int
	for _, c := range all {
		rows = append(rows, c.image)
	}
	if len(rows) == 0 || among(d, table.Key[0], images, rows) == "" { // it would take a scan
		return nil
	}
	for i, c := range d.Columns {
		if !c.Virtual { // which may come out otherwise in another session
			stored = append(stored, i)
		}
	}
	seen := map[string]string{}
	err := sn.read(ctx, sn.anchor, table, allAmong(d, table.Key, images, rows), func(found *vector.Batch) error {
		for row := range found.Rows {
			seen[string(appendRow(nil, found.Columns, table.Key, row))] = string(appendRow(nil, found.Columns, stored, row))
		}
		return nil
	})
	for i := 0; err == nil && i < len(all); i++ {
		c := all[i]
		row, exists := seen[string(appendRow(nil, images, table.Key, c.image))]
		if exists != c.exists || exists && row != string(appendRow(nil, images, stored, c.image)) {
			clear(possible[c.cuts.from : c.cuts.to+1])
		}
	}
	return err
}

// allAmong returns a condition on some columns that the images meet, and few other rows.
func allAmong(d *schema.Definition, ordinals []int, images []*vector.Vector, rows []int) string {
	where := "TRUE"
	for _, ordinal := range ordinals {
		if condition := among(d, ordinal, images, rows); condition != "" {
			where += " AND " + condition
		}
	}
	return where
}

// among returns a condition that a column has one of its values in the images, or nothing unless all have exact literals.
func among(d *schema.Definition, ordinal int, images []*vector.Vector, rows []int) string {
	const mostRows = 4096
	c, v := d.Columns[ordinal], images[ordinal]
	encode, err := vector.NewEncoder(c.Type.Postgres(), false, types.DefaultFormat)
	if err != nil || len(rows) > mostRows || slices.ContainsFunc(rows, v.IsNull) {
		return ""
	}
	_, unicode := column.Unicode(c.Type.Charset)
	literals := make([]string, len(rows))
	for i, row := range rows {
		switch family := c.Type.Family(); {
		case family == column.Integer, family == column.Decimal:
			literals[i] = string(encode(nil, v, row))
		case family == column.Binary:
			literals[i] = literal(c.Type, string(v.Value(row).Bytes))
		case family == column.Text && (unicode || collation.IsASCII(v.Value(row).Bytes)): // others may not convert back
			literals[i] = collated(fmt.Sprintf("_utf8mb4 X'%x'", v.Value(row).Bytes), c.Type.Charset, c.Type.Collation)
		default:
			return ""
		}
	}
	slices.Sort(literals)
	return wire.Quote(c.Name) + " IN (" + strings.Join(slices.Compact(literals), ", ") + ")"
}
