package admin

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/internal/vector"
	"pilaster/query"
	"pilaster/query/setting"
	"pilaster/server/auth"
)

// What the page shows of an answer.
const (
	maxRows        = 1000
	maxCellBytes   = 8 << 10
	maxAnswerBytes = 8 << 20
)

// console runs the page's SQL, each request in a session of its own.
type console struct {
	engine *query.Engine
	// lastPID counts down, as those of the wire count up.
	lastPID atomic.Int32
}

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

	bytes int
}

type failure struct {
	Code     sqlerr.Code `json:"code"`
	Message  string      `json:"message"`
	Detail   string      `json:"detail"`
	Remedy   string      `json:"remedy"`
	Position int         `json:"position"`
}

var errEnough = errors.New("the page has enough rows")

// remedies stand in for a hint, by the start of a SQLSTATE.
var remedies = []struct{ prefix, remedy string }{
	{"42P01", "Check the name against the tables on this page. One with capitals needs double quotes."},
	{"42703", "Check the name against the table's columns: SELECT * FROM the table LIMIT 0 shows them."},
	{"42", "Mend the statement where it is marked."},
	{"0A000", "Write it another way, or run it on the source. docs/sql.md lists what Pilaster lacks."},
	{"25006", "Pilaster only reads. Send writes to the source."},
	{"22", "Some value does not suit the operation. Leave it out with WHERE, or guard it with CASE or NULLIF."},
	{"", "If this comes again, look at the problems on this page and in the log."},
}

func (c *console) run(w http.ResponseWriter, r *http.Request) {
	var request struct{ Database, SQL string }
	if !receive(w, r, &request) {
		return
	}
	// A statement runs for as long as the page waits for it.
	control := http.NewResponseController(w)
	_, _ = control.SetWriteDeadline(time.Time{}), control.SetReadDeadline(time.Time{})
	a, began := &answer{Notices: []string{}}, time.Now()
	session, err := c.engine.Connect(r.Context(), query.Startup{
		Database: request.Database, User: auth.User, PID: c.lastPID.Add(-1), Settings: []setting.Entry{{Name: "application_name", Value: "status page"}},
	}, a)
	if err == nil {
		err = session.Query(request.SQL)
		session.Close()
	}
	if a.Seconds = time.Since(began).Seconds(); err != nil && !a.Truncated {
		cause := sqlerr.From(err)
		a.Error = &failure{cause.Code, cause.Message, cause.Detail, cause.Hint, cause.Position}
		for i := 0; a.Error.Remedy == ""; i++ {
			if strings.HasPrefix(string(cause.Code), remedies[i].prefix) {
				a.Error.Remedy = remedies[i].remedy
			}
		}
	}
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute))
	reply(w, a)
}

func (a *answer) Describe(columns []query.Column, _ query.Formats) {
	a.Columns, a.Numeric, a.Cells, a.bytes = []string{}, nil, [][]*string{}, 0
	for _, column := range columns {
		a.Columns, a.Numeric = append(a.Columns, column.Name), append(a.Numeric, column.Type.Category() == 'N')
	}
}

func (a *answer) Rows(batch *vector.Batch, from, to int, encoders []vector.Encoder) error {
	for row := from; row < to; row++ {
		if a.Truncated = len(a.Cells) == maxRows || a.bytes > maxAnswerBytes; a.Truncated {
			return errEnough
		}
		cells := make([]*string, len(encoders))
		for i, encode := range encoders {
			if v := batch.Columns[i]; !v.IsNull(row) {
				text := encode(nil, v, row)
				if len(text) > maxCellBytes {
					text = append(text[:maxCellBytes], "…"...)
				}
				cells[i], a.bytes = new(string(text)), a.bytes+len(text)
			}
		}
		a.Cells = append(a.Cells, cells)
	}
	return nil
}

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
func (*answer) Terminate(error)     {}
