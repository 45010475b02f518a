// Package access says who a session is, and what a source's roles and grants let it do.
package access

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// BuiltIn is the name of the login that administers the replica. It is never a role of a source, even if one has that name.
const BuiltIn = "pilaster"

// Login is what a client has proved itself to be. A nil Login is the built-in one.
type Login struct {
	// Role is a role of the source of the session's database. Either it or Reader is set.
	Role   types.OID
	Reader *Reader

	// Settings are those with which the role's sessions begin at the source, by names in lower case.
	Settings map[string]string
	// Fixed lists the settings that only a superuser may change there.
	Fixed []string
	// Connect opens a connection to the source as Role, with the given startup parameters. It is nil without a Role.
	Connect func(ctx context.Context, params map[string]string) (*pgconn.PgConn, error)
}

// Identity returns who a session of the login is at first.
func (l *Login) Identity() Identity {
	if l == nil {
		return Identity{}
	}
	// A role cannot give itself a default for a setting that the source does not know.
	return Identity{Session: l.Role, Role: l.Role, Reader: l.Reader, ComputesViews: strings.EqualFold(l.Settings["pilaster.materialized_views"], "compute")}
}

// Gate has a source check the passwords of its roles.
type Gate interface {
	// LogIn returns a Login that has the values of the named settings too.
	LogIn(ctx context.Context, user, password string, settings []string) (*Login, error)
}

// Reader is a user of the config file.
type Reader struct {
	Name      string
	Databases []string
	// Choose returns those of a database's tables that it may read.
	Choose func([]*catalog.Table) map[catalog.TableID]bool
}

// Identity is who a statement runs as. The zero Identity is the built-in login.
type Identity struct {
	// Session and Role are session_user and current_user, where those are roles of the source.
	Session, Role types.OID
	Reader        *Reader
	// NoRowSecurity has a statement fail where a policy would apply.
	NoRowSecurity bool
	// ComputesViews is set if the source lets the login see materialized views ahead of their refresh.
	ComputesViews bool
}

// IsBuiltIn reports whether it is the built-in login, acting as itself.
func (i Identity) IsBuiltIn() bool { return i.Role == 0 && i.Reader == nil }

// Visits reports whether it may know of a database other than its session's.
func (i Identity) Visits(database string) bool {
	return i.Role == 0 && (i.Reader == nil || slices.Contains(i.Reader.Databases, database))
}
