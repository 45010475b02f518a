// Package metadata mirrors a PostgreSQL database's own rows in the system catalogs, and the
// definitions that it prints for its objects. Connections must have an empty search path.
package metadata

import (
	"cmp"
	"context"
	_ "embed" // for the queries
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/internal/catalog"
)

var (
	//go:embed digest.sql
	digestSQL string
	//go:embed definitions.sql
	definitionsSQL string
)

const (
	// Printing a definition takes a reader's lock on its tables. The wait is far below
	// deadlock_timeout, so that in a deadlock it is never the source's own work that fails.
	beginSQL = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '100ms'; SET LOCAL search_path = ''"

	lockedSQL = `SELECT ARRAY(SELECT DISTINCT relation FROM pg_locks
		WHERE mode = 'AccessExclusiveLock' AND relation IN ` + relations + ` AND database = ` + database + ` ORDER BY 1)`

	// Printing a view, a policy or a partition's constraint keeps its locks. They are given back after every
	// few hundred, so that they never fill the source's table of locks.
	sharesSQL = "SELECT 1 + count(*) / 250 FROM pg_class WHERE oid >= 16384 AND (relkind IN ('v', 'm') OR relispartition OR relrowsecurity)"

	// A list without items still has a row, since no row would mean the grants that an object begins with.
	builtinGrantsSQL = `SELECT object, item FROM (
		SELECT 'pg_class ' || relname, relacl FROM pg_class WHERE oid < 16384 AND relkind IN ('r', 'v')
		UNION ALL SELECT 'pg_proc ' || proname || ' ' || proargtypes::text, proacl FROM pg_proc WHERE oid < 16384
		UNION ALL SELECT 'pg_namespace ' || nspname, nspacl FROM pg_namespace WHERE nspname IN ('pg_catalog', 'information_schema')
	) objects (object, acl) LEFT JOIN LATERAL unnest(acl::text[]) item ON true WHERE acl IS NOT NULL ORDER BY 1, 2`

	builtinDigestSQL = `SELECT sum(hashtextextended(xmin::text, 0))::text FROM (SELECT xmin FROM pg_class WHERE oid < 16384 AND relacl IS NOT NULL
		UNION ALL SELECT xmin FROM pg_proc WHERE oid < 16384 AND proacl IS NOT NULL) granted`
	// builtinInterval spaces those digests. One costs twice what that of the source's own objects does, for which strong reads wait.
	builtinInterval = time.Second / 2

	// Version 14 has no column prqual.
	filteredSQL = `SELECT coalesce(string_agg(prrelid::text || E'\n', '' ORDER BY prrelid), '') FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
		WHERE pubname = $1 AND to_jsonb(r) ->> 'prqual' IS NOT NULL`

	columnsSQL = `SELECT relname, attname, atttypid::regtype::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE relnamespace = 11 AND relname = ANY ($1) AND attnum > 0 AND has_table_privilege(c.oid, 'SELECT') ORDER BY attnum`
)

// Version tells whether the metadata has to be read again. The zero Version says that it has.
type Version struct {
	own, builtin digest
	builtinAt    time.Time
	// locked lists the relations that were locked, if that kept any definition from being read.
	locked []uint32
}

// digest is a value that changes with some catalog rows, and the snapshot in which it was last found the same.
type digest struct{ value, visibility string }

func (d *digest) holds(ctx context.Context, conn *pgx.Conn, sql, visibility string) (bool, error) {
	if visibility == d.visibility {
		return true, nil
	}
	var value string
	if err := conn.QueryRow(ctx, sql).Scan(&value); err != nil || value != d.value {
		return false, err
	}
	d.visibility = visibility
	return true, nil
}

// Check reports whether the metadata is still as it was read. It looks at the catalogs only
// if anything has committed since.
func (v *Version) Check(ctx context.Context, conn *pgx.Conn) (current bool, err error) {
	if v.locked != nil {
		var locked []uint32
		if err := conn.QueryRow(ctx, lockedSQL).Scan(&locked); err != nil || !slices.Equal(locked, v.locked) {
			return false, err
		}
	}
	var visibility string
	if err := conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&visibility); err != nil {
		return false, err
	}
	if now := time.Now(); now.Sub(v.builtinAt) >= builtinInterval {
		if current, err = v.builtin.holds(ctx, conn, builtinDigestSQL, visibility); !current {
			return false, err
		}
		v.builtinAt = now
	}
	return v.own.holds(ctx, conn, digestSQL, visibility)
}

// Read returns the database's metadata. Rather than wait for a relation that is locked, it
// takes that relation's definitions from known, which may be nil, if they have not been replaced.
func Read(ctx context.Context, conn *pgx.Conn, known *catalog.Metadata) (m *catalog.Metadata, v Version, err error) {
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: beginSQL}, func(pgx.Tx) error {
		if err := conn.QueryRow(ctx, digestSQL).Scan(&v.own.value); err != nil {
			return err
		}
		if err := conn.QueryRow(ctx, builtinDigestSQL).Scan(&v.builtin.value); err != nil {
			return err
		}
		if m, err = copyCatalogs(ctx, conn, func(c mirror) string { return c.own }); err != nil {
			return err
		}
		if m.Catalogs[catalog.BuiltinGrants], err = copyOut(ctx, conn, []string{"object", "item"}, builtinGrantsSQL); err != nil {
			return err
		}
		v.locked, err = readOwnDefinitions(ctx, conn, m, cmp.Or(known, m))
		return err
	})
	if err != nil {
		return nil, Version{own: v.own, builtin: v.builtin}, fmt.Errorf("read the source's metadata: %w", err)
	}
	return m, v, nil
}

