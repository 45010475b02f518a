package locator

import (
	"errors"

	"pilaster/apply/state"
	"pilaster/columnstore"
	"pilaster/internal/kernel"
)

// recodedRun is about how many entries each new run gets.
const recodedRun = 1 << 20

// Recode replaces the runs of a generation whose identity has changed, from its stored rows.
func Recode(files *state.Files, g *state.Generation) (err error) {
	var runs []*state.Container
	var entries Entries
	flush := func() error {
		run, err := entries.Write(files)
		if entries = (Entries{}); run != nil {
			runs = append(runs, run)
		}
		return err
	}
	for _, p := range g.Partitions {
		for _, s := range p.Slices {
			if err == nil {
				err = entries.addStored(g.Schema, s)
			}
			if err == nil && len(entries.codes) >= recodedRun {
				err = flush()
			}
		}
	}
	if err == nil && len(entries.codes) > 0 {
		err = flush()
	}
	if err != nil {
		return errors.Join(err, files.Remove(runs...))
	}
	g.ReplaceRuns(g.Runs, runs)
	return nil
}

// addStored notes the rows of a slice that are not deleted.
func (e *Entries) addStored(schema *state.Schema, s state.Slice) error {
	var mask [columnstore.BlockRows / 64]uint64
	rows, sel := schema.NewVectors(), make([]int32, columnstore.BlockRows)
	for extent := range s.Extents() {
		for column := range schema.StorageKeyColumn() + 1 {
			block, err := s.Container.BlockOnce(extent.Group, column)
			if err != nil {
				return err
			}
			block.ReadRange(0, extent.To, rows[column])
		}
		s.Container.Undeleted(mask[:], extent, state.LastEpoch)
		e.Add(schema, rows, kernel.SelectMask(sel, mask[:kernel.MaskWords(extent.To)], 0))
	}
	return nil
}
