package catalog

import "slices"

// Frozen says which rows a clone has: those that a series of its origin had at an epoch.
type Frozen struct {
	Series uint64
	Epoch  Epoch
	// Passing has those of them that were made and deleted within one batch.
	Passing []byte `json:",omitempty"`
	// Generated has the omitted columns as the source computed them then.
	Generated []Generated `json:",omitempty"`
}

// Generated is a generated column that the source does not send.
type Generated struct {
	Column
	SQL    string // for an empty search path
	Stored bool
}

// Family returns a table and its descendants, each once. It has nil for one that find does not know.
func Family(id TableID, find func(TableID) *Table) (family []*Table) {
	ids, seen := []TableID{id}, map[TableID]bool{id: true}
	for i := 0; i < len(ids); i++ {
		table := find(ids[i])
		if family = append(family, table); table == nil {
			continue
		}
		for _, child := range table.Children {
			if !seen[child] {
				ids, seen[child] = append(ids, child), true
			}
		}
	}
	return family
}

// IsCutBy reports whether a table, in becoming another or nil, may lack changes that the source made to it before.
// It does if it stops taking them, or gains a child that took none.
func (t *Table) IsCutBy(after *Table) bool {
	if t == nil || t.State != Streaming || t.Halted {
		return false
	}
	return after == nil || after.State != Streaming || after.Halted ||
		!slices.Equal(t.Children, after.Children) && slices.ContainsFunc(after.Children, func(id TableID) bool { return !slices.Contains(t.Children, id) })
}
