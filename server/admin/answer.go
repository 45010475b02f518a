package admin

import (
	"context"
	"fmt"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query"
)

// What the page shows of an answer.
const (
	maxRows        = 1000
	maxCellBytes   = 8 << 10
	maxAnswerBytes = 8 << 20
)

// answer is the last statement's. It is the session's client.
type answer struct {
	Columns   []string    `json:"columns"`
	Numeric   []bool      `json:"numeric"`
	Cells     [][]*string `json:"rows"`
	Truncated bool        `json:"truncated"`
	Tag       string      `json:"tag"`
	Notices   []string    `json:"notices"`
	Seconds   float64     `json:"seconds"`
	Error     *failure    `json:"error"`

	session *query.Session
	end     context.CancelCauseFunc
	formats query.Formats
	bytes   int
}

func (a *answer) Describe(columns []query.Column, formats query.Formats) {
	a.Columns, a.Numeric, a.Cells, a.formats, a.bytes = []string{}, nil, [][]*string{}, formats, 0
	for _, column := range columns {
		a.Columns, a.Numeric = append(a.Columns, column.Name), append(a.Numeric, column.Type.Category() == 'N')
	}
}

func (a *answer) Rows(batch *vector.Batch, from, to int, encoders []vector.Encoder) error {
	for row := from; row < to; row++ {
		if a.Truncated = len(a.Cells) == maxRows || a.bytes > maxAnswerBytes; a.Truncated {
			return query.ErrEnough
		}
		cells := make([]*string, len(encoders))
		for i, encode := range encoders {
			if v := batch.Columns[i]; !v.IsNull(row) {
				text, err := a.cell(encode(nil, v, row), a.formats.Binary(i))
				if err != nil {
					return err
				}
				cells[i], a.bytes = &text, a.bytes+len(text)
			}
		}
		a.Cells = append(a.Cells, cells)
	}
	return nil
}

// cell returns a value as UTF-8, whichever form and encoding the statements have asked for.
func (a *answer) cell(value []byte, binary bool) (text string, err error) {
	if binary {
		value = fmt.Appendf(nil, `\x%x`, value[:min(len(value), maxCellBytes)])
	} else if encoding := a.session.Settings().Encoding; encoding != nil {
		value, err = encoding.Decode(value)
	}
	if len(value) > maxCellBytes {
		return strings.ToValidUTF8(string(value[:maxCellBytes]), "") + "…", err
	}
	return string(value), err
}

func (a *answer) Terminate(cause error) { a.end(cause) }

func (a *answer) Complete(tag string) error {
	a.Tag = tag
	return nil
}

func (a *answer) Notice(_ query.Severity, notice *sqlerr.Error) {
	if len(a.Notices) < maxRows {
		a.Notices = append(a.Notices, notice.Message)
	}
}

func (*answer) CopyData([]byte) error {
	return sqlerr.Unsupported("COPY on the status page").WithHint("Use psql for it.")
}

func (*answer) CopyBegin(bool, int) {}
func (*answer) CopyEnd()            {}
func (*answer) Suspended()          {}
func (*answer) Empty()              {}
