package query

import (
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/bind"
)

// ErrEnough is a client's answer to rows that it does not want. It ends the statement, and counts as no failure.
var ErrEnough error = sqlerr.New(sqlerr.QueryCanceled, "the client has enough rows")

// Client receives what a session puts out. Another error from it means that the client is gone.
type Client interface {
	// Describe announces the rows to come. formats is as Formats describes.
	Describe(columns []Column, formats Formats)
	// Rows sends rows from..to of a batch.
	Rows(batch *vector.Batch, from, to int, encoders []vector.Encoder) error
	// CopyBegin starts the output of COPY, which CopyData continues and CopyEnd ends.
	CopyBegin(binary bool, columns int)
	CopyData(data []byte) error
	CopyEnd()

	// Complete, Suspended and Empty each end a statement: with its command tag, at a row
	// limit, or because there was none.
	Complete(tag string) error
	Suspended()
	Empty()

	Notice(severity Severity, notice *sqlerr.Error)
	// Terminate closes the connection with an error. It may be called from any goroutine.
	Terminate(cause error)
}

// Severity is the level of a message to a client.
type Severity string

// The severities.
const (
	Notice  Severity = "NOTICE"
	Warning Severity = "WARNING"
	Error   Severity = "ERROR"
	Fatal   Severity = "FATAL"
)

// Column describes a column of a result.
type Column struct {
	Name   string
	Type   types.Type
	Origin bind.Origin
}

// Formats says which of some values are in binary form, as the protocol does: by no code
// if all are text, by one code for all, or by one for each.
type Formats []int16

// Binary reports whether value i is in binary form.
func (f Formats) Binary(i int) bool { return len(f) > 0 && f[min(i, len(f)-1)] == 1 }

func (f Formats) check() error {
	for _, code := range f {
		if code != 0 && code != 1 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}
