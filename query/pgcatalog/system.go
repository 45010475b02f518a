// Package pgcatalog is pg_catalog and information_schema: their relations, the functions that
// describe objects, and the look-up of the source's views, functions and types by name.
//
// A catalog's rows are PostgreSQL 18's own, followed by those that the source gave. The views
// over the catalogs are written in SQL, and the binder expands them as it does the source's.
package pgcatalog

import (
	"bytes"
	"compress/gzip"
	_ "embed" // builtin.json.gz
	"encoding/json"
	"strconv"
	"sync"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/query/access"
	"pilaster/query/parse"
)

// The OIDs that are the same in every database.
const (
	catalogSchema    = "11"
	publicSchema     = "2200"
	bootstrapRole    = "10"
	defaultCollation = "100"
	firstSourceOID   = 16384
)

// The objects that come with PostgreSQL 18. See TestBuiltinsMatchPostgres.
//
//go:embed builtin.json.gz
var builtinFile []byte

var builtin = sync.OnceValue(func() (m *catalog.Metadata) {
	text, err := gzip.NewReader(bytes.NewReader(builtinFile))
	if err == nil {
		err = json.NewDecoder(text).Decode(&m)
	}
	if err != nil {
		panic(err)
	}
	return m
})

// layouts has the columns of the relations in pg_catalog, without which no row can be read.
var layouts = sync.OnceValue(func() map[string][]catalog.Column {
	names, columns := map[string]string{}, map[string][]catalog.Column{}
	for field := range catalog.CopyRows(builtin().Catalogs["pg_class"]) {
		if schema, _ := field("relnamespace"); schema == catalogSchema {
			oid, _ := field("oid")
			names[oid], _ = field("relname")
		}
	}
	for field := range catalog.CopyRows(builtin().Catalogs["pg_attribute"]) {
		get := func(column string) string {
			value, _ := field(column)
			return value
		}
		number, _ := strconv.Atoi(get("attnum"))
		if name := names[get("attrelid")]; name != "" && number > 0 {
			t, _ := types.ByOID(oidOf(get("atttypid")))
			columns[name] = append(columns[name],
				catalog.Column{ID: catalog.ColumnID(number), Name: get("attname"), Type: t, NotNull: get("attnotnull") == "t"})
		}
	}
	return columns
})

// Warm reads the built-in objects, for which the first query would wait.
func Warm() { layouts() }

// System is the system catalogs that go with one catalog.Catalog. It builds each when that is
// first needed, and is safe for concurrent use.
type System struct {
	// Today, if set before the System is used, has the present names of tables, by which patterns choose them.
	Today *catalog.Catalog

	catalog  *catalog.Catalog
	source   *catalog.Metadata
	inferred func() *inference
	roles    func() *access.Roles

	tables, types, statements, derived sync.Map

	hosting sync.Map // the last that With made, by the names of its guests
	own     *System  // in that one: the same without the guests
	lodgers []*lodger
}

// NewSystem returns the system catalogs of a database that has the given logins beside its source's roles.
func NewSystem(c *catalog.Catalog, logins ...string) *System {
	s := &System{catalog: c, source: c.Metadata}
	if s.source == nil {
		s.source = new(catalog.Metadata)
	}
	s.inferred = sync.OnceValue(func() *inference { return infer(c, s.source, logins) })
	s.roles = sync.OnceValue(s.readRoles)
	return s
}

// remember returns compute's result, which is kept under key.
func remember[T any](results *sync.Map, key string, compute func() T) T {
	once, ok := results.Load(key)
	if !ok {
		once, _ = results.LoadOrStore(key, sync.OnceValue(compute))
	}
	return once.(func() T)()
}

func (s *System) table(name string) *table {
	if _, isShared := shared[name]; s.own != nil && !isShared {
		return s.own.table(name)
	}
	return remember(&s.tables, name, func() *table {
		t := newTable(layouts()[name])
		t.addCopy(builtin().Catalogs[name])
		t.builtins = t.len()
		t.addCopy(s.source.Catalogs[name])
		t.described = t.len()
		for _, r := range s.inferred().rows[name] {
			t.add(r)
		}
		for _, l := range s.lodgers {
			l.list(name, s, t)
		}
		return t
	})
}

func (s *System) object(catalog, oid string) row { return s.table(catalog).find("oid", oid) }

func (s *System) schemaOID(name string) string {
	return s.table("pg_namespace").find("nspname", name).text("oid")
}

func (s *System) schemaName(oid string) string { return s.object("pg_namespace", oid).text("nspname") }

// attributes returns a relation's columns, without the dropped ones and the system's.
func (s *System) attributes(relation string) (list []row) {
	for _, a := range s.table("pg_attribute").where("attrelid", relation) {
		if a.int("attnum") > 0 && !a.bool("attisdropped") {
			list = append(list, a)
		}
	}
	return list
}

// definition returns SQL in which every name is qualified.
func (s *System) definition(key string, pretty bool) (string, bool) {
	for _, definitions := range []map[string]catalog.Definition{s.source.Definitions, builtin().Definitions, s.inferred().definitions} {
		if d, ok := definitions[key]; ok {
			return form(d, pretty), true
		}
	}
	for _, l := range s.lodgers {
		if d, ok := l.definitions()[key]; ok {
			return l.requalify(form(d, pretty)), true
		}
	}
	return "", false
}

func form(d catalog.Definition, pretty bool) string {
	if pretty && d.Pretty != "" {
		return d.Pretty
	}
	return d.Plain
}

// Parse parses the text of a definition once. Callers share the result, and must not modify it.
func (s *System) Parse(sql string) ([]parse.Statement, error) {
	type outcome struct {
		statements []parse.Statement
		err        error
	}
	o := remember(&s.statements, sql, func() (o outcome) {
		o.statements, o.err = parse.Statements(sql)
		return o
	})
	return o.statements, o.err
}
