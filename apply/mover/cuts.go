package mover

import (
	"slices"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/internal/catalog"
)

// samplesPerPart is how finely small slices are sampled. Large ones give the first key of
// each row group, so that cuts tend to fall between groups.
const samplesPerPart = 16

// chooseCuts returns up to parts-1 ascending keys that divide the live rows about evenly.
func chooseCuts(input []state.Slice, safe catalog.Epoch, parts int) ([][]int64, error) {
	type sample struct {
		key  []int64
		rows float64 // from that key up to the slice's next sample
	}
	var samples []sample
	var cursor columnstore.Cursor
	total := liveRows(input, safe)
	step := max(int(total)/parts/samplesPerPart, 1)
	for _, s := range input {
		cursor.Reset(s.Container.Sorted)
		for e := range s.Extents() {
			live := float64(s.Container.CountUndeleted(e, safe)) / float64(e.To-e.From)
			for cursor.Group, cursor.Row = e.Group, e.From; cursor.Row < e.To && live > 0; cursor.Row += step {
				samples = append(samples, sample{cursor.Key(), live * float64(min(step, e.To-cursor.Row))})
			}
		}
		if err := cursor.Err(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return slices.Compare(a.key, b.key) })
	var cuts [][]int64
	var passed float64
	for i, s := range samples {
		due := float64(total) * float64(len(cuts)+1) / float64(parts)
		if i > 0 && len(cuts)+1 < parts && passed+s.rows/2 >= due && !slices.Equal(s.key, samples[i-1].key) {
			cuts = append(cuts, s.key)
		}
		passed += s.rows
	}
	return cuts, nil
}

func liveRows(all []state.Slice, safe catalog.Epoch) (rows int64) {
	for _, s := range all {
		rows += s.Live(safe)
	}
	return rows
}
