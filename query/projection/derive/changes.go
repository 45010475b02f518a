package derive

import (
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/kernel"
	"pilaster/internal/types"
	"pilaster/query/optimize/tree"
	"pilaster/query/plan"
	"pilaster/safets"
)

// RowCost is the work of following one changed row, where reading one column of a stored row is 1.
const RowCost = 400

// differ finds the anchor's rows that changes have touched.
type differ struct {
	*planner
	effort  float64 // that is left
	history [][]*safets.History
	// touched has, for each link but the first, the keys for which its rows or those of its own links differ.
	touched []Rows
}

func (d *differ) spend(effort float64) error {
	if d.effort -= effort; d.effort < 0 {
		return ErrTooMuch
	}
	return nil
}

func (d *differ) sourceFrom(link int, part func(*safets.History) *safets.Table) source {
	return tree.Map(d.history[link], part)
}

func added(h *safets.History) *safets.Table   { return h.Added }
func removed(h *safets.History) *safets.Table { return h.Removed }

// before returns a link's rows as they were, as far as the projection can tell.
func (d *differ) before(link int) source {
	if d.touched[link].Len() == 0 {
		return d.present(link)
	}
	return d.sourceFrom(link, (*safets.History).Before)
}

func (d *differ) survey(since catalog.Epoch) error {
	d.history, d.touched = make([][]*safets.History, len(d.Links)), make([]Rows, len(d.Links))
	var changed int64
	for link := range d.Links {
		for _, table := range d.present(link) {
			h, err := table.Since(since)
			if err != nil {
				return err
			}
			d.history[link], changed = append(d.history[link], h), changed+h.Added.Rows()+h.Removed.Rows()
		}
	}
	if changed > int64(d.limit) {
		return ErrTooMuch
	}
	return d.spend(float64(changed) * RowCost)
}

func (d *differ) readAll(link int, from source) (Rows, error) {
	if from.rows() == 0 {
		return newRows(d.read[link]), nil
	}
	return d.collect(d.scan(link, from), d.read[link])
}

// anchorChanges returns the anchor's rows that count now and did not, and those that no longer do. One that
// leads to a changed row of another table is in both.
func (d *differ) anchorChanges(since catalog.Epoch) (come, gone Rows, err error) {
	if err := d.survey(since); err != nil {
		return nil, nil, err
	}
	for link := len(d.Links) - 1; ; link-- {
		if come, gone, err = d.linkChanges(link); err != nil || link == 0 {
			return come, gone, err
		}
		come.add(gone)
		d.touched[link] = d.columnsOf(link, come, d.Links[link].Keys)
	}
}

func (d *differ) columnsOf(link int, rows Rows, positions []int) (picked Rows) {
	for _, at := range positions {
		picked = append(picked, rows[slices.Index(d.used[link], at)])
	}
	return picked
}

func (d *differ) linkChanges(link int) (come, gone Rows, err error) {
	if come, err = d.readAll(link, d.sourceFrom(link, added)); err != nil {
		return nil, nil, err
	}
	if gone, err = d.readAll(link, d.sourceFrom(link, removed)); err != nil {
		return nil, nil, err
	}
	referring, reached := newRows(d.read[link]), false
	for child, l := range d.Links {
		if l.Parent == link && d.touched[child].Len() > 0 {
			rows, err := d.referring(child)
			if err != nil {
				return nil, nil, err
			}
			referring.add(rows)
			reached = true
		}
	}
	used := len(d.used[link])
	if reached {
		referring = referring.distinct(referring[used:])
		come.add(referring)
		gone.add(referring)
	} else if link > 0 || d.Grouped { // a stored row has its storage key, which every update changes
		come, gone = cancel(come, gone, used)
	}
	return come, gone, nil
}

// referring returns the rows of a link's parent that are unchanged themselves, and name one of its touched keys.
func (d *differ) referring(child int) (Rows, error) {
	link, keys := d.Links[child], d.touched[child]
	kept := d.sourceFrom(link.Parent, (*safets.History).Kept)
	reach := d.reach(child, kept)
	expected := reach * min(float64(keys.Len())/float64(max(d.present(child).rows(), 1)), 1)
	if expected > 2*float64(d.limit) {
		return nil, ErrTooMuch
	}
	if err := d.spend(reach + expected*RowCost); err != nil {
		return nil, err
	}
	columns := link.Relation.Pick(link.Keys)
	return d.collect(d.among(d.scan(link.Parent, kept), keys, columns, func(i int, key plan.Expr) plan.Expr {
		return tree.Bindings{columns[i].ID: key}.Apply(link.Joins[i])
	}), d.read[link.Parent])
}

// reach returns how many of the parent's rows a search for a link's touched keys must read. New keys
// are mostly greater than any that old rows have.
func (d *differ) reach(child int, parent source) (rows float64) {
	link, keys := d.Links[child], d.touched[child][0]
	if keys.Class != types.IntClass {
		return float64(parent.rows())
	}
	lo, hi := kernel.MinMax(keys.Words)
	for i, table := range parent {
		ordinal := d.Links[link.Parent].Relation.Members[i].Ordinals[link.Refs[0]]
		for _, group := range table.Groups() {
			if stats := group.Stats(ordinal); stats.HasRange && stats.Min.Word <= hi && stats.Max.Word >= lo {
				rows += float64(group.Len())
			}
		}
	}
	return rows
}

// storedFor returns the stored rows that some rows of the anchor give.
func (d *differ) storedFor(anchor Rows, sourceOf func(link int) source, columns []plan.Column) (Rows, error) {
	if anchor.Len() == 0 {
		return newRows(columns), nil
	}
	return d.collect(d.stored(d.joined(d.scanTable(safets.TableOf(anchor), d.read[0]), sourceOf)), columns)
}
