package kafka

import (
	"fmt"
	"slices"

	"pilaster/capture"
	"pilaster/connectors/kafka/format"
	"pilaster/internal/catalog"
)

// Debezium asks Postgres's catalog for defaults when a table's first change after DDL arrives, which may be before others see that
// commit. A new column then goes without its default until the table is described again. So the NULLs that older rows get in a
// column without one are in doubt. An event with a NULL there ends the doubt. If a default comes first, no row may still have one.

// trial is the event with which a column in doubt got a default, or lost its NULLs.
type trial struct {
	place
	Column catalog.ColumnID
}

// doubtAdded puts in doubt the columns after last that came without a default.
func (s *shape) doubtAdded(last catalog.ColumnID) {
	for _, column := range s.columns {
		if column.ID > last && column.Missing.Null {
			s.Doubted = append(s.Doubted, column.ID)
		}
	}
}

// weighDoubts ends those that the decoded event bears on.
func (t *topic) weighDoubts(p *partition) error {
	for _, ordinal := range t.inDoubt {
		column, cell, isSnapshot := t.table.Columns[ordinal], &t.rows.Cells[ordinal], p.event.Phase != format.Outside
		isFilled := p.event.After.Schema.Fills(column.Name)
		if !isSnapshot && !isFilled && (!cell.Null || cell.Kept) {
			continue
		}
		return t.amend(func(next *shape, _ []int64) (bool, error) {
			next.Doubted = slices.DeleteFunc(next.Doubted, func(id catalog.ColumnID) bool { return id == column.ID })
			if isFilled && !isSnapshot {
				next.Trials = append(next.Trials, trial{place{p.Index, p.head().Offset}, column.ID})
			}
			return true, nil
		})
	}
	return nil
}

// try states the premises of the trials at a partition's head, whose change is the last in changes.
func (t *topic) try(changes *capture.Changes, p *partition) {
	for _, trial := range t.shape.Trials {
		if trial.place != (place{p.Index, p.head().Offset}) || t.shape.Unsound != "" || isBefore(p, t.shape.Vouched) {
			continue
		}
		if ordinal := slices.IndexFunc(t.table.Columns, func(c catalog.Column) bool { return c.ID == trial.Column }); ordinal >= 0 {
			reason := p.describe(trial.Offset, fmt.Errorf("column %q got a default after it was added, and Debezium does not say whether older rows have it", t.table.Columns[ordinal].Name))
			changes.Premises = append(changes.Premises, capture.Premise{
				Cell: capture.Cell{Row: int32(changes.New[0].Len() - 1), Column: int32(ordinal)}, NoNulls: true,
				Explain: func(int32, int64) string { return reason },
			})
		}
	}
}
