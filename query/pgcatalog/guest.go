package pgcatalog

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// Tools know of one database, so the catalogs also list the schemas of the replica's others, each under
// a name by which a query reaches it. Their rows are the guests' own, with other OIDs.

// Guest is another database of the replica.
type Guest struct {
	Name    string
	Catalog *catalog.Catalog
}

// lodger is a guest as one database lists it.
type lodger struct {
	Guest
	system      *System
	path        []string          // with which its sessions begin
	schemas     map[string]string // their names here
	definitions func() map[string]catalog.Definition
	tables      map[string]*catalog.Table // by their OIDs here
}

// shared are the catalogs that have the guests' rows, with the column that holds a row's schema.
var shared = map[string]string{
	"pg_namespace": "oid", "pg_class": "relnamespace", "pg_type": "typnamespace", "pg_constraint": "connamespace", "pg_database": "",
	"pg_attribute": "", "pg_attrdef": "", "pg_index": "", "pg_enum": "", "pg_range": "", "pg_inherits": "", "pg_partitioned_table": "",
	"pg_sequence": "", "pg_rewrite": "", "pg_depend": "", "pg_description": "", "pg_shdescription": "",
}

// GuestOID returns the OID that an object of a database has in the others.
func GuestOID(database string, oid types.OID) types.OID {
	if oid < firstSourceOID && oidText(oid) != publicSchema {
		return oid
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(database))
	return 1<<30 | (types.OID(hash.Sum32())+oid)&(1<<30-1)
}

// With returns the catalogs that list the guests too. open gives a guest's own, and its search path.
func (s *System) With(guests []Guest, open func(*catalog.Catalog) (*System, []string)) *System {
	if len(guests) == 0 {
		return s
	}
	var names string
	for _, g := range guests {
		names += g.Name + "\x00"
	}
	if last, ok := s.hosting.Load(names); ok && slices.EqualFunc(last.(*System).lodgers, guests, func(l *lodger, g Guest) bool { return l.Guest == g }) {
		return last.(*System)
	}
	host := &System{catalog: s.catalog, source: s.source, inferred: s.inferred, own: s}
	for _, g := range guests {
		l := &lodger{Guest: g, schemas: map[string]string{}, tables: map[string]*catalog.Table{}}
		l.system, l.path = open(g.Catalog)
		l.definitions = sync.OnceValue(l.renumberDefinitions)
		for table := range g.Catalog.All() {
			l.tables[l.oid(oidText(table.ID))] = table
		}
		host.lodgers = append(host.lodgers, l)
	}
	host.nameSchemas()
	s.hosting.Store(names, host)
	return host
}

// nameSchemas leaves a guest's schema its name if nothing else has that. Otherwise its main one is named
// after its database, and the rest after both.
func (s *System) nameSchemas() {
	claims, filled := map[string]int{"public": 1}, make([][]string, len(s.lodgers))
	for schema := range s.own.table("pg_namespace").all() {
		claims[schema.text("nspname")]++
	}
	for i, l := range s.lodgers {
		filled[i] = l.filledSchemas()
		for _, name := range filled[i] {
			claims[name]++
		}
		claims[l.Name]++
	}
	for i, l := range s.lodgers {
		main := slices.IndexFunc(l.path, func(name string) bool { return slices.Contains(filled[i], name) })
		for _, name := range filled[i] {
			listed := name
			if main >= 0 && l.path[main] == name && (name == "public" || name == l.Name) && l.Name != "public" && !s.own.HasSchema(l.Name) {
				listed = l.Name
			} else if claims[name] > 1 {
				listed = unclaimed(l.Name+"_"+name, claims)
			}
			l.schemas[name] = listed
		}
	}
}

func unclaimed(name string, claims map[string]int) string {
	for ; claims[string(types.ClipName([]byte(name)))] > 0; name = "_" + name {
	}
	name = string(types.ClipName([]byte(name)))
	claims[name]++
	return name
}

