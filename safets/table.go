package safets

import (
	"sync"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// RowGroup is a run of row versions, some of which the snapshot sees.
type RowGroup interface {
	// Len is at most columnstore.BlockRows.
	Len() int
	// Visible sets mask to the rows that the snapshot sees. Bits past Len are 0.
	Visible(mask []uint64)
	// Stats describes all the versions in a column, seen or not, without I/O.
	Stats(ordinal int) columnstore.Stats
	Column(ordinal int) (*columnstore.Block, error)
}

// Table is a table's rows in a snapshot. It is safe for concurrent use.
type Table struct {
	layout *Layout
	epoch  catalog.Epoch

	once   sync.Once
	groups []RowGroup
	unseen []RowGroup // those of which the snapshot sees nothing
	usage  Usage

	origin *Table // that it was derived from, if it was
}

// Usage is what a table takes.
type Usage struct {
	Rows        int64 // that the snapshot sees
	DeltaRows   int64 // of those, the ones not yet moved out
	DeadRows    int64 // old versions that the mover has yet to purge
	Partitions  int
	Containers  int
	StoredBytes int64 // on disk, in containers
	DeltaBytes  int64 // in memory
}

// Groups returns the row groups of both stores, in stored order, less those of which the
// snapshot sees nothing. The caller must not modify the result.
func (t *Table) Groups() []RowGroup {
	t.once.Do(t.survey)
	return t.groups
}

// Rows returns the exact number of rows that the snapshot sees.
func (t *Table) Rows() int64 { return t.Usage().Rows }

// Usage returns what the table takes.
func (t *Table) Usage() Usage {
	t.once.Do(t.survey)
	return t.usage
}

func (t *Table) survey() {
	containers := make(map[*Container]bool, len(t.layout.Slices))
	var stored []storedGroup
	for _, s := range t.layout.Slices {
		if !containers[s.Container] {
			containers[s.Container] = true
			t.usage.StoredBytes += s.Container.Size()
		}
		for extent := range s.Extents() {
			stored = append(stored, storedGroup{s.Container, extent, t.epoch})
		}
	}
	t.usage.Partitions, t.usage.Containers = t.layout.Partitions, len(containers)
	t.groups = make([]RowGroup, 0, len(stored)+len(t.layout.Chunks))
	for i := range stored {
		g := &stored[i]
		t.add(g, g.To-g.From, g.container.CountVisible(g.Extent, t.epoch))
	}
	for _, chunk := range t.layout.Chunks {
		rows := chunk.LenAt(t.epoch)
		visible := rows - chunk.Deletes.LenAt(t.epoch)
		t.add(&deltaGroup{chunk, rows, t.epoch}, rows, visible)
		t.usage.DeltaRows += int64(visible)
		t.usage.DeltaBytes += chunk.Size()
	}
}

func (t *Table) add(group RowGroup, versions, visible int) {
	if visible > 0 {
		t.groups = append(t.groups, group)
	} else {
		t.unseen = append(t.unseen, group)
	}
	t.usage.Rows += int64(visible)
	t.usage.DeadRows += int64(versions - visible)
}

// estimate is a count of distinct values, made when the delta store had so many rows.
type estimate struct {
	distinct  float64
	deltaRows int64
}

// Distinct estimates the number of different values in a column, NULL aside.
func (t *Table) Distinct(ordinal int) float64 {
	usage := t.Usage()
	if t.origin != nil {
		return min(t.origin.Distinct(ordinal), float64(usage.Rows))
	}
	// A delta store that is small, or has grown little, changes the answer little.
	slack := usage.Rows / 8
	cached, _ := t.layout.distinct.Load(ordinal)
	known, ok := cached.(estimate)
	if !ok || usage.DeltaRows-known.deltaRows > slack {
		var sketch columnstore.Sketch
		for _, s := range t.layout.Slices {
			sketch.Merge(s.Container.Sketch(ordinal))
		}
		known = estimate{}
		if usage.DeltaRows > slack {
			known.deltaRows = usage.DeltaRows
			for _, chunk := range t.layout.Chunks {
				sketch.Add(chunk.View(ordinal, chunk.LenAt(t.epoch)))
			}
		}
		known.distinct = sketch.Estimate()
		t.layout.distinct.Store(ordinal, known)
	}
	return min(known.distinct, float64(usage.Rows))
}

type storedGroup struct {
	container *Container
	Extent
	epoch catalog.Epoch
}

func (g *storedGroup) Len() int { return g.container.GroupRows(g.Group) }

func (g *storedGroup) Visible(mask []uint64) {
	g.container.Visible(mask, g.Extent, g.epoch)
}

func (g *storedGroup) Stats(ordinal int) columnstore.Stats {
	return g.container.Stats(g.Group, ordinal)
}

func (g *storedGroup) Column(ordinal int) (*columnstore.Block, error) {
	return g.container.Block(g.Group, ordinal)
}

type deltaGroup struct {
	chunk *deltastore.Chunk
	rows  int
	epoch catalog.Epoch
}

func (g *deltaGroup) Len() int                            { return g.rows }
func (g *deltaGroup) Visible(mask []uint64)               { g.chunk.Deletes.Visible(mask, g.rows, g.epoch) }
func (g *deltaGroup) Stats(ordinal int) columnstore.Stats { return g.chunk.Stats(ordinal, g.rows) }

func (g *deltaGroup) Column(ordinal int) (*columnstore.Block, error) {
	return g.chunk.Block(ordinal, g.rows), nil
}
