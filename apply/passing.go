package apply

import (
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/vector"
)

// keepPassing puts the versions that the batch both made and deleted in its record for history. It returns
// those that it has no room for, which are then stored as any other.
func (a *applier) keepPassing(rows []int32) (rest []int32, err error) {
	p, limit := &a.passingSpace, a.unchanged.bytes+maxStagedBytes
	for len(p.Columns) < len(a.rows) {
		p.Columns = append(p.Columns, new(vector.Vector))
	}
	p.Series, p.Columns = a.generation.Series, p.Columns[:len(a.rows)]
	for len(rows) > 0 && a.unchanged.bytes < limit {
		for i, v := range a.rows {
			p.Columns[i].Reset(v.Class)
		}
		sel, err := a.unchanged.share(p, a.rows, rows[:min(len(rows), columnstore.BlockRows)], a.places, limit)
		if err != nil {
			return nil, err
		}
		for i, v := range a.rows {
			if p.Columns[i].Len() == 0 {
				p.Columns[i].AppendRows(v, sel)
			}
		}
		p.Born, p.Died = vector.Resize(p.Born, len(sel)), vector.Resize(p.Died, len(sel))
		for i, row := range sel {
			v := &a.effect.versions[row]
			p.Born[i], p.Died[i] = int64(v.born), int64(v.died)
		}
		a.writer.Entry.Passing, rows = a.writer.Entry.Passing.Append(p), rows[len(sel):]
	}
	p.Picks, p.Columns = nil, slices.DeleteFunc(p.Columns, func(v *vector.Vector) bool { return cap(v.Heap) > maxKeptHeap })
	return rows, nil
}

// share is fill for passing versions, until the bytes supplied reach a limit. It stores each value once,
// so that a thousand updates beside a large one cost little more than one.
func (u *unchanged) share(p *deltastore.Passing, rows []*vector.Vector, sel []int32, places []state.Place, limit int64) ([]int32, error) {
	if len(u.columns) == 0 {
		return sel, nil
	}
	p.Picks = map[int][]int64{}
	stored := map[[2]int32]int64{} // by origin and column
	for n, row := range sel {
		if u.bytes >= limit {
			return sel[:n], nil
		}
		for _, column := range u.columns {
			origin := u.originOf(row, column)
			pick, found := stored[[2]int32{origin, int32(column)}]
			if !found {
				pick = int64(p.Columns[column].Len())
				stored[[2]int32{origin, int32(column)}] = pick
				if err := u.supply(p.Columns[column], rows, places, row, column); err != nil {
					return nil, err
				}
			}
			p.Picks[column] = append(p.Picks[column], pick)
		}
	}
	return sel, nil
}
