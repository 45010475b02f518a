package query

import (
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"pilaster/internal/sqlerr"
)

// commandNames names the statements whose kind of node does not.
var commandNames = map[string]string{
	"Create": "CREATE TABLE", "Index": "CREATE INDEX", "View": "CREATE VIEW", "Rule": "CREATE RULE",
	"CreateSeq": "CREATE SEQUENCE", "AlterSeq": "ALTER SEQUENCE", "CreateTrig": "CREATE TRIGGER",
	"Createdb": "CREATE DATABASE", "Dropdb": "DROP DATABASE", "CreateStats": "CREATE STATISTICS",
	"CreateEnum": "CREATE TYPE", "CreateRange": "CREATE TYPE", "CompositeType": "CREATE TYPE", "AlterEnum": "ALTER TYPE",
	"Truncate": "TRUNCATE TABLE", "Lock": "LOCK TABLE", "RefreshMatView": "REFRESH MATERIALIZED VIEW",
	"CheckPoint": "CHECKPOINT", "SecLabel": "SECURITY LABEL",
	"Define": "CREATE", "Rename": "ALTER",
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// refuse returns the error for a statement that a replica does not run.
func refuse(node *pg.Node) error {
	switch name := commandName(node); {
	case node.GetDoStmt() != nil, node.GetLoadStmt() != nil:
		return sqlerr.Unsupported("%s", name)
	default:
		return readOnly(name)
	}
}

func readOnly(command string) error {
	return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command).
		WithHint("Pilaster is a read-only replica. Send writes to the source.")
}

func commandName(node *pg.Node) string {
	switch {
	case node.GetDropStmt() != nil:
		object := strings.TrimPrefix(node.GetDropStmt().RemoveType.String(), "OBJECT_")
		return "DROP " + strings.ReplaceAll(object, "_", " ")
	case node.GetGrantStmt() != nil && !node.GetGrantStmt().IsGrant:
		return "REVOKE"
	case node.GetVacuumStmt() != nil && !node.GetVacuumStmt().IsVacuumcmd:
		return "ANALYZE"
	}
	message := node.ProtoReflect()
	kind := strings.TrimSuffix(message.WhichOneof(message.Descriptor().Oneofs().Get(0)).JSONName(), "Stmt")
	if name, ok := commandNames[kind]; ok {
		return name
	}
	return strings.ToUpper(wordStart.ReplaceAllString(kind, " $0"))
}
