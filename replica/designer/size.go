package designer

import (
	"context"
	"slices"

	"pilaster/columnstore"
	"pilaster/internal/blob"
	"pilaster/query/exec"
	"pilaster/query/optimize/tree"
	"pilaster/query/projection/derive"
)

const sampleRows = 200_000

// measure estimates a projection's rows and bytes by building it from a sample of its anchor.
func measure(ctx context.Context, env exec.Env, l *derive.Layout) (rows float64, bytes int64, err error) {
	all := rowsOf(l.Anchor(), env.Snapshot)
	every := max(int(all/sampleRows), 1)
	sample, err := l.Sample(ctx, env, every)
	if err != nil || sample.Len() == 0 {
		return 0, 0, err
	}
	if rows = all; l.Grouped {
		rows = groupsIn(sample[len(l.Values)].Words, every)
	}
	size, err := encodedSize(l, sample)
	return rows, int64(float64(size) * rows / float64(sample.Len())), err
}

// groupsIn takes the sizes of a sample's groups. Those met once and twice tell how many it missed, by Chao's estimator.
func groupsIn(sizes []int64, every int) float64 {
	var once, twice float64
	for _, size := range sizes {
		switch size {
		case 1:
			once++
		case 2:
			twice++
		}
	}
	return float64(len(sizes)) + min(once*(once-1)/(2*(twice+1)), once*float64(every-1))
}

func encodedSize(l *derive.Layout, rows derive.Rows) (int64, error) {
	table := l.Table()
	var columns []columnstore.Column
	for _, column := range table.Columns {
		columns = append(columns, columnstore.Column{ID: columnstore.ColumnID(column.ID), Class: column.Type.Class()})
	}
	w, err := columnstore.NewWriter(nowhere{}, "", columns)
	if err == nil {
		w.StorePaths(columnstore.DocumentsOf(table))
		err = w.AppendRows(rows, columnstore.KeysOf(rows, table.Key).Order())
	}
	if err == nil {
		err = w.Commit()
	}
	return w.Size(), err
}

// nowhere is a store that keeps nothing.
type nowhere struct{ blob.Store }

func (n nowhere) Create(string) (blob.Writer, error) { return n, nil }
func (nowhere) Write(data []byte) (int, error)       { return len(data), nil }
func (nowhere) Commit() error                        { return nil }
func (nowhere) Abort()                               {}

// Upkeep is how many of a projection's source rows a change to one row of a table makes it compute again.
type Upkeep struct {
	Table string
	Rows  float64
}

func upkeep(l *derive.Layout, env exec.Env) (list []Upkeep) {
	anchor := rowsOf(l.Anchor(), env.Snapshot)
	for _, link := range l.Links {
		name := link.Relation.Table.Name
		if !slices.Contains(tree.Map(list, func(u Upkeep) string { return u.Table }), name) {
			list = append(list, Upkeep{name, anchor / max(rowsOf(link.Relation, env.Snapshot), 1)})
		}
	}
	return list
}
