package state

import (
	"errors"
	"slices"

	"pilaster/columnstore"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
	"pilaster/internal/vector"
)

// movedOut reports whether rows of the log are all in containers already.
func (g *Generation) movedOut(rows []*vector.Vector) bool {
	keys := deltastore.StorageKeys(rows).Words
	return !slices.ContainsFunc(g.Partitions, func(p *Partition) bool { return p.moved <= keys[len(keys)-1] })
}

// replayed is the deletions that records have for a generation, by storage key.
type replayed struct {
	*Generation
	anywhere deltastore.Deletions
	inDeltas deltastore.Deletions // those of stored rows are given by position too
}

// replay goes over the records from a position on.
func (s *State) replay(from deltastore.LogPosition) error {
	w := &s.writer
	generations := map[columnstore.GenerationID]*replayed{}
	for g := range w.Generations() {
		generations[g.ID] = &replayed{Generation: g}
	}
	placed := map[columnstore.ContainerID]*deltastore.Deletions{}
	end := w.Head.LogEnd
	defer func() { w.Head.LogEnd = end }()
	w.LogStart = end
	err := s.Journal.Replay(from, func(at deltastore.LogPosition, section *deltastore.Section) error {
		w.LogStart = min(w.LogStart, at)
		switch g := generations[section.Generation]; {
		case section.Container != 0:
			if placed[section.Container] == nil {
				placed[section.Container] = new(deltastore.Deletions)
			}
			placed[section.Container].Append(section.Deletions)
		case g == nil: // it has been dropped
		case section.Placed:
			g.inDeltas.Append(section.Deletions)
		case section.Rows == nil:
			g.anywhere.Append(section.Deletions)
		case g.movedOut(section.Rows): // perhaps with other columns than the table has now
		case Fit(section.Rows, g.Stored(), section.Rows[0].Len()):
			g.insert(section.Rows, at)
		default:
			return errors.New("the journal has rows that do not match their table")
		}
		return nil
	})
	w.Head.LogEnd = w.LogStart // which the deletions then hold on to
	for _, g := range generations {
		if err == nil && !g.Dropped {
			err = w.Contain(g.Generation, g.delete(placed))
		}
	}
	return err
}

func (g *replayed) delete(placed map[columnstore.ContainerID]*deltastore.Deletions) error {
	if err := g.DeleteKeys(g.anywhere); err != nil || len(g.inDeltas.Rows) == 0 {
		return err
	}
	deaths := g.findInDeltas(g.inDeltas)
	for c := range g.files {
		d := placed[c.ID]
		for i := 0; d != nil && i < len(d.Rows); i++ {
			if d.Rows[i] < 0 || d.Rows[i] >= c.Rows() {
				return tooShort(c)
			}
			group, row := c.Locate(d.Rows[i])
			deaths = append(deaths, Death{Place{Container: c, Group: int32(group), Row: int32(row)}, catalog.Epoch(d.Epochs[i])})
		}
	}
	g.writer.DeleteAll(deaths)
	return nil
}

// findInDeltas returns those of some deletions by storage key whose rows are in delta trees.
func (g *Generation) findInDeltas(d deltastore.Deletions) (deaths []Death) {
	order, doomed := (columnstore.Keys{d.Rows}).Order(), make([]int64, len(d.Rows))
	for i, at := range order {
		doomed[i] = d.Rows[at]
	}
	for _, p := range g.Partitions {
		for delta := range p.Deltas() {
			for _, chunk := range delta.Chunks() {
				keys := deltastore.StorageKeys(chunk.Columns()).Words
				for i, _ := slices.BinarySearch(doomed, keys[0]); i < len(doomed) && doomed[i] <= keys[len(keys)-1]; i++ {
					if row, found := slices.BinarySearch(keys, doomed[i]); found {
						deaths = append(deaths, Death{Place{Chunk: chunk, Row: int32(row)}, catalog.Epoch(d.Epochs[order[i]])})
					}
				}
			}
		}
	}
	return deaths
}
