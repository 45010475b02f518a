package pgcatalog

import (
	"slices"
	"strconv"

	"pilaster/internal/types"
	"pilaster/query/function"
)

func init() {
	defineText("pg_describe_object (oid oid int4) text", func(s *Scope, r *function.Row) (string, error) {
		if arg(r, 0) == "0" && arg(r, 1) == "0" {
			return "", function.ErrNull
		}
		return s.describe(s.object("pg_class", arg(r, 0)).text("relname"), arg(r, 1), r.Word(2))
	})
}

var relationNouns = map[string]string{
	"r": "table", "p": "table", "v": "view", "m": "materialized view", "i": "index", "I": "index", "S": "sequence",
	"c": "composite type", "f": "foreign table",
}

// plainKinds are described by their noun and name alone.
var plainKinds = []kind{
	collationKind, configKind, dictionaryKind, schemaKind, roleKind, databaseKind, languageKind, tablespaceKind, serverKind, wrapperKind,
	{catalog: "pg_extension", name: "extname", noun: "extension"}, {catalog: "pg_am", name: "amname", noun: "access method"},
}

// describe names an object of a catalog, or a column of a relation, in words.
func (s *Scope) describe(catalog, oid string, column int64) (string, error) {
	if catalog == "pg_authid" {
		catalog = roleKind.catalog
	}
	if _, given := builtin().Catalogs[catalog]; !given && !slices.Contains(sourceOnly, catalog) {
		return orNull("", false)
	}
	o := s.object(catalog, oid)
	if !o.found() {
		return orNull("", false)
	}
	within := func(part, relation string, column int64) (string, error) {
		whole, err := s.describe("pg_class", o.text(relation), column)
		return part + whole, err
	}
	named := func(form string) string {
		t, _ := types.Builtin(form)
		name, _ := s.NameOf(t, oid)
		return name
	}
	switch catalog {
	case "pg_class":
		relation := relationNouns[o.text("relkind")] + " " + s.printed(relationKind, o)
		a := s.table("pg_attribute").find("attrelid", oid, "attnum", strconv.FormatInt(column, 10))
		if column == 0 {
			return relation, nil
		}
		return orNull("column "+a.text("attname")+" of "+relation, a.found())
	case "pg_type":
		return "type " + named("regtype"), nil
	case "pg_proc":
		return "function " + named("regprocedure"), nil
	case "pg_operator":
		return "operator " + named("regoperator"), nil
	case "pg_cast":
		return "cast from " + s.typeList([]string{o.text("castsource"), o.text("casttarget")}, " to "), nil
	case "pg_constraint":
		if o.text("conrelid") == "0" {
			return "constraint " + o.text("conname"), nil
		}
		return within("constraint "+o.text("conname")+" on ", "conrelid", 0)
	case "pg_rewrite":
		return within("rule "+o.text("rulename")+" on ", "ev_class", 0)
	case "pg_attrdef":
		return within("default value for ", "adrelid", o.int("adnum"))
	}
	for _, k := range []kind{opclassKind, opfamilyKind} {
		if k.catalog == catalog {
			return k.noun + " " + s.printed(k, o) + " for access method " + s.object("pg_am", o.text(k.overloads[0])).text("amname"), nil
		}
	}
	i := slices.IndexFunc(plainKinds, func(k kind) bool { return k.catalog == catalog })
	switch {
	case i < 0:
		return orNull("", false)
	case plainKinds[i].schema == "":
		return plainKinds[i].noun + " " + o.text(plainKinds[i].name), nil
	}
	return plainKinds[i].noun + " " + s.printed(plainKinds[i], o), nil
}
