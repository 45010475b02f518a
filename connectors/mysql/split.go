package mysql

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"pilaster/capture"
	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

const (
	minPartRows    = 50_000
	partsPerWorker = 4
)

// Split implements capture.Snapshot. Parts are ranges of the key's first column, in the source's own order.
func (sn *snapshot) Split(ctx context.Context, table *catalog.Table, workers int) (parts []capture.Part, err error) {
	d := schema.Of(table)
	plan, planned := sn.plans[table.ID]
	switch {
	case !planned:
		return nil, capture.ErrMoved
	case errors.Is(plan.trouble, errRepeated), errors.Is(plan.trouble, errCascaded):
		return nil, again("%v. Give it a primary key if it has none, or let it be locked for a moment with snapshot-lock=true in the source's URL", plan.trouble)
	case plan.trouble != nil:
		return nil, again("%v", plan.trouble)
	}
	var rows int64
	var bounds []string
	err = sn.use(ctx, plan.team, table, func(ctx context.Context, conn *wire.Conn) error {
		name := sn.names.Split(d.Name)
		estimate, err := conn.Rows(ctx, fmt.Sprintf("SELECT table_rows FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
			wire.Literal(name.Database), wire.Literal(name.Table)))
		if len(estimate) > 0 {
			rows, _ = strconv.ParseInt(estimate[0][0], 10, 64) // NULL is none
		}
		if n := min(rows/minPartRows, int64(partsPerWorker*workers)); err == nil && n > 1 && len(table.Key) > 0 {
			bounds, err = sn.bounds(ctx, conn, d.Name, d.Columns[table.Key[0]], rows, n)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range len(bounds) + 1 {
		where := "TRUE"
		if i > 0 {
			where += " AND " + wire.Quote(d.Identity.Columns[0]) + " >= " + bounds[i-1]
		}
		if i < len(bounds) {
			where += " AND " + wire.Quote(d.Identity.Columns[0]) + " < " + bounds[i]
		}
		parts = append(parts, capture.Part{Rows: rows / int64(len(bounds)+1), Read: func(ctx context.Context, write func(*vector.Batch) error) error {
			return sn.read(ctx, plan.team, table, where, plan.patch.without(write))
		}})
	}
	if plan.patch != nil {
		parts = append(parts, capture.Part{Read: func(ctx context.Context, write func(*vector.Batch) error) error {
			return sn.readPatch(ctx, table, plan.patch, write)
		}})
	}
	return parts, nil
}

// readPatch writes the rows that a table's other parts leave out.
func (sn *snapshot) readPatch(ctx context.Context, table *catalog.Table, p *patch, write func(*vector.Batch) error) error {
	counts := map[*patched]int{}
	if len(table.Key) == 0 {
		d := schema.Of(table)
		integers := slices.DeleteFunc(slices.Clone(p.identity), func(i int) bool { return d.Columns[i].Type.Family() != column.Integer })
		count := p.sift(func(*vector.Batch) error { return nil }, func(row *patched) { counts[row]++ })
		if err := sn.read(ctx, sn.earlier, table, allAmong(d, integers, p.images, p.imageRows()), count); err != nil {
			return err
		}
	}
	return p.write(counts, write)
}

// bounds returns ascending literals that divide a table into about n parts.
func (sn *snapshot) bounds(ctx context.Context, conn *wire.Conn, table string, key schema.Column, rows, n int64) (bounds []string, err error) {
	from, name := sn.names.Quoted(table), wire.Quote(key.Name)
	switch family := key.Type.Family(); family {
	case column.Integer:
		row, err := conn.Row(ctx, fmt.Sprintf("SELECT min(%s), max(%[1]s) FROM %s", name, from))
		if err != nil || row[0] == "" {
			return nil, err
		}
		low, _ := new(big.Int).SetString(row[0], 10)
		high, _ := new(big.Int).SetString(row[1], 10)
		for i := int64(1); i < n && low != nil && high != nil; i++ {
			bound := new(big.Int).Sub(high, low)
			bounds = append(bounds, bound.Mul(bound, big.NewInt(i)).Div(bound, big.NewInt(n)).Add(bound, low).String())
		}
	case column.Text, column.Binary, column.Date, column.Datetime, column.Timestamp, column.Decimal, column.UUID:
		for after := "TRUE"; int64(len(bounds)) < n-1; after = name + " > " + bounds[len(bounds)-1] {
			found, err := conn.Rows(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY 1 LIMIT 1 OFFSET %d", name, from, after, rows/n))
			if err != nil || len(found) == 0 {
				return bounds, err
			}
			bounds = append(bounds, literal(key.Type, found[0][0]))
		}
	}
	return slices.Compact(bounds), nil
}

// literal returns a value that the server has printed as SQL. Text takes the column's collation where the two are compared.
func literal(t column.Type, value string) string {
	switch t.Family() {
	case column.Text:
		return collated(fmt.Sprintf("X'%x'", value), t.Charset, t.Collation)
	case column.Binary:
		return fmt.Sprintf("X'%x'", value)
	case column.Decimal:
		return fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", wire.Literal(value), t.Size, t.Scale)
	}
	return wire.Literal(value)
}

// collated returns SQL for an expression's text in a collation.
func collated(text, charset, collation string) string {
	return fmt.Sprintf("CONVERT(%s USING %s) COLLATE %s", text, wire.Quote(charset), wire.Quote(collation))
}
