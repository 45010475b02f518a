package pgcatalog

import (
	"fmt"
	"slices"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/bind/resolve"
	"pilaster/query/function"
)

// The functions that take a type's name with its modifier.
func init() {
	defineInteger("to_regtypemod (text) int4", func(s *Scope, r *function.Row) (int64, error) {
		_, mod, err := s.resolveModified(arg(r, 0))
		if err != nil && (sqlerr.From(err).Code == sqlerr.UndefinedObject || sqlerr.From(err).Code == sqlerr.InvalidSchemaName) {
			return 0, function.ErrNull
		}
		return int64(mod), err
	})
	defineBool("pg_input_is_valid (text text) bool", func(s *Scope, r *function.Row) (bool, error) {
		fault, err := s.inputFault(r)
		return fault == nil, err
	})
	function.Define("pg_input_error_info (text text) message:text detail:text hint:text sql_error_code:text",
		function.Bytes(func(dst []byte, r *function.Row) ([]byte, error) {
			fields := make([][]byte, 4)
			fault, err := scopeOf(r).inputFault(r)
			if fault != nil {
				for i, text := range []string{fault.Message, fault.Detail, fault.Hint, string(fault.Code)} {
					fields[i] = append(fields[i], text...) // which stays nil for none
				}
			}
			return types.AppendRecord(dst, fields), err
		}), readsCatalog)
}

func (s *Scope) resolveModified(name string) (oid string, mod int32, err error) {
	if oid, err = s.resolveType(name); err != nil {
		return "", 0, err
	}
	names, err := parseTypes(name)
	if err != nil || len(names[0].GetTypeName().Typmods) == 0 {
		return oid, -1, err
	}
	t := s.typeWith(oid, -1)
	if t.IsArray() {
		t = t.Element()
	}
	mod, err = resolve.Modifier(t, names[0].GetTypeName().Typmods)
	return oid, mod, err
}

// inputFault returns what is wrong with the first argument, as input of the type that the second names.
func (s *Scope) inputFault(r *function.Row) (*sqlerr.Error, error) {
	t, err := function.StateOf[function.Memo[types.Type]](r.Call).Get(r.Bytes(1), func(name string) (types.Type, error) {
		oid, mod, err := s.resolveModified(name)
		t := s.typeWith(oid, int64(mod))
		if err == nil && (!t.HasInput() || s.isConstrained(s.object("pg_type", oid))) {
			err = sqlerr.Unsupported("checking input of type %s", name)
		}
		return t, err
	})
	if err != nil {
		return nil, err
	}
	if _, err = types.ParseText(t, r.Bytes(0), &r.Session.Format); err != nil {
		if fault := sqlerr.From(err); fault.Code != sqlerr.FeatureNotSupported {
			return fault, nil
		}
	}
	return nil, err
}

// isConstrained reports whether a type is, or holds, a domain with a check.
func (s *Scope) isConstrained(t row) bool {
	if !t.found() {
		return false
	}
	parts := []string{t.text("typbasetype"), t.text("typelem")}
	for _, a := range s.attributes(t.text("typrelid")) {
		parts = append(parts, a.text("atttypid"))
	}
	return len(s.table("pg_constraint").where("contypid", t.text("oid"))) > 0 ||
		slices.ContainsFunc(parts, func(oid string) bool { return s.isConstrained(s.object("pg_type", oid)) })
}

// CollationOf returns the name of the collation that a table's column is declared with.
func (s *Scope) CollationOf(table catalog.TableID, column catalog.ColumnID) (name string, ok bool) {
	c := s.object("pg_collation", s.table("pg_attribute").find("attrelid", oidText(types.OID(table)), "attnum", fmt.Sprint(column)).text("attcollation"))
	return s.printed(collationKind, c), c.found()
}

// CollationName returns a collation's name as it prints.
func (s *Scope) CollationName(schema, name string) string {
	if c := s.lookupOne(collationKind, schema, name); c.found() {
		return s.printed(collationKind, c)
	}
	return quote(name)
}
