package copyout

import (
	"bufio"
	"errors"
	"slices"

	"pilaster/internal/memory"
	"pilaster/internal/parquetfile"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// messageBytes is the most of a Parquet file that one message carries.
const messageBytes = 64 << 10

// ParquetWriter writes one result as a Parquet file, a row group at a time.
type ParquetWriter struct {
	names    []string
	file     *parquetfile.Writer
	messages *bufio.Writer
	rows     vector.Scratch

	printsNames bool
}

// sender is an io.Writer whose bytes go out as messages.
type sender func([]byte) error

func (send sender) Write(p []byte) (int, error) {
	for message := range slices.Chunk(p, messageBytes) {
		if err := send(message); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// StartParquet begins a result whose columns have the given types. send must not keep its argument.
// Values that are written as text do not depend on the session's format, but for the names of objects.
func (f *Format) StartParquet(columns []types.Type, names types.ObjectNames, account *memory.Account, send func([]byte) error) (_ *ParquetWriter, err error) {
	written := make([]parquetfile.Column, len(columns))
	for i, name := range parquetfile.DistinctNames(f.names) {
		written[i] = parquetfile.Column{Name: name, Source: columns[i], Type: parquetfile.TypeOf(columns[i])}
		if t := &written[i].Type; t.Kind == parquetfile.UUID { // which Spark opens only through Iceberg
			t.Kind = parquetfile.String
		}
	}
	format := *types.DefaultFormat
	format.Names = names
	w := &ParquetWriter{names: f.names, messages: bufio.NewWriterSize(sender(send), messageBytes)}
	w.printsNames = slices.ContainsFunc(columns, func(t types.Type) bool { return t.Contains(types.Type.IsObjectName) })
	w.file, err = parquetfile.NewWriter(w.messages, written, &format, account)
	return w, err
}

// Spread lets idle processors help.
func (w *ParquetWriter) Spread(turns parquetfile.Turns, workers int) {
	if !w.printsNames { // which the session looks up
		w.file.Spread(turns, workers)
	}
}

// Rows writes rows from..to of a batch.
func (w *ParquetWriter) Rows(batch *vector.Batch, from, to int) error {
	err := w.file.Write(w.rows.View(batch.Columns[:len(w.names)], from, to).Columns)
	if misfit, ok := errors.AsType[*parquetfile.MisfitError](err); ok {
		return sqlerr.New(sqlerr.FeatureNotSupported, `column "%s" has %s, which its Parquet type cannot hold`, w.names[misfit.Column], misfit.Reason).
			WithHint("Cast the column to text.")
	}
	return err
}

// Finish ends the result.
func (w *ParquetWriter) Finish() error {
	if _, err := w.file.Close(); err != nil {
		return err
	}
	return w.messages.Flush()
}
