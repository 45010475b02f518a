package history

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"pilaster/internal/catalog"
)

// MaxNameBytes is the longest name that SQL can give.
const MaxNameBytes = 63

// Clone is a table as it was at one epoch, kept until it is dropped.
type Clone struct {
	// Tables has the clone itself, and then any partitions or children, which are not listed.
	Tables []*catalog.Table
	// Of is the name that the original had. Time is the moment that it shows.
	Of         string
	Time, Made time.Time
	// Collations is what was known of the source's, which may forget those that no table uses.
	Collations catalog.Collations
}

// Table returns the table by which queries read the clone.
func (c *Clone) Table() *catalog.Table { return c.Tables[0] }

// Clones is a set of them that never changes.
type Clones struct {
	List []*Clone
	pins map[SeriesID][]catalog.Epoch

	mu     sync.Mutex
	merged map[*catalog.Catalog]*catalog.Catalog
}

func newClones(list []*Clone) *Clones {
	all := &Clones{List: list, pins: map[SeriesID][]catalog.Epoch{}, merged: map[*catalog.Catalog]*catalog.Catalog{}}
	for _, clone := range list {
		for _, table := range clone.Tables {
			if series := SeriesID(table.Clone.Series); !table.Virtual {
				all.pins[series] = append(all.pins[series], table.Clone.Epoch)
			}
		}
	}
	for _, pins := range all.pins {
		slices.Sort(pins)
	}
	return all
}

// Beside returns a source's catalog with the clones added. One whose name the source has since taken gives way, and gets a suffix.
func (all *Clones) Beside(c *catalog.Catalog) *catalog.Catalog {
	if len(all.List) == 0 {
		return c
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.merged[c] == nil {
		if len(all.merged) > keptMoments {
			clear(all.merged)
		}
		all.merged[c] = c.Apply(all.additions(c))
	}
	return all.merged[c]
}

// Find returns the clone whose table has an id, or nil.
func (all *Clones) Find(id catalog.TableID) *Clone {
	if i := slices.IndexFunc(all.List, func(c *Clone) bool { return c.Table().ID == id }); i >= 0 {
		return all.List[i]
	}
	return nil
}

// Takes reports whether a name is that of a table or view of a source's catalog, or of a clone.
func (all *Clones) Takes(c *catalog.Catalog, schema, name string) bool {
	return all.Beside(c).Lookup(schema, name) != nil || c.Metadata.Views()[[2]string{schema, name}]
}

func (all *Clones) additions(c *catalog.Catalog) catalog.Edit {
	edit, views, given := catalog.Edit{Database: new(c.Database)}, c.Metadata.Views(), map[[2]string]bool{}
	for _, clone := range all.List {
		given[[2]string{clone.Table().Schema, clone.Table().Name}] = true
	}
	sourceHas := func(t *catalog.Table) bool {
		return c.Lookup(t.Schema, t.Name) != nil || views[[2]string{t.Schema, t.Name}]
	}
	for _, clone := range all.List {
		if slices.ContainsFunc(clone.Tables, func(t *catalog.Table) bool { return c.Table(t.ID) != nil }) {
			continue // the source's OIDs have come round to its number
		}
		table := clone.Table()
		for n := 1; sourceHas(table) || n > 1 && given[[2]string{table.Schema, table.Name}]; n++ {
			table = new(*table)
			table.Name = suffixed(clone.Table().Name, n)
		}
		given[[2]string{table.Schema, table.Name}] = true
		edit.Put = append(append(edit.Put, table), clone.Tables[1:]...)
		known := &edit.Database.Collations
		known.Verdicts, known.Weights = union(clone.Collations.Verdicts, known.Verdicts), union(clone.Collations.Weights, known.Weights)
	}
	return edit
}

// suffixed returns the nth other name for a clone, counting from 1.
func suffixed(name string, n int) string {
	suffix := "_clone"
	if n > 1 {
		suffix += strconv.Itoa(n)
	}
	return strings.ToValidUTF8(name[:min(len(name), MaxNameBytes-len(suffix))], "") + suffix
}

func union[K comparable, V any](older, newer map[K]V) map[K]V {
	both := map[K]V{}
	maps.Copy(both, older)
	maps.Copy(both, newer)
	return both
}
