package decode

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// A batch of copied rows is full at either limit.
const (
	copyBatchRows  = 4 * vector.BatchRows
	copyBatchBytes = 4 << 20
)

var errMalformedRow = errors.New("the source sent a malformed row")

// ReadsBinary reports whether t's binary form can be read. Other types are kept as the source prints them.
func ReadsBinary(t types.Type) bool {
	return t.IsComputed() || t.IsEnum() || t.OID == pgtype.JSONOID || t.OID == pgtype.JSONBOID
}

// Rows gathers the rows of a binary COPY. A column that fails ReadsBinary must come as text.
type Rows struct {
	columns []catalog.Column
	sent    []types.Type
	batch   vector.Batch
	bytes   int
}

// NewRows returns an empty batch of the given columns.
func NewRows(columns []catalog.Column) *Rows {
	r := &Rows{columns: columns, batch: vector.Batch{Columns: capture.NewVectors(columns)}}
	for _, column := range columns {
		if !ReadsBinary(column.Type) {
			column.Type = types.Text
		}
		r.sent = append(r.sent, column.Type)
	}
	return r
}

// Add decodes one row. After an error the batch is useless.
func (r *Rows) Add(row []byte) error {
	c := cursor{data: row}
	if int(c.uint16()) != len(r.sent) {
		return errMalformedRow
	}
	for i, v := range r.batch.Columns {
		length := int32(c.uint32())
		if length == -1 {
			v.AppendNull()
			continue
		}
		value := c.take(int(length))
		if c.short {
			return errMalformedRow
		}
		if err := v.AppendBinary(r.sent[i], value); err != nil {
			return &capture.Refusal{Reason: unreadable(&r.columns[i], err)}
		}
	}
	if !c.done() {
		return errMalformedRow
	}
	r.batch.Rows++
	r.bytes += len(row)
	return nil
}

func unreadable(column *catalog.Column, err error) string {
	return fmt.Sprintf("column %q holds a value that cannot be stored: %v", column.Name, err)
}

// Full reports whether it is time to Flush.
func (r *Rows) Full() bool { return r.batch.Rows >= copyBatchRows || r.bytes >= copyBatchBytes }

// Flush passes the rows to write, if there are any, and empties the batch.
func (r *Rows) Flush(write func(*vector.Batch) error) error {
	if r.batch.Rows == 0 {
		return nil
	}
	err := write(&r.batch)
	for _, v := range r.batch.Columns {
		v.Reset(v.Class)
	}
	r.batch.Rows, r.bytes = 0, 0
	return err
}

// OnlyField returns the value in a row of a binary COPY that has one column, never NULL.
func OnlyField(row []byte) ([]byte, error) {
	c := cursor{data: row}
	fields := c.uint16()
	value := c.take(int(c.uint32()))
	if fields != 1 || !c.done() {
		return nil, errMalformedRow
	}
	return value, nil
}
