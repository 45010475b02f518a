// Package bind gives a parsed query its meaning by Postgres's rules: it resolves names,
// types, operators and collations, checks grouping, and makes the plan tree.
package bind

import (
	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/parse"
	"pilaster/query/plan"
)

// SystemView is a relation that is computed when a statement reads it.
type SystemView struct {
	Schema, Name string
	Columns      []catalog.Column
	Load         func(*catalog.Catalog) ([][]types.Value, error)
}

// Env is what a statement's meaning depends on.
type Env struct {
	Catalog *catalog.Catalog
	// SearchPath lists schemas, with $user already replaced. pg_catalog is implied.
	SearchPath []string
	Views      []*SystemView
	// ParamTypes are the types that the client declared. A zero or missing one is inferred.
	ParamTypes []types.OID
	// Format serves to check literals. The result does not depend on it.
	Format *types.Format
}

// Origin is the table column that a result column shows unchanged, or zero.
type Origin struct {
	Table  catalog.TableID
	Column catalog.ColumnID
}

// Statement is a bound query. Names and Origins are parallel to Query.Result.
type Statement struct {
	Query      *plan.Query
	Names      []string
	Origins    []Origin
	ParamTypes []types.Type
}

// Select binds a SELECT, VALUES or TABLE statement.
func Select(stmt parse.Statement, env *Env) (*Statement, error) {
	return nil, sqlerr.Unsupported("queries")
}
