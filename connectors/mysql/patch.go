package mysql

import (
	"errors"
	"slices"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

var (
	errRepeated = errors.New("it has no key, and the very same rows are written to it without a pause")
	errCascaded = errors.New("foreign keys cascade to it without a pause")
)

// patch is the rows of a table that a snapshot may or may not have as the log left them, by their identities.
type patch struct {
	table    *catalog.Table
	identity []int
	images   []*vector.Vector
	rows     map[string]*patched
}

// patched says how often an image is in the table. Without a key, that is on top of what an earlier snapshot has.
type patched struct{ image, count int }

// newPatch returns the patch for a snapshot that may see any of a stretch, or nil if it needs none.
func newPatch(table *catalog.Table, k *track, doubt stretch) (*patch, error) {
	steps := k.within(doubt)
	if len(steps) == 0 {
		return nil, nil
	} else if slices.ContainsFunc(steps, step.isCascade) {
		return nil, errCascaded
	}
	p := &patch{table: table, identity: capture.IdentityOf(table), images: k.images.New, rows: map[string]*patched{}}
	p.each(steps, func(name string, image, sign int) { p.rows[name] = &patched{image, max(sign, 0)} })
	return p, nil
}

// each calls visit with every image, and with 1 if that came or -1 if it went.
func (p *patch) each(steps []step, visit func(name string, image, sign int)) {
	for _, s := range steps {
		for i, image := range []int{s.old, s.new} {
			if image >= 0 {
				visit(string(appendRow(nil, p.images, p.identity, image)), image, 2*i-1)
			}
		}
	}
}

// countFrom has the rows of a table without a key counted from an earlier snapshot, up to a cut. That must be sure of them all.
func (p *patch) countFrom(k *track, earlier stretch, end int) (err error) {
	if slices.ContainsFunc(k.within(stretch{earlier.from, end}), step.isCascade) {
		return errCascaded
	}
	p.each(k.within(earlier), func(name string, _, _ int) {
		if p.rows[name] != nil {
			err = errRepeated
		}
	})
	for _, row := range p.rows {
		row.count = 0
	}
	p.each(k.within(stretch{earlier.to, end}), func(name string, _, sign int) {
		if row := p.rows[name]; row != nil {
			row.count += sign
		}
	})
	return err
}

// sift returns a writer that passes on the rows which the patch lacks, and calls found with the others.
func (p *patch) sift(write func(*vector.Batch) error, found func(*patched)) func(*vector.Batch) error {
	var name []byte
	var sel []int32
	return func(rows *vector.Batch) error {
		sel = sel[:0]
		for row := range rows.Rows {
			name = appendRow(name[:0], rows.Columns, p.identity, row)
			if own := p.rows[string(name)]; own != nil {
				found(own)
			} else {
				sel = append(sel, int32(row))
			}
		}
		if len(sel) == rows.Rows {
			return write(rows)
		}
		return writeRows(p.table, rows.Columns, sel, write)
	}
}

// without returns a writer that leaves out the patch's rows.
func (p *patch) without(write func(*vector.Batch) error) func(*vector.Batch) error {
	if p == nil {
		return write
	}
	return p.sift(write, func(*patched) {})
}

func (p *patch) imageRows() (images []int) {
	for _, row := range p.rows {
		images = append(images, row.image)
	}
	return images
}

// write writes the patch's rows, given how often the earlier snapshot has each.
func (p *patch) write(earlier map[*patched]int, write func(*vector.Batch) error) error {
	var sel []int32
	for _, row := range p.rows {
		count := row.count + earlier[row]
		if count < 0 {
			return again("the binary log removes a row that it did not have")
		}
		sel = append(sel, slices.Repeat([]int32{int32(row.image)}, count)...)
	}
	slices.Sort(sel)
	return writeRows(p.table, p.images, sel, write)
}

func writeRows(table *catalog.Table, columns []*vector.Vector, sel []int32, write func(*vector.Batch) error) error {
	for sel := range slices.Chunk(sel, vector.BatchRows) {
		rows := &vector.Batch{Rows: len(sel), Columns: capture.NewVectors(table.Columns)}
		for i, v := range rows.Columns {
			v.AppendRows(columns[i], sel)
		}
		if err := write(rows); err != nil {
			return err
		}
	}
	return nil
}
