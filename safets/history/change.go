package history

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"pilaster/columnstore/encoding"
	"pilaster/deltastore"
	"pilaster/internal/catalog"
)

// Change is what it takes to undo one edit of the catalog, or one TRUNCATE.
type Change struct {
	// After is the last epoch before it, and Seen when the store made it.
	After catalog.Epoch
	Seen  time.Time
	// Committed says that it is part of the next epoch's transaction. Otherwise it counts from Seen.
	Committed bool `json:",omitempty"`
	// Copied says that the next epoch is no transaction, but only puts copies in place.
	Copied bool `json:",omitempty"`
	// Cut lists the tables whose changes it ended. They had all that the source had committed by Complete.
	Cut      []catalog.TableID `json:",omitempty"`
	Complete time.Time         `json:",omitzero"`

	// The rest is what it replaced. A table that it added is nil.
	Tables   map[catalog.TableID]*catalog.Table `json:",omitempty"`
	Series   map[catalog.TableID]SeriesID       `json:",omitempty"`
	Database *catalog.Database                  `json:",omitempty"`
	Metadata *metadataUndo                      `json:",omitempty"`
}

// Note records what an edit replaces in a catalog.
func (c *Change) Note(before *catalog.Catalog, edit catalog.Edit) {
	if edit.Database != nil && c.Database == nil {
		c.Database = &before.Database
	}
	if edit.Metadata != nil {
		c.Metadata = undoOf(before.Metadata, edit.Metadata)
	}
	note := func(id catalog.TableID, after *catalog.Table) {
		was := before.Table(id)
		if was.IsCutBy(after) {
			c.Cut = append(c.Cut, id)
		}
		if _, noted := c.Tables[id]; !noted && was != after {
			if c.Tables == nil {
				c.Tables = map[catalog.TableID]*catalog.Table{}
			}
			c.Tables[id] = was
		}
	}
	for _, id := range edit.Drop {
		note(id, nil)
	}
	for _, table := range edit.Put {
		note(table.ID, table)
	}
}

// NoteSeries records that a table's series ends.
func (c *Change) NoteSeries(table catalog.TableID, series SeriesID) {
	if c.Series == nil {
		c.Series = map[catalog.TableID]SeriesID{table: series}
	} else if _, noted := c.Series[table]; !noted {
		c.Series[table] = series
	}
}

// Empty reports whether there is nothing to undo.
func (c *Change) Empty() bool {
	return !c.Copied && c.Tables == nil && c.Series == nil && c.Database == nil && c.Metadata == nil
}

// passed reports whether a transaction after the change is among those up to an epoch.
func (c *Change) passed(epoch catalog.Epoch) bool { return epoch > c.last() }

// last returns the last epoch before any transaction that follows the change, or that it is part of.
func (c *Change) last() catalog.Epoch {
	if c.Copied {
		return c.After + 1
	}
	return c.After
}

// counts reports whether the change had been made at a time, by which an epoch was the last.
func (c *Change) counts(at time.Time, epoch catalog.Epoch) bool {
	if c.Committed {
		return c.passed(epoch)
	}
	return !at.Before(c.Seen) && epoch >= c.last()
}

func (c *Change) encode() ([]byte, error) {
	text, err := json.Marshal(c)
	return encoding.AppendCompressed(encoding.AppendCount(nil, len(text)), text), err
}

func decodeChange(data []byte) (*Change, error) {
	r, c := encoding.NewReader(data), new(Change)
	text := r.Compressed(r.Count(encoding.MaxHeapBytes))
	err := r.Finish()
	if err == nil {
		err = json.Unmarshal(text, c)
	}
	if err != nil {
		return nil, deltastore.Damaged(err)
	}
	return c, nil
}

// changesBack visits the changes that are kept, from the newest.
func (l *Ledger) changesBack(r *deltastore.Reading, visit func(*Change) error) error {
	return r.ScanBack(deltastore.KeyOf(keyChange, l.Floor.Change+1), deltastore.KeyOf(keyChange, l.Changes+1), func(_ deltastore.Key, data []byte) error {
		c, err := decodeChange(data)
		if err != nil {
			return err
		}
		return visit(c)
	})
}

// metadataUndo has only what differs, since metadata is large and each DDL statement changes a few lines of it.
type metadataUndo struct {
	Catalogs    map[string]*splice             `json:",omitempty"`
	Definitions map[string]*catalog.Definition `json:",omitempty"`
}

// splice gives a text as another's first Head lines, then Middle, and then its last Tail lines.
type splice struct {
	Head, Tail int
	Middle     string
}

func spliceOf(before, after string) *splice {
	old, now := strings.SplitAfter(before, "\n"), strings.SplitAfter(after, "\n")
	s, common := new(splice), min(len(old), len(now))
	for s.Head < common && old[s.Head] == now[s.Head] {
		s.Head++
	}
	for s.Head+s.Tail < common && old[len(old)-1-s.Tail] == now[len(now)-1-s.Tail] {
		s.Tail++
	}
	s.Middle = strings.Join(old[s.Head:len(old)-s.Tail], "")
	return s
}

func (s *splice) apply(after string) string {
	now := strings.SplitAfter(after, "\n")
	head, tail := min(max(s.Head, 0), len(now)), min(max(s.Tail, 0), len(now))
	return strings.Join(slices.Concat(now[:head], []string{s.Middle}, now[len(now)-tail:]), "")
}

func undoOf(before, after *catalog.Metadata) *metadataUndo {
	if before == nil {
		before = new(catalog.Metadata)
	}
	return &metadataUndo{
		Catalogs:    differences(before.Catalogs, after.Catalogs, spliceOf),
		Definitions: differences(before.Definitions, after.Definitions, func(was, _ catalog.Definition) *catalog.Definition { return &was }),
	}
}

// differences describes each value that a map had and that has changed. It has nil for those that are new.
func differences[V comparable, D any](before, after map[string]V, describe func(was, is V) *D) map[string]*D {
	found := map[string]*D{}
	for key := range after {
		if _, had := before[key]; !had {
			found[key] = nil
		}
	}
	for key, was := range before {
		if is, has := after[key]; !has || is != was {
			found[key] = describe(was, is)
		}
	}
	return found
}

func restore[V, D any](values map[string]V, found map[string]*D, undo func(*D, V) V) {
	for key, difference := range found {
		if difference == nil {
			delete(values, key)
		} else {
			values[key] = undo(difference, values[key])
		}
	}
}

// apply changes metadata that is the caller's own.
func (u *metadataUndo) apply(m *catalog.Metadata) {
	restore(m.Catalogs, u.Catalogs, (*splice).apply)
	restore(m.Definitions, u.Definitions, func(was *catalog.Definition, _ catalog.Definition) catalog.Definition { return *was })
}

func copyOf(m *catalog.Metadata) *catalog.Metadata {
	own := &catalog.Metadata{Catalogs: map[string]string{}, Definitions: map[string]catalog.Definition{}}
	if m != nil {
		maps.Copy(own.Catalogs, m.Catalogs)
		maps.Copy(own.Definitions, m.Definitions)
	}
	return own
}