// readOwnDefinitions returns the relations that are locked, if any of them kept a definition from being read.
func readOwnDefinitions(ctx context.Context, conn *pgx.Conn, m, known *catalog.Metadata) (obstacles []uint32, err error) {
	var locked []uint32
	var shares int
	if err := conn.QueryRow(ctx, "SELECT ("+lockedSQL+"), ("+sharesSQL+")").Scan(&locked, &shares); err != nil {
		return nil, err
	}
	err = conn.PgConn().Exec(ctx, "SAVEPOINT unlocked").Close()
	for share := 0; share < shares && err == nil; share++ {
		var skipped map[string]string
		if skipped, err = readDefinitions(ctx, conn, m, definitionsSQL, locked, shares, share); err == nil {
			err = conn.PgConn().Exec(ctx, "ROLLBACK TO unlocked").Close()
		}
		for key, version := range skipped {
			obstacles = locked
			if before, ok := known.Definitions[key]; ok && before.Version == version {
				m.Definitions[key] = before
			}
		}
	}
	return obstacles, err
}

// Builtin returns the metadata of the objects that come with the server.
func Builtin(ctx context.Context, conn *pgx.Conn) (*catalog.Metadata, error) {
	m, err := copyCatalogs(ctx, conn, func(c mirror) string { return c.builtin })
	if err != nil {
		return nil, err
	}
	var keywords string
	err = conn.QueryRow(ctx, `SELECT 'VALUES ' || string_agg(format('(%L, %L, %L::bool, %L, %L)', word, catcode, barelabel, catdesc, baredesc), ', ')
		FROM pg_get_keywords()`).Scan(&keywords)
	if err != nil {
		return nil, err
	}
	m.Definitions["keywords"] = catalog.Definition{Plain: keywords}
	_, err = readDefinitions(ctx, conn, m, `SELECT kind || ' ' || oid, false, text, text, '' FROM pg_proc, LATERAL (VALUES
		('arguments', pg_get_function_arguments(oid)), ('result', pg_get_function_result(oid)),
		('identity arguments', pg_get_function_identity_arguments(oid))) part (kind, text) WHERE `+builtin)
	return m, err
}

// copyCatalogs asks the server which columns it has, since that depends on its version. It
// passes over the catalogs that the role may not read.
func copyCatalogs(ctx context.Context, conn *pgx.Conn, condition func(mirror) string) (*catalog.Metadata, error) {
	var names []string
	byName := map[string]mirror{}
	for _, c := range mirrors {
		if condition(c) != "" {
			names, byName[c.name] = append(names, c.name), c
		}
	}
	headers, lists := map[string][]string{}, map[string][]string{}
	var name, column, typeName string
	rows, _ := conn.Query(ctx, columnsSQL, names)
	_, err := pgx.ForEachRow(rows, []any{&name, &column, &typeName}, func() error {
		if c := byName[name]; !slices.Contains(strings.Fields(c.omit), column) {
			lists[name] = append(lists[name], c.expression(column, typeName))
			if present, ok := renamed[column]; ok {
				column = present
			}
			headers[name] = append(headers[name], column)
		}
		return nil
	})
	m := &catalog.Metadata{Catalogs: map[string]string{}, Definitions: map[string]catalog.Definition{}}
	for name, list := range lists {
		if err != nil {
			break
		}
		m.Catalogs[name], err = copyOut(ctx, conn, headers[name], fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s",
			strings.Join(list, ", "), name, condition(byName[name]), byName[name].key))
	}
	return m, err
}

// copyOut returns a query's rows as Metadata has a catalog's.
func copyOut(ctx context.Context, conn *pgx.Conn, header []string, query string) (string, error) {
	var text strings.Builder
	text.WriteString(strings.Join(header, "\t") + "\n")
	_, err := conn.PgConn().CopyTo(ctx, &text, "COPY ("+query+") TO STDOUT")
	return text.String(), err
}

// AddFilters notes in metadata that has just been read which tables a publication has only some rows of.
func AddFilters(ctx context.Context, conn *pgx.Conn, m *catalog.Metadata, publication string) error {
	var oids string
	err := conn.QueryRow(ctx, filteredSQL, publication).Scan(&oids)
	m.Catalogs[catalog.FilteredTables] = "oid\n" + oids
	return err
}

func (c mirror) expression(column, typeName string) string {
	quoted := pgx.Identifier{column}.Sanitize()
	switch typeName {
	case "regproc":
		return quoted + "::oid"
	case "pg_node_tree":
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN '%s ' || %s END", quoted, column, c.key)
	}
	return quoted
}

// readDefinitions adds to m, and returns the keys and versions of the definitions that it could not wait for.
func readDefinitions(ctx context.Context, conn *pgx.Conn, m *catalog.Metadata, sql string, args ...any) (skipped map[string]string, err error) {
	skipped = map[string]string{}
	var key, version string
	var waits bool
	var plain, pretty *string
	rows, _ := conn.Query(ctx, sql, args...)
	_, err = pgx.ForEachRow(rows, []any{&key, &waits, &plain, &pretty, &version}, func() error {
		switch {
		case waits:
			skipped[key] = version
		case plain == nil:
		case pretty == nil || *pretty == *plain:
			m.Definitions[key] = catalog.Definition{Plain: *plain, Version: version}
		default:
			m.Definitions[key] = catalog.Definition{Plain: *plain, Pretty: *pretty, Version: version}
		}
		return nil
	})
	return skipped, err
}
