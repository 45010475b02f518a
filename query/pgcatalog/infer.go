package pgcatalog

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// inference describes what a source's metadata leaves out, from what replication knows of it.
type inference struct {
	rows        map[string][]record
	definitions map[string]catalog.Definition

	source *catalog.Metadata
	known  map[string]map[string]string // by catalog, the OID for each value of its key
}

func infer(c *catalog.Catalog, source *catalog.Metadata, logins []string) *inference {
	n := &inference{
		rows: map[string][]record{}, definitions: map[string]catalog.Definition{}, source: source, known: map[string]map[string]string{},
	}
	if source.Catalogs["pg_roles"] == "" {
		n.role("postgres", bootstrapRole, false)
	}
	for _, login := range logins {
		n.role(login, stableOID("role", login), true)
	}
	_, locale, _ := strings.Cut(string(c.Database.Collation), ":")
	if locale == "" {
		locale = "C"
	}
	if source.Catalogs["pg_database"] == "" {
		n.add("pg_database", "datname", record{
			"oid": stableOID("database", c.Database.Name), "datname": c.Database.Name, "datdba": bootstrapRole, "encoding": utf8Encoding,
			"datallowconn": true, "datconnlimit": -1, "dattablespace": 1663, "datcollate": locale, "datctype": locale,
		})
	}
	if source.Catalogs["pg_namespace"] == "" {
		n.schema("public")
	}
	for _, table := range c.Tables() {
		if !table.Unlisted {
			n.table(table)
		}
	}
	return n
}

// stableOID makes up an OID that lasts as long as the name does. It is high, where a source's
// own seldom are, but fits the signed integers that some clients read OIDs into.
func stableOID(parts ...any) string {
	hash := fnv.New32a()
	_, _ = fmt.Fprintln(hash, parts...)
	return oidText(1<<30 | hash.Sum32()>>2)
}

// add adds a row, unless the catalog has one with the same key. It returns the OID of either.
func (n *inference) add(name, key string, r record) (oid string, added bool) {
	known := n.known[name]
	if known == nil {
		known = map[string]string{}
		for field := range catalog.CopyRows(n.source.Catalogs[name]) {
			value, _ := field(key)
			known[unescape.Replace(value)], _ = field("oid")
		}
		n.known[name] = known
	}
	value := fmt.Sprint(r[key])
	if oid, ok := known[value]; ok {
		return oid, false
	}
	known[value], n.rows[name] = fmt.Sprint(r["oid"]), append(n.rows[name], r)
	return known[value], true
}

func (n *inference) role(name, oid string, login bool) {
	n.add("pg_roles", "rolname", record{
		"oid": oid, "rolname": name, "rolsuper": !login, "rolinherit": true, "rolcreaterole": false, "rolcreatedb": false,
		"rolcanlogin": login, "rolreplication": false, "rolconnlimit": -1, "rolbypassrls": false,
	})
}

func (n *inference) schema(name string) string {
	oid := publicSchema
	if name != "public" {
		oid = stableOID("schema", name)
	}
	oid, _ = n.add("pg_namespace", "nspname", record{"oid": oid, "nspname": name, "nspowner": bootstrapRole})
	return oid
}

const (
	heapMethod  = 2
	btreeMethod = 403
)

func (n *inference) table(t *catalog.Table) {
	kind := "r"
	if t.Clone != nil { // whose partitions are hidden
		t = new(*t)
		t.Virtual, t.Children = false, nil
	}
	if t.Virtual {
		kind = "p"
	}
	class := record{
		"oid": t.ID, "relname": t.Name, "relowner": bootstrapRole, "relkind": kind, "relam": heapMethod, "relnatts": len(t.Columns),
		"relhasindex": len(t.PrimaryKey) > 0, "relhassubclass": len(t.Children) > 0,
	}
	if _, added := n.add("pg_class", "oid", class); !added {
		return
	}
	schema := n.schema(t.Schema)
	class["relnamespace"] = schema
	for _, c := range t.Columns {
		n.attribute(t.ID, int(c.ID), c)
		n.enum(schema, c.Type)
	}
	for _, child := range t.Children {
		n.rows["pg_inherits"] = append(n.rows["pg_inherits"], record{"inhrelid": child, "inhparent": t.ID, "inhseqno": 1})
	}
	if len(t.PrimaryKey) > 0 {
		n.primaryKey(t, schema)
	}
}

