package replica

import (
	"pilaster/query"
	"pilaster/query/access"
	"pilaster/query/bind"
)

// gated is a source whose own roles log in to the replica.
type gated interface{ Gate() access.Gate }

// TakesWrites reports whether a source's roles can write to it through the replica.
func TakesWrites(url string) bool {
	k, _ := kindOf(url)
	return k == postgresKind
}

// public lets every login read some columns of a view. Reasons and errors are never among them, as they may quote a row.
func public(view *bind.SystemView, columns ...string) *bind.SystemView {
	view.Public = columns
	return view
}

// admitRoles lets the source's roles log in to its database, if it has any.
func (m *member) admitRoles(d *query.Database) *query.Database {
	if source, ok := m.source.(gated); ok {
		d.Gate, d.Grants, d.RefreshGrants = source.Gate(), m.follower.Grants, m.follower.RefreshGrants
	}
	return d
}
