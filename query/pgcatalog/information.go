package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

const utf8Encoding = 6

func init() {
	defineNames()
	defineComments()
	defineSizes()
	for name, k := range map[string]kind{
		"table": relationKind, "type": typeKind, "function": functionKind, "operator": operatorKind, "collation": collationKind,
		"opclass": opclassKind, "opfamily": opfamilyKind, "ts_config": configKind, "ts_dict": dictionaryKind,
		"statistics_obj": statisticsKind, "conversion": conversionKind,
	} {
		defineBool("pg_"+name+"_is_visible (oid) bool", func(s *Scope, r *function.Row) (bool, error) {
			object := s.object(k.catalog, arg(r, 0))
			return orNull(s.isVisible(k, object), object.found())
		})
	}
	defineBool("pg_relation_is_publishable (regclass) bool", func(s *Scope, r *function.Row) (bool, error) {
		c := s.object("pg_class", arg(r, 0))
		isTable := c.text("relkind") == "r" || c.text("relkind") == "p"
		return orNull(isTable && c.text("relpersistence") == "p" && oidOf(arg(r, 0)) >= firstSourceOID, c.found())
	})
	defineText("pg_get_serial_sequence (text text) text", serialSequence)

	// A replica has no temporary schemas or files of tablespaces, and nothing in it can be written or locked.
	defineText("pg_my_temp_schema () oid", func(*Scope, *function.Row) (string, error) { return "0", nil })
	defineText("pg_tablespace_location (oid) text", func(*Scope, *function.Row) (string, error) { return "", nil })
	defineText("pg_advisory_unlock_all () void", func(*Scope, *function.Row) (string, error) { return "", nil }, function.IsVolatile)
	defineText("pg_blocking_pids (int4) _int4", func(*Scope, *function.Row) (string, error) { return "{}", nil })
	for _, signature := range []string{"pg_is_other_temp_schema (oid) bool", "pg_column_is_updatable (regclass int2 bool) bool",
		"pg_relation_is_updatable (regclass bool) int4", "pg_stat_get_numscans (oid) int8"} {
		defineInteger(signature, func(*Scope, *function.Row) (int64, error) { return 0, nil })
	}
}

func defineNames() {
	defineText("format_type (oid int4) text", func(s *Scope, r *function.Row) (string, error) {
		switch {
		case r.IsNull(0):
			return "", function.ErrNull
		case r.IsNull(1):
			return s.formatType(arg(r, 0), -1, false), nil
		}
		return s.formatType(arg(r, 0), r.Word(1), true), nil
	}, function.IsNotStrict)
	defineText("oidvectortypes (oidvector) text", func(s *Scope, r *function.Row) (string, error) {
		return s.typeList(strings.Fields(arg(r, 0)), ", "), nil
	})
	defineText("pg_basetype (regtype) regtype", func(s *Scope, r *function.Row) (string, error) {
		t, ok := s.Type(oidOf(arg(r, 0)))
		return orNull(oidText(t.OID), ok)
	})
	defineText("pg_get_userbyid (oid) name", func(s *Scope, r *function.Row) (string, error) {
		if role := s.object("pg_roles", arg(r, 0)); role.found() {
			return role.text("rolname"), nil
		}
		return fmt.Sprintf("unknown (OID=%s)", arg(r, 0)), nil
	})
	defineText("current_schema () name", func(s *Scope, _ *function.Row) (string, error) {
		path := s.usablePath()
		i := slices.IndexFunc(path, s.HasSchema)
		if i < 0 {
			return "", function.ErrNull
		}
		return path[i], nil
	})
	defineText("current_schemas (bool) _name", func(s *Scope, r *function.Row) (string, error) {
		path := s.usablePath()
		if r.Word(0) != 0 {
			path = s.SearchPath()
		}
		var items [][]byte
		for i, schema := range path {
			if s.HasSchema(schema) && slices.Index(path, schema) == i {
				items = append(items, []byte(schema))
			}
		}
		return string(types.AppendList(nil, r.Result, items)), nil
	})
}