func (l *lodger) filledSchemas() (names []string) {
	for schema := range l.system.table("pg_namespace").fromSource() {
		if oid := schema.text("oid"); l.system.table("pg_class").find("relnamespace", oid).found() || l.system.table("pg_type").find("typnamespace", oid).found() {
			names = append(names, schema.text("nspname"))
		}
	}
	return names
}

// GuestSchema returns the database and the schema that are listed under a name, if they are a guest's.
func (s *System) GuestSchema(listed string) (database, schema string, ok bool) {
	for _, l := range s.lodgers {
		for schema, name := range l.schemas {
			if name == listed {
				return l.Name, schema, true
			}
		}
	}
	return "", "", false
}

// HasOwnSchema is HasSchema without the guests'.
func (s *System) HasOwnSchema(name string) bool { return cmp.Or(s.own, s).HasSchema(name) }

// stored returns the replicated table with an OID, or nil, and the database that has it. The session's has no name.
func (s *System) stored(oid string) (*catalog.Table, Guest) {
	for _, l := range s.lodgers {
		if table := l.tables[oid]; table != nil {
			return table, l.Guest
		}
	}
	return s.catalog.Table(catalog.TableID(oidOf(oid))), Guest{Catalog: s.catalog}
}

func (l *lodger) oid(own string) string { return oidText(GuestOID(l.Name, oidOf(own))) }

// key renumbers the key of a definition, which ends in an OID.
func (l *lodger) key(own string) string {
	at := strings.LastIndexByte(own, ' ') + 1
	return own[:at] + l.oid(own[at:])
}

// list adds the guest's rows of a shared catalog to the host's. Roles and tablespaces are of the guest's server, and stay there.
func (l *lodger) list(name string, host *System, into *table) {
	from := l.system.table(name)
	for r := range from.fromSource() {
		if column := shared[name]; column != "" && l.schemas[l.system.schemaName(r.text(column))] == "" {
			continue
		}
		listed, isGuests := record{}, false
		for _, c := range from.columns {
			value := r.text(c.Name)
			switch typeName := c.Type.TypeName(); {
			case r.isNull(c.Name), strings.HasSuffix(c.Name, "acl"):
				listed[c.Name] = nil
				continue
			case c.Name == "nspname":
				value = l.schemas[value]
			case c.Name == "datname":
				value = l.Name
			case typeName == "pg_node_tree":
				value = l.key(value)
			case c.Type.OID != types.ObjectIDOID && typeName != "regproc":
			case strings.HasSuffix(c.Name, "owner"), c.Name == "datdba":
				value = bootstrapRole
			case strings.HasSuffix(c.Name, "tablespace") && oidOf(value) >= firstSourceOID:
				value = "0"
			case strings.HasSuffix(c.Name, "collation") && value != "0":
				value = cmp.Or(host.table("pg_collation").find("collname", l.system.object("pg_collation", value).text("collname")).text("oid"), defaultCollation)
			case name == "pg_database" && c.Name == "oid", name == "pg_shdescription" && c.Name == "objoid":
				value, isGuests = stableOID("database", l.Name), true
			default:
				isGuests, value = isGuests || l.oid(value) != value, l.oid(value)
			}
			listed[c.Name] = value
		}
		if isGuests {
			into.add(listed)
		}
	}
}

func (l *lodger) renumberDefinitions() map[string]catalog.Definition {
	renumbered := map[string]catalog.Definition{}
	for _, definitions := range []map[string]catalog.Definition{l.system.inferred().definitions, l.system.source.Definitions} {
		for key, d := range definitions {
			renumbered[l.key(key)] = d
		}
	}
	return renumbered
}

// requalify gives the names in one of the guest's definitions the schemas under which they are listed.
func (l *lodger) requalify(sql string) string {
	rename := func(name string) string {
		for schema, listed := range l.schemas {
			if rest, ok := strings.CutPrefix(name, quote(schema)+"."); ok {
				return quote(listed) + "." + rest
			}
		}
		return name
	}
	return qualifiable.ReplaceAllStringFunc(sql, func(token string) string {
		m := qualifiable.FindStringSubmatch(token)
		if literalType, before := m[2], m[5]; literalType == "" {
			return before + rename(token[len(before):])
		}
		return "'" + rename(token[1:])
	})
}
