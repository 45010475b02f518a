package parquetfile

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"pilaster/internal/memory"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

const (
	// A row group is held in memory, mostly compressed, until it has so many rows or bytes, or memory runs short.
	groupRows  = 1 << 20
	groupBytes = 32 << 20
	// A column's pages take this much before they are compressed, and all columns' at most openPagesBytes.
	pageBytes      = 128 << 10
	openPagesBytes = 4 << 20
	// A column chunk goes on without its dictionary once that outgrows this.
	dictionaryBytes = 64 << 10
	// A smaller batch is not worth waking a helper for.
	spreadRows = 512
)

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// Writer writes one file. After an error the file is of no use.
type Writer struct {
	out        *output
	file       *parquet.Writer //nolint:staticcheck // its generic successor adds only the writing of Go structs
	converters []*converter
	scratch    []scratch // for the caller, and each helper
	turns      Turns
	account    *memory.Account
	held       int64
	rows       int // in the open row group
}

// output counts what it passes on. Without a Writer it drops what it gets.
type output struct {
	io.Writer
	size int64
	err  error // as it came, since the library does not always wrap one
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.Writer == nil {
		return len(p), nil
	}
	n, o.err = o.Writer.Write(p)
	o.size += int64(n)
	return n, o.err
}

func (o *output) cause(err error) error {
	if err != nil && o.err != nil {
		return o.err
	}
	return err
}

// NewWriter starts a file with at least one column. The names must differ. Text is printed in the given format.
// The account, which the caller closes, is charged for the open row group.
func NewWriter(out io.Writer, columns []Column, format *types.Format, account *memory.Account) (*Writer, error) {
	w := &Writer{out: &output{Writer: out}, account: account, scratch: make([]scratch, 1)}
	for i, c := range columns {
		converter, err := newConverter(c, i, format)
		if err != nil {
			return nil, err
		}
		w.converters = append(w.converters, converter)
	}
	// Pages of version 1, plain or with a dictionary, are what every reader has a fast path for.
	w.file = parquet.NewWriter(w.out, schemaOf(columns), parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(pageBytes, openPagesBytes/len(columns))), parquet.DictionaryMaxBytes(dictionaryBytes), parquet.WriteBufferSize(0))
	return w, nil
}

// Turns hands out the processors that are idle.
type Turns interface {
	TryEnter() bool
	Leave()
}

// Spread lets up to so many goroutines, with the caller's, encode the columns of a batch.
func (w *Writer) Spread(turns Turns, workers int) {
	w.turns, w.scratch = turns, make([]scratch, max(min(workers, len(w.converters)), 1))
}

func (w *Writer) encode(columns []*vector.Vector) error {
	writers := w.file.ColumnWriters()
	var taken atomic.Int64
	errs := make([]error, len(writers))
	work := func(s *scratch) {
		// From the last, since long text tends to come there.
		for i := len(writers) - int(taken.Add(1)); i >= 0; i = len(writers) - int(taken.Add(1)) {
			errs[i] = w.converters[i].write(writers[i], columns[i], s)
		}
	}
	var helpers sync.WaitGroup
	for i := 1; i < len(w.scratch) && columns[0].Len() >= spreadRows && w.turns.TryEnter(); i++ {
		helpers.Go(func() {
			defer w.turns.Leave()
			work(&w.scratch[i])
		})
	}
	work(&w.scratch[0])
	helpers.Wait()
	return cmp.Or(errs...)
}

func (c *converter) write(to *parquet.ColumnWriter, v *vector.Vector, s *scratch) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // nothing else would catch a helper's
			err = fmt.Errorf("internal error in column %s: %v", c.Name, cause)
		}
	}()
	values, err := c.convert(v, s)
	if err == nil {
		_, err = to.WriteRowValues(values)
	}
	return err
}

// Write adds rows, of which there should be no more than vector.BatchRows.
func (w *Writer) Write(columns []*vector.Vector) error {
	if err := w.encode(columns); err != nil {
		return err
	}
	w.rows += columns[0].Len()
	open := w.Size() - w.out.size
	room := w.account.GrowOptional(open-w.held, open)
	if w.held = open; room && w.rows < groupRows && open < groupBytes {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error {
	w.account.GrowOptional(-w.held, 0)
	w.held, w.rows = 0, 0
	return w.out.cause(w.file.Flush())
}

// Size estimates the bytes of the file so far.
func (w *Writer) Size() int64 { return w.file.Size() }
