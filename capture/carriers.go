package capture

import (
	"fmt"
	"slices"

	"pilaster/internal/catalog"
)

// Carried is a Snapshot of a source whose cascades are worked out here. To follow a cascade to a table takes the
// rows of the tables that it passes through, as of the same position. So those are copied and brought up to date
// along with it, and then thrown away.
type Carried interface {
	// Carriers returns the tables through which cascades reach a table. The snapshot has them too.
	Carriers(catalog.TableID) []catalog.TableID
}

// addCarriers adds those that the round lacks.
func (r *round) addCarriers() {
	carried, ok := r.snapshot.(Carried)
	if !ok || !r.online {
		return
	}
	for _, table := range r.tables {
		for _, id := range carried.Carriers(table.ID) {
			if !slices.ContainsFunc(r.tables, func(t *catalog.Table) bool { return t.ID == id }) {
				r.tables, r.borrowed = append(r.tables, streaming(r.snapshot.Schema().Catalog().Table(id))), append(r.borrowed, id)
			}
		}
	}
}

// dropCarriers leaves the tables that were asked for, and fails those that have lost a carrier.
func (r *round) dropCarriers() {
	carried, ok := r.snapshot.(Carried)
	if !ok {
		return
	}
	for _, carrier := range r.copies {
		for i := 0; carrier.failure() != nil && i < len(r.copies); i++ {
			if c := r.copies[i]; slices.Contains(carried.Carriers(c.table.ID), carrier.table.ID) {
				c.fail(fmt.Errorf("cascades reach it through %s: %w", carrier.table.QualifiedName(), carrier.failure()))
			}
		}
	}
	r.follower.mu.Lock()
	defer r.follower.mu.Unlock()
	r.copies = slices.DeleteFunc(r.copies, func(c *tableCopy) bool { return slices.Contains(r.borrowed, c.table.ID) })
}
