package query

import (
	"context"
	"math"
	"time"

	"pilaster/internal/memory"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
	"pilaster/query/exec"
	"pilaster/query/optimize"
)

const allRows = math.MaxInt64

// emitFunc takes rows from..to of a batch, which is valid only during the call.
type emitFunc func(batch *vector.Batch, from, to int) error

func discardRows(*vector.Batch, int, int) error { return nil }

// rowSource is rows that are read once, in order.
type rowSource interface {
	// read passes the next rows to emit, and returns their number: limit, unless they end first.
	read(ctx context.Context, limit int64, emit emitFunc) (int64, error)
	close()
}

// stream is the rows of a query, computed as they are read.
type stream struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	plan   *optimize.Plan
	env    exec.Env

	result *exec.Result
	batch  *vector.Batch
	next   int // the first unread row of batch
	ended  bool

	ran    time.Duration           // waiting for rows
	closed func(ran time.Duration) // or nil
}

// follow cancels the query if a request is cancelled, until the result is called.
func (st *stream) follow(request context.Context) func() bool {
	return context.AfterFunc(request, func() { st.cancel(context.Cause(request)) })
}

func (st *stream) read(ctx context.Context, limit int64, emit emitFunc) (n int64, err error) {
	defer st.follow(ctx)()
	began := time.Now() // the workers may do all their work before the first batch is asked for
	if st.result == nil && !st.ended {
		if st.plan.LooksUp {
			st.result = exec.Run(st.ctx, st.plan.Query, &st.env)
		} else if st.result, err = exec.Start(st.ctx, st.plan.Query, &st.env); err != nil {
			return 0, err
		}
	}
	for n < limit && !st.ended {
		if st.batch == nil || st.next == st.batch.Rows {
			asked := time.Now()
			if st.ran == 0 {
				asked = began
			}
			st.batch, err = st.result.Next()
			if st.ran += max(time.Since(asked), 1); err != nil {
				return n, err
			}
			if st.next = 0; st.batch == nil {
				st.close()
			}
			continue
		}
		if ctx.Err() != nil {
			return n, context.Cause(ctx)
		}
		from := st.next
		st.next += int(min(int64(st.batch.Rows-from), limit-n))
		n += int64(st.next - from)
		if err := emit(st.batch, from, st.next); err != nil {
			return n, err
		}
	}
	return n, nil
}

func (st *stream) close() {
	st.cancel(nil)
	if st.result != nil {
		st.result.Close()
	}
	if st.closed != nil {
		st.closed(st.ran)
	}
	st.result, st.batch, st.ended, st.closed = nil, nil, true, nil
}

// table is rows in memory.
type table struct {
	vector.Batch
	account *memory.Account // nil for a few rows
	next    int
}

func newTable(columns []Column) *table {
	t := &table{}
	for _, column := range columns {
		t.Columns = append(t.Columns, vector.New(column.Type.Class()))
	}
	return t
}

func textColumns(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Type: types.Text}
	}
	return columns
}

func (t *table) addText(row ...string) {
	for i, text := range row {
		t.Columns[i].AppendBytes([]byte(text))
	}
	t.Rows++
}

// add is an emitFunc that copies rows to the end of the table.
func (t *table) add(batch *vector.Batch, from, to int) error {
	var grown int64
	for i, column := range t.Columns {
		var rows vector.Vector
		rows.View(batch.Columns[i], from, to)
		grown -= column.Size()
		column.Append(&rows)
		grown += column.Size()
	}
	t.Rows += to - from
	if t.account == nil {
		return nil
	}
	return t.account.Grow(grown)
}

func (t *table) read(ctx context.Context, limit int64, emit emitFunc) (n int64, err error) {
	for n < limit && t.next < t.Rows && err == nil {
		from := t.next
		t.next += int(min(int64(t.Rows-from), limit-n, vector.BatchRows))
		n += int64(t.next - from)
		if err = context.Cause(ctx); err == nil {
			err = emit(&t.Batch, from, t.next)
		}
	}
	return n, err
}

func (t *table) close() {
	if t.account != nil {
		t.account.Close()
	}
	t.Batch = vector.Batch{}
}

// store reads all of a source into memory that the budget accounts for, and closes it.
func (s *Session) store(ctx context.Context, columns []Column, rows rowSource) (*table, error) {
	defer rows.close()
	t := newTable(columns)
	t.account = s.engine.options.Budget.Open()
	if _, err := rows.read(ctx, allRows, t.add); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

// deferred is rows that are made when they are first read, for a command with effects:
// those belong to running a portal, and not to making one.
type deferred struct {
	make func(ctx context.Context) (rowSource, error)
	rows rowSource
}

// onFirstRead turns an open function into one that waits for the first read.
func onFirstRead(open func(context.Context, []types.Value) (rowSource, error)) func(context.Context, []types.Value) (rowSource, error) {
	return func(_ context.Context, args []types.Value) (rowSource, error) {
		return &deferred{make: func(ctx context.Context) (rowSource, error) { return open(ctx, args) }}, nil
	}
}

func (d *deferred) read(ctx context.Context, limit int64, emit emitFunc) (int64, error) {
	if d.rows == nil {
		rows, err := d.make(ctx)
		if err != nil {
			return 0, err
		}
		d.rows = rows
	}
	return d.rows.read(ctx, limit, emit)
}

func (d *deferred) close() {
	if d.rows != nil {
		d.rows.close()
	}
}

// oneRow runs a query of the form SELECT exprs.
func (s *Session) oneRow(ctx context.Context, q *boundQuery, args []types.Value) ([]types.Value, error) {
	rows, err := s.plan(ctx, q, args)
	if err != nil {
		return nil, err
	}
	defer rows.close()
	t := newTable(q.columns)
	if _, err := rows.read(ctx, 2, t.add); err != nil {
		return nil, err
	}
	if t.Rows != 1 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in arguments")
	}
	row := make([]types.Value, len(t.Columns))
	for i, column := range t.Columns {
		row[i] = column.Value(0)
	}
	return row, nil
}