func (n *inference) attribute(relation any, number int, c catalog.Column) {
	collation := "0"
	if c.Type.IsCollatable() {
		collation = defaultCollation
	}
	n.rows["pg_attribute"] = append(n.rows["pg_attribute"], record{
		"attrelid": relation, "attname": c.Name, "attnum": number, "atttypid": c.Type.OID, "atttypmod": c.Type.Mod, "attlen": c.Type.Length(),
		"attnotnull": c.NotNull, "attcollation": collation, "attstorage": "p", "attalign": "i",
	})
}

func (n *inference) enum(schema string, t types.Type) {
	if !t.IsEnum() {
		return
	}
	_, added := n.add("pg_type", "oid", record{
		"oid": t.OID, "typname": t.Opaque.Name, "typnamespace": schema, "typowner": bootstrapRole, "typlen": t.Length(), "typbyval": true,
		"typtype": "e", "typcategory": "E", "typisdefined": true, "typdelim": ",", "typtypmod": -1, "typalign": "i", "typstorage": "p",
	})
	for i, label := range t.Opaque.Labels {
		if added {
			n.rows["pg_enum"] = append(n.rows["pg_enum"],
				record{"oid": stableOID("label", t.OID, label), "enumtypid": t.OID, "enumsortorder": i + 1, "enumlabel": label})
		}
	}
}

func (n *inference) primaryKey(t *catalog.Table, schema string) {
	name, index, constraint := t.Name+"_pkey", stableOID("index", t.ID), stableOID("key", t.ID)
	var names, numbers []string
	for i, ordinal := range t.PrimaryKey {
		c := t.Columns[ordinal]
		names, numbers = append(names, quote(c.Name)), append(numbers, fmt.Sprint(c.ID))
		n.attribute(index, i+1, c)
		n.definitions[fmt.Sprint("index ", i+1, " ", index)] = catalog.Definition{Plain: names[i]}
	}
	zeros := strings.Join(slices.Repeat([]string{"0"}, len(names)), " ")
	n.add("pg_class", "oid", record{
		"oid": index, "relname": name, "relnamespace": schema, "relowner": bootstrapRole, "relkind": "i", "relam": btreeMethod, "relnatts": len(names),
	})
	n.rows["pg_index"] = append(n.rows["pg_index"], record{
		"indexrelid": index, "indrelid": t.ID, "indnatts": len(names), "indnkeyatts": len(names), "indisunique": true, "indisprimary": true,
		"indimmediate": true, "indisvalid": true, "indisready": true, "indislive": true,
		"indkey": strings.Join(numbers, " "), "indcollation": zeros, "indclass": zeros, "indoption": zeros,
	})
	n.rows["pg_constraint"] = append(n.rows["pg_constraint"], record{
		"oid": constraint, "conname": name, "connamespace": schema, "contype": "p", "conrelid": t.ID, "conindid": index,
		"conkey": "{" + strings.Join(numbers, ",") + "}", "confupdtype": " ", "confdeltype": " ", "confmatchtype": " ",
	})
	list := strings.Join(names, ", ")
	n.definitions["constraint "+constraint] = catalog.Definition{Plain: "PRIMARY KEY (" + list + ")"}
	n.definitions["index "+index] = catalog.Definition{
		Plain: fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s.%s USING btree (%s)", quote(name), quote(t.Schema), quote(t.Name), list),
	}
}

func (n *inference) describes(table catalog.TableID) bool {
	return slices.ContainsFunc(n.rows["pg_class"], func(r record) bool { return r["oid"] == table })
}