func defineComments() {
	class := func(s *Scope, name string) string { return s.lookupOne(relationKind, "pg_catalog", name).text("oid") }
	comment := func(r row) (string, error) { return orNull(r.text("description"), r.found()) }
	defineText("obj_description (oid name?) text", func(s *Scope, r *function.Row) (string, error) {
		wanted := []string{"objsubid", "0"}
		if r.Has(1) {
			wanted = append(wanted, "classoid", class(s, arg(r, 1)))
		}
		return comment(s.table("pg_description").find("objoid", arg(r, 0), wanted...))
	})
	defineText("col_description (oid int4) text", func(s *Scope, r *function.Row) (string, error) {
		return comment(s.table("pg_description").find("objoid", arg(r, 0), "objsubid", fmt.Sprint(r.Word(1)), "classoid", class(s, "pg_class")))
	})
	defineText("shobj_description (oid name) text", func(s *Scope, r *function.Row) (string, error) {
		return comment(s.table("pg_shdescription").find("objoid", arg(r, 0), "classoid", class(s, arg(r, 1))))
	})
}

// Sizes are those of the replica's own storage, in which there are no indexes.
func defineSizes() {
	size := func(s *Scope, r *function.Row, stored bool) (bytes int64, err error) {
		if stored {
			bytes = s.usage(arg(r, 0)).Bytes
		}
		return orNull(bytes, s.object("pg_class", arg(r, 0)).found())
	}
	defineInteger("pg_table_size pg_total_relation_size (regclass) int8", func(s *Scope, r *function.Row) (int64, error) { return size(s, r, true) })
	defineInteger("pg_indexes_size (regclass) int8", func(s *Scope, r *function.Row) (int64, error) { return size(s, r, false) })
	defineInteger("pg_relation_size (regclass text?) int8", func(s *Scope, r *function.Row) (int64, error) {
		return size(s, r, !r.Has(1) || arg(r, 1) == "main")
	})
	for _, by := range []string{"oid", "name"} {
		defineInteger("pg_database_size ("+by+") int8", func(s *Scope, r *function.Row) (bytes int64, err error) {
			database, in := s.named(databaseKind, r, 0), Guest{Catalog: s.catalog}
			if !database.found() {
				return 0, databaseKind.notFound(arg(r, 0))
			}
			if i := slices.IndexFunc(s.lodgers, func(l *lodger) bool { return l.Name == database.text("datname") }); i >= 0 {
				in = s.lodgers[i].Guest
			}
			for table := range in.Catalog.All() {
				bytes += s.server.Usage(in.Name, table.ID).Bytes
			}
			return bytes, nil
		})
	}
	defineInteger("pg_stat_get_live_tuples (oid) int8", func(s *Scope, r *function.Row) (int64, error) {
		return s.usage(arg(r, 0)).Rows, nil
	})
}

// named returns the object outside schemas that an argument names, exactly or by its OID.
func (s *Scope) named(k kind, r *function.Row, n int) row {
	if r.Args[n].OID == types.ObjectIDOID {
		return s.object(k.catalog, arg(r, n))
	}
	return s.lookupOne(k, "", arg(r, n))
}

func (s *Scope) attribute(table row, name string) (row, error) {
	a := s.table("pg_attribute").find("attrelid", table.text("oid"), "attname", name)
	if !a.found() {
		return a, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.text("relname"))
	}
	return a, nil
}

func serialSequence(s *Scope, r *function.Row) (string, error) {
	table, err := s.resolveOne(relationKind, arg(r, 0))
	if err != nil {
		return "", err
	}
	column, err := s.attribute(table, arg(r, 1))
	if err != nil {
		return "", err
	}
	for _, d := range s.table("pg_depend").where("refobjid", table.text("oid")) {
		sequence := s.object("pg_class", d.text("objid"))
		if d.int("refobjsubid") == column.int("attnum") && d.text("deptype") != "n" && sequence.text("relkind") == "S" {
			return s.qualified(relationKind, sequence), nil
		}
	}
	return "", function.ErrNull
}
