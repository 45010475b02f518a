package copyout

import (
	"encoding/binary"
	"strings"

	"pilaster/internal/vector"
)

const (
	// binaryHeader is the signature, no flags and an empty extension.
	binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

	// The text format writes each of textEscaped as a backslash and its peer in textEscapes.
	textEscaped = "\\\b\f\n\r\t\v"
	textEscapes = `\bfnrtv`
)

// Writer writes one result.
type Writer struct {
	format   *Format
	encoders []vector.Encoder
	send     func([]byte) error
	line     []byte // what has not been sent
	scratch  []byte
}

// Start begins a result. send is called once for each row, and must not keep its argument.
// The binary header goes with the first row.
func (f *Format) Start(encoders []vector.Encoder, send func([]byte) error) (*Writer, error) {
	w := &Writer{format: f, encoders: encoders, send: send}
	if f.Binary {
		w.line = []byte(binaryHeader)
	}
	if f.header == nil {
		return w, nil
	}
	for i, name := range f.header {
		if i > 0 {
			w.line = append(w.line, f.delimiter)
		}
		start := len(w.line)
		w.line = append(w.line, name...)
		w.protect(start, false)
	}
	w.line = append(w.line, '\n')
	return w, w.flush()
}

// Rows writes rows from..to of a batch.
func (w *Writer) Rows(batch *vector.Batch, from, to int) error {
	for row := from; row < to; row++ {
		if w.format.Binary {
			w.line = AppendTuple(w.line, batch, row, w.encoders)
		} else {
			w.appendLine(batch, row)
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends the result.
func (w *Writer) Finish() error {
	if !w.format.Binary {
		return nil
	}
	w.line = append(w.line, 0xff, 0xff)
	return w.flush()
}

func (w *Writer) flush() error {
	err := w.send(w.line)
	w.line = w.line[:0]
	return err
}

// AppendTuple appends a row as the number of its values, then each after its length, or
// -1 for NULL. That is both a row of binary COPY and the body of the protocol's DataRow.
func AppendTuple(dst []byte, batch *vector.Batch, row int, encoders []vector.Encoder) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(encoders)))
	for i, encode := range encoders {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff)
		if column := batch.Columns[i]; !column.IsNull(row) {
			start := len(dst)
			dst = encode(dst, column, row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

func (w *Writer) appendLine(batch *vector.Batch, row int) {
	for i, encode := range w.encoders {
		if i > 0 {
			w.line = append(w.line, w.format.delimiter)
		}
		if column := batch.Columns[i]; column.IsNull(row) {
			w.line = append(w.line, w.format.null...)
		} else {
			start := len(w.line)
			w.line = encode(w.line, column, row)
			w.protect(start, w.format.forceQuote[i])
		}
	}
	w.line = append(w.line, '\n')
}

// protect quotes or escapes the value at the end of the line, if it needs that.
func (w *Writer) protect(start int, needed bool) {
	f, value := w.format, w.line[start:]
	needed = needed || f.csv && (string(value) == f.null || len(w.encoders) == 1 && string(value) == `\.`)
	for i := 0; i < len(value) && !needed; i++ {
		needed = f.special[value[i]]
	}
	if !needed {
		return
	}
	w.scratch = append(w.scratch[:0], value...)
	if f.csv {
		w.line = f.appendQuoted(w.line[:start], w.scratch)
	} else {
		w.line = f.appendEscaped(w.line[:start], w.scratch)
	}
}

func (f *Format) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, f.quote)
	for _, b := range value {
		if b == f.quote || b == f.escape {
			dst = append(dst, f.escape)
		}
		dst = append(dst, b)
	}
	return append(dst, f.quote)
}

func (f *Format) appendEscaped(dst, value []byte) []byte {
	for _, b := range value {
		if f.special[b] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(textEscaped, b); i >= 0 {
				b = textEscapes[i]
			}
		}
		dst = append(dst, b)
	}
	return dst
}
