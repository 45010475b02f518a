package mysql

import (
	"cmp"
	"slices"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// maxTrailBytes bounds a trail. Only a bulk write that commits within it has more.
const maxTrailBytes = 64 << 20

// trail is the changes that were logged while some snapshots began. It is a gatherer, for tables that are described
// without their keys, so that it gets whole old rows.
type trail struct {
	// cuts has the position before each transaction, and after the last.
	cuts   []binlog.Position
	tables map[catalog.TableID]*track
	// lost has the tables whose changes are not all here, with the reasons.
	lost map[catalog.TableID]string
	// xa says that it has an XA COMMIT, which may become visible out of turn.
	xa    bool
	bytes int
}

// stretch is the transactions between two of a trail's cuts.
type stretch struct{ from, to int }

// track is one table's share of a trail.
type track struct {
	images capture.Changes // its Old and New are the same vectors
	steps  []step
}

// step is a change to a row or, without images, a cascade that reaches the table. Its op is then that of the cause.
type step struct {
	transaction int
	op          capture.Op
	old, new    int // among the images, or -1
}

func (s step) isCascade() bool { return s.old < 0 && s.new < 0 }

func newTrail() *trail {
	return &trail{tables: map[catalog.TableID]*track{}, lost: map[catalog.TableID]string{}}
}

// cut notes where the reader stands.
func (t *trail) cut(reader *binlog.Reader) {
	p := reader.Position()
	p.GTIDs = slices.Clone(p.GTIDs)
	t.cuts, t.bytes = append(t.cuts, p), t.bytes+len(p.GTIDs)
}

// cutAt returns the first cut that has all before a place.
func (t *trail) cutAt(place binlog.Place) int {
	i, _ := slices.BinarySearchFunc(t.cuts, place, binlog.Position.Compare)
	return i
}

func (t *trail) track(table *catalog.Table) *track {
	if t.tables[table.ID] == nil {
		images := capture.NewVectors(table.Columns)
		t.tables[table.ID] = &track{images: capture.Changes{Old: images, New: images}}
	}
	return t.tables[table.ID]
}

// Add implements gatherer.
func (t *trail) Add(table *catalog.Table, op capture.Op, size int) *capture.Changes {
	k := t.track(table)
	s, next := step{len(t.cuts) - 1, op, -1, -1}, k.images.New[0].Len()
	switch op {
	case capture.Insert:
		s.new = next
	case capture.Update:
		s.old, s.new = next, next+1
	case capture.Delete:
		s.old = next
	default:
		t.Stop(table.ID, "it was truncated just as its snapshot began")
	}
	k.steps, t.bytes = append(k.steps, s), t.bytes+size+8*len(table.Columns)
	return &k.images
}

// Stop implements gatherer.
func (t *trail) Stop(table catalog.TableID, reason string) { t.lost[table] = reason }

// Cascade implements gatherer.
func (t *trail) Cascade(reference *capture.Reference, _, to []types.Value) {
	s := step{len(t.cuts) - 1, capture.Update, -1, -1}
	if to == nil {
		s.op = capture.Delete
	}
	for _, table := range reference.Reach(nil) {
		if k := t.track(table); len(k.steps) == 0 || k.steps[len(k.steps)-1] != s {
			k.steps = append(k.steps, s)
		}
	}
}

// abandon makes room by giving up the tables that have changes so far.
func (t *trail) abandon(d *decoder) {
	for _, target := range d.targets {
		if t.tables[target.ID] != nil {
			d.stop(target, "a large transaction committed just as its snapshot began")
		}
	}
	clear(t.tables)
	t.bytes = 0
}

// within returns the steps of a stretch. A nil track has none.
func (k *track) within(s stretch) []step {
	if k == nil {
		return nil
	}
	find := func(cut int) int {
		i, _ := slices.BinarySearchFunc(k.steps, cut, func(s step, cut int) int { return cmp.Compare(s.transaction, cut) })
		return i
	}
	return k.steps[find(s.from):find(s.to)]
}

// appendRow appends bytes that are the same exactly for rows with the same values in some columns.
func appendRow(dst []byte, columns []*vector.Vector, ordinals []int, row int) []byte {
	for _, ordinal := range ordinals {
		dst = capture.AppendIdentity(dst, columns[ordinal].Value(row))
	}
	return dst
}
