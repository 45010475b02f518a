package pgcatalog_test

import (
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
	"pilaster/query"
	"pilaster/safets/safetstest"
	"pilaster/server/pgwire"
	"pilaster/tests/answer"
	"pilaster/tests/twin"
)

func TestTablesAreDescribedWithoutMetadata(t *testing.T) {
	postgres := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	pgtest.Exec(t, postgres, `CREATE SCHEMA shop; CREATE TYPE size AS ENUM ('s', 'l');
		CREATE TABLE shop."Items" (kind varchar(5), id int, price numeric(8, 2) NOT NULL, tags text[], PRIMARY KEY (id, kind));
		CREATE TABLE shirts (fit size, made timestamptz)`)
	known := twin.Copy(t, postgres).Current().Catalog
	bare := new(catalog.Catalog).Apply(catalog.Edit{Database: &known.Database, Put: known.Tables()})
	pilaster := pgtest.Connect(t, twin.Serve(t, &query.Database{Name: known.Database.Name, Clock: safetstest.Clock(bare, nil)}, pgwire.Options{}))
	for _, sql := range []string{
		"SELECT nspname, current_schema FROM pg_namespace",
		"SELECT schemaname, tablename, hasindexes FROM pg_tables WHERE schemaname IN ('shop', 'public')",
		`SELECT table_name, column_name, ordinal_position, is_nullable, data_type, udt_name, character_maximum_length, numeric_scale
			FROM information_schema.columns WHERE table_schema IN ('shop', 'public')`,
		"SELECT * FROM information_schema.key_column_usage WHERE table_schema = 'shop'",
		"SELECT indexdef FROM pg_indexes WHERE schemaname = 'shop'",
		`SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'shop."Items"'::regclass AND contype = 'p'`,
		"SELECT enumtypid::regtype, enumlabel, 's'::size FROM pg_enum ORDER BY enumsortorder",
		"SELECT pg_get_userbyid(datdba), pg_encoding_to_char(encoding) FROM pg_database WHERE datname = current_database()",
	} {
		want, err := answer.Fetch(t.Context(), postgres, sql)
		check(t, err)
		got, err := answer.Fetch(t.Context(), pilaster, sql)
		check(t, err)
		if err := answer.Compare(sql, want, got); err != nil || len(want.Rows) == 0 {
			t.Errorf("%s\n%v", sql, err)
		}
	}
}
