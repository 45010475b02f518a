package pgcatalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// The privilege functions say what can be done on the replica, whatever role they ask about:
// all that is replicated can be read, and nothing can be changed or granted.
func init() {
	const columns = "SELECT INSERT UPDATE REFERENCES"
	for name, p := range map[string]privileges{
		"table": {relationKind, "SELECT", columns + " DELETE TRUNCATE TRIGGER MAINTAIN"}, "any_column": {relationKind, "SELECT", columns},
		"sequence": {relationKind, "", "SELECT UPDATE USAGE"}, "schema": {schemaKind, "USAGE", "USAGE CREATE"},
		"database": {databaseKind, "CONNECT", "CONNECT CREATE TEMP TEMPORARY"}, "function": {functionKind, "EXECUTE", "EXECUTE"},
		"type": {typeKind, "USAGE", "USAGE"}, "language": {languageKind, "USAGE", "USAGE"}, "tablespace": {tablespaceKind, "", "CREATE"},
		"server": {serverKind, "", "USAGE"}, "foreign_data_wrapper": {wrapperKind, "", "USAGE"},
	} {
		p.define("has_"+name+"_privilege", "")
	}
	for _, column := range []string{"text", "int2"} {
		privileges{relationKind, "SELECT", columns}.define("has_column_privilege", column)
	}
	defineText("acldefault (char oid) _aclitem", defaultPrivileges)
	for _, user := range []string{"", "name", "oid"} {
		for _, role := range []string{"name", "oid"} {
			defineBool(fmt.Sprintf("pg_has_role (%s %s text) bool", user, role), hasRole)
		}
	}
}

// privileges lists those that a kind of object has, and the one of them that is held.
type privileges struct {
	kind      kind
	held, all string
}

func (p privileges) define(name, column string) {
	for _, user := range []string{"", "name", "oid"} {
		for _, object := range []string{"text", "oid"} {
			defineBool(fmt.Sprintf("%s (%s %s %s text) bool", name, user, object, column), func(s *Scope, r *function.Row) (bool, error) {
				if user == "name" && arg(r, 0) != "public" && !s.named(roleKind, r, 0).found() {
					return false, roleKind.notFound(arg(r, 0))
				}
				return p.check(s, r, min(len(user), 1), column != "")
			})
		}
	}
}

// check reads the object from argument n, and the privileges from the last.
func (p privileges) check(s *Scope, r *function.Row, n int, ofColumn bool) (held bool, err error) {
	object, err := s.privileged(p.kind, r, n)
	if err != nil {
		return false, err
	}
	for wanted := range strings.SplitSeq(arg(r, len(r.Args)-1), ",") {
		wanted = strings.TrimSpace(wanted)
		privilege, toGrant := strings.CutSuffix(strings.ToUpper(wanted), " WITH GRANT OPTION")
		if !slices.Contains(strings.Fields(p.all), privilege) {
			return false, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, wanted)
		}
		held = held || privilege == p.held && !toGrant
	}
	switch {
	case !object.found():
		return false, function.ErrNull
	case ofColumn && r.Args[n+1].IsText():
		_, err = s.attribute(object, arg(r, n+1))
	case ofColumn && !s.table("pg_attribute").find("attrelid", object.text("oid"), "attnum", fmt.Sprint(r.Word(n+1)), "attisdropped", "f").found():
		err = function.ErrNull
	}
	return held && (p.kind.catalog != relationKind.catalog || s.isReadable(object)), err
}

// privileged finds an object. Only a name that means none is an error.
func (s *Scope) privileged(k kind, r *function.Row, n int) (row, error) {
	switch name := arg(r, n); {
	case r.Args[n].OID == types.ObjectIDOID:
		return s.object(k.catalog, name), nil
	case k.catalog == functionKind.catalog:
		return s.resolveOverload(k, name)
	case k.catalog == typeKind.catalog:
		oid, err := s.resolveType(name)
		return s.object(k.catalog, oid), err
	case k.schema != "":
		return s.resolveOne(k, name)
	case !s.named(k, r, n).found():
		return row{}, k.notFound(name)
	}
	return s.named(k, r, n), nil
}

// isReadable counts a table that is being copied or has stopped, so that tools do not forget it meanwhile.
func (s *Scope) isReadable(relation row) bool {
	oid := oidOf(relation.text("oid"))
	if oid < firstSourceOID || relation.text("relkind") == "v" {
		return !slices.Contains(secret, relation.text("relname")) || oid >= firstSourceOID
	}
	table, _ := s.stored(relation.text("oid"))
	return table != nil && table.State != catalog.Excluded
}

// hasRole follows memberships from a user to a role.
func hasRole(s *Scope, r *function.Row) (bool, error) {
	roles := []row{s.lookupOne(roleKind, "", r.Session.User)}
	for n := range len(r.Args) - 1 {
		if roles = append(roles, s.named(roleKind, r, n)); !roles[n+1].found() && r.Args[n].IsText() {
			return false, roleKind.notFound(arg(r, n))
		}
	}
	user, role := roles[len(roles)-2], roles[len(roles)-1]
	reached := []string{user.text("oid")}
	for i := 0; i < len(reached); i++ {
		for _, membership := range s.table("pg_auth_members").where("member", reached[i]) {
			if oid := membership.text("roleid"); !slices.Contains(reached, oid) {
				reached = append(reached, oid)
			}
		}
	}
	return user.bool("rolsuper") || role.found() && slices.Contains(reached, role.text("oid")), nil
}

// initialGrants has, by the letter for a kind of object, what everyone and what the owner may do until a GRANT.
var initialGrants = map[string][2]string{
	"c": {}, "r": {"", "arwdDxtm"}, "s": {"", "rwU"}, "d": {"Tc", "CTc"}, "f": {"X", "X"}, "l": {"U", "U"}, "L": {"", "rw"},
	"n": {"", "UC"}, "p": {"", "sA"}, "t": {"", "C"}, "F": {"", "U"}, "S": {"", "U"}, "T": {"U", "U"},
}

var plainRole = regexp.MustCompile(`^\w+$`)

func defaultPrivileges(s *Scope, r *function.Row) (string, error) {
	grants, ok := initialGrants[arg(r, 0)]
	if !ok {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized object type abbreviation: %s", arg(r, 0))
	}
	owner := cmp.Or(s.object("pg_roles", arg(r, 1)).text("rolname"), arg(r, 1))
	if !plainRole.MatchString(owner) {
		owner = quote(owner)
	}
	var items [][]byte
	for i, grantee := range []string{"", owner} {
		if grants[i] != "" {
			items = append(items, []byte(grantee+"="+grants[i]+"/"+owner))
		}
	}
	return string(types.AppendList(nil, r.Result, items)), nil
}
