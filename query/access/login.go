// Package access says who a session is, and what a source's roles, grants and policies let it read.
package access

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/types"
)

// Login is what a client has proved itself to be. A nil Login is the built-in one, which may do anything.
type Login struct {
	// Role is a role of the source of the session's database, or 0 for a user of the config file.
	Role types.OID
	// Connect opens a connection to the source as Role, with the given startup parameters. It is nil without a Role.
	Connect func(ctx context.Context, params map[string]string) (*pgconn.PgConn, error)
}
