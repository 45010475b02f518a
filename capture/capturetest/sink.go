// Package capturetest has a plain model of a capture.Sink, against which connectors are tested.
package capturetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// Null stands for NULL in a row, and no value prints like it.
const Null = "\x00"

// unchanged stands for a value that an update keeps.
const unchanged = "\x00unchanged"

// Sink keeps rows in memory as Postgres prints them. It is durable at once, unless told to Hold.
type Sink struct {
	// Gate, if set, is called before each batch of changes is applied, and each run of copied rows is written.
	Gate func(ctx context.Context, copying bool)
	// Observe, if set, is called whenever readers would see a new state, in which no table is pending.
	Observe func(rows func(table string) [][]string)

	mu      sync.Mutex
	log     []record
	durable int // how many records
	// acknowledged is their position. As in a real sink, a long Apply does not keep it from the source.
	acknowledged atomic.Value
	held         bool
	catalog      *catalog.Catalog
	tables       map[catalog.TableID]map[string][][]string // by the values that name a row
	pending      []change
}

// record is one call of Apply or Load.Commit.
type record struct {
	changes []change
	commits int
	edit    *catalog.Edit
	loaded  map[catalog.TableID][][]string
	restart bool
	resume  capture.Position
}

type change struct {
	table       catalog.TableID
	op          capture.Op
	transaction int
	name        string
	row         []string
}

// NewSink returns an empty sink.
func NewSink() *Sink {
	return &Sink{catalog: new(catalog.Catalog), tables: map[catalog.TableID]map[string][][]string{}}
}

// Hold keeps what is applied from now on from becoming durable.
func (s *Sink) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
}

// Crash returns a sink with only what is durable in this one.
func (s *Sink) Crash() *Sink {
	s.mu.Lock()
	defer s.mu.Unlock()
	after := NewSink()
	for _, r := range s.log[:s.durable] {
		_ = after.play(r) // it was played before
	}
	return after
}

// Rows returns the rows of the table with the given qualified name, sorted.
func (s *Sink) Rows(table string) [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(slices.Values(s.rows(table)), slices.Compare)
}

func (s *Sink) rows(table string) (rows [][]string) {
	schema, name, _ := strings.Cut(table, ".")
	if t := s.catalog.Lookup(schema, name); t != nil {
		for _, equal := range s.tables[t.ID] {
			rows = append(rows, equal...)
		}
	}
	return rows
}

// Catalog implements capture.Sink.
func (s *Sink) Catalog() *catalog.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}

// Applied implements capture.Sink.
func (s *Sink) Applied() capture.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return resumeOf(s.log)
}

// Durable implements capture.Sink.
func (s *Sink) Durable() capture.Position {
	position, _ := s.acknowledged.Load().(capture.Position)
	return position
}

func resumeOf(log []record) capture.Position {
	for _, r := range slices.Backward(log) {
		if r.resume != nil {
			return r.resume
		}
	}
	return nil
}

// Vouch implements capture.Sink.
func (s *Sink) Vouch(check func() bool) { check() }

// Level implements capture.Sink. This one keeps no history.
func (s *Sink) Level(time.Time) {}

// Stalled implements capture.Sink.
func (s *Sink) Stalled() error { return nil }

// Apply implements capture.Sink. Unlike a real sink, it fails on a change to a missing row.
func (s *Sink) Apply(ctx context.Context, batch *capture.Batch) error {
	if s.Gate != nil && batch.Edit == nil {
		s.Gate(ctx, false)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := record{commits: len(batch.Commits), edit: batch.Edit, resume: batch.Resume}
	for _, changes := range batch.Tables {
		if table := s.catalog.Table(changes.Table); table != nil && table.State == catalog.Streaming {
			r.changes = append(r.changes, readChanges(table, changes)...)
		}
	}
	return s.play(r)
}

func readChanges(table *catalog.Table, changes *capture.Changes) (list []change) {
	newRows := text(table.Columns, changes.New)
	for _, cell := range changes.Unchanged {
		newRows[cell.Row][cell.Column] = unchanged
	}
	oldRows := text(naming(table, table.Columns), changes.Old)
	for i, op := range changes.Ops {
		c := change{table: table.ID, op: op, transaction: int(changes.Transactions[i])}
		if op == capture.Update || op == capture.Delete {
			c.name, oldRows = fmt.Sprintf("%q", oldRows[0]), oldRows[1:]
		}
		if op == capture.Update || op == capture.Insert {
			c.row, newRows = newRows[0], newRows[1:]
		}
		list = append(list, c)
	}
	return list
}

// naming returns those of a row's items by which the stream names it.
func naming[T any](table *catalog.Table, row []T) (items []T) {
	if len(table.Key) == 0 {
		return row
	}
	for _, ordinal := range table.Key {
		items = append(items, row[ordinal])
	}
	return items
}

func text(columns []catalog.Column, vectors []*vector.Vector) [][]string {
	rows := make([][]string, vectors[0].Len())
	for i := range rows {
		for j, v := range vectors {
			rows[i] = append(rows[i], printed(columns[j], v.Value(i)))
		}
	}
	return rows
}

func (s *Sink) play(r record) error {
	if s.log = append(s.log, r); !s.held || r.loaded != nil {
		s.durable = len(s.log)
		s.acknowledged.Store(resumeOf(s.log))
	}
	var committed []change
	if r.commits > 0 {
		committed = s.pending
	}
	if r.commits > 0 || r.restart {
		s.pending = nil
	}
	for _, c := range r.changes {
		if c.transaction < r.commits {
			committed = append(committed, c)
		} else {
			s.pending = append(s.pending, c)
		}
	}
	for _, c := range committed {
		if err := s.change(c); err != nil {
			return err
		}
	}
	if r.edit != nil {
		s.edit(r)
	}
	if s.Observe != nil && resumeOf(s.log) != nil && (r.commits > 0 || r.edit != nil) && !slices.ContainsFunc(s.catalog.Tables(), (*catalog.Table).Pending) {
		s.Observe(s.rows)
	}
	return nil
}

func (s *Sink) edit(r record) {
	before := s.catalog
	s.catalog = s.catalog.Apply(*r.edit)
	for id := range s.tables {
		if table := s.catalog.Table(id); table == nil || table.State != catalog.Streaming {
			delete(s.tables, id)
		}
	}
	for _, table := range r.edit.Put {
		rows, loaded := r.loaded[table.ID]
		if !loaded && s.tables[table.ID] == nil {
			continue
		}
		if !loaded {
			for _, equal := range s.tables[table.ID] {
				for _, row := range equal {
					rows = append(rows, reshape(row, before.Table(table.ID), table))
				}
			}
		}
		s.tables[table.ID] = map[string][][]string{}
		for _, row := range rows {
			s.insert(table, row)
		}
	}
}

// reshape returns a row of a table as it is once that has other columns.
func reshape(row []string, from, to *catalog.Table) (reshaped []string) {
	for _, column := range to.Columns {
		if i := slices.IndexFunc(from.Columns, func(c catalog.Column) bool { return c.ID == column.ID }); i >= 0 {
			reshaped = append(reshaped, row[i])
		} else {
			reshaped = append(reshaped, printed(column, *column.Missing))
		}
	}
	return reshaped
}

func printed(column catalog.Column, value types.Value) string {
	if value.Null {
		return Null
	}
	return string(types.AppendText(nil, column.Type, value, types.DefaultFormat))
}

func (s *Sink) insert(table *catalog.Table, row []string) {
	name := fmt.Sprintf("%q", naming(table, row))
	s.tables[table.ID][name] = append(s.tables[table.ID][name], row)
}

func (s *Sink) change(c change) error {
	rows, table := s.tables[c.table], s.catalog.Table(c.table)
	if rows == nil {
		return nil
	}
	row := slices.Clone(c.row)
	switch c.op {
	case capture.Truncate:
		clear(rows)
	case capture.Update, capture.Delete:
		equal := rows[c.name]
		if len(equal) == 0 {
			return fmt.Errorf("table %s has no row %.200s", table.QualifiedName(), c.name)
		}
		rows[c.name] = equal[1:]
		for i, value := range row {
			if value == unchanged {
				row[i] = equal[0][i]
			}
		}
	}
	if row != nil {
		s.insert(table, row)
	}
	return nil
}
