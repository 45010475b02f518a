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
	"pilaster/query/access"
	"pilaster/query/function"
)

// For a role of the source, the privilege functions answer as the source does. For any other login they say
// what it can do on the replica: read what is replicated, and change or grant nothing.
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
				role, ofSource := s.who.Role, s.who.Role != 0
				switch {
				case user == "name" && arg(r, 0) == "public":
					role, ofSource = access.Public, s.Roles().ByOID(oidOf(bootstrapRole)) != nil
				case user == "name" && !s.named(roleKind, r, 0).found():
					return false, roleKind.notFound(arg(r, 0))
				case user != "":
					role, ofSource = s.asked(r, 0)
				}
				q := question{privileges: p, role: role, ofSource: ofSource, anyColumn: name == "has_any_column_privilege"}
				return q.answer(s, r, min(len(user), 1), column != "")
			})
		}
	}
}

// asked returns the role that an argument names, and whether the source's grants say what that may do.
func (s *Scope) asked(r *function.Row, n int) (role types.OID, ofSource bool) {
	named := s.named(roleKind, r, n)
	if !named.found() {
		return oidOf(arg(r, n)), s.who.Role != 0
	}
	role = oidOf(named.text("oid"))
	return role, s.Roles().ByOID(role) != nil && (s.who.Role != 0 || named.text("rolname") != r.Session.User)
}

var privilegeLetters = map[string]access.Privilege{
	"SELECT": 'r', "INSERT": 'a', "UPDATE": 'w', "DELETE": 'd', "TRUNCATE": 'D', "REFERENCES": 'x', "TRIGGER": 't', "MAINTAIN": 'm',
	"USAGE": 'U', "CREATE": 'C', "CONNECT": 'c', "TEMP": 'T', "TEMPORARY": 'T', "EXECUTE": 'X',
}

// question is one call of a privilege function.
type question struct {
	privileges
	role                types.OID
	ofSource, anyColumn bool
	object, column      row
}

// answer reads the object from argument n, and the privileges from the last.
func (q question) answer(s *Scope, r *function.Row, n int, ofColumn bool) (held bool, err error) {
	if q.object, err = s.privileged(q.kind, r, n); err != nil {
		return false, err
	}
	switch {
	case !q.object.found():
		err = function.ErrNull
	case ofColumn && r.Args[n+1].IsText():
		q.column, err = s.attribute(q.object, arg(r, n+1))
	case ofColumn:
		q.column = s.table("pg_attribute").find("attrelid", q.object.text("oid"), "attnum", fmt.Sprint(r.Word(n+1)), "attisdropped", "f")
		_, err = orNull(q.column, q.column.found())
	}
	for wanted := range strings.SplitSeq(arg(r, len(r.Args)-1), ",") {
		wanted = strings.TrimSpace(wanted)
		privilege, toGrant := strings.CutSuffix(strings.ToUpper(wanted), " WITH GRANT OPTION")
		switch {
		case !slices.Contains(strings.Fields(q.all), privilege):
			return false, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, wanted)
		case held || err != nil:
		case q.ofSource:
			held = q.isGranted(s, privilegeLetters[privilege], toGrant)
		default:
			held = privilege == q.held && !toGrant && (q.kind.catalog != relationKind.catalog || s.isReadable(q.object))
		}
	}
	return held, err
}

func (q question) isGranted(s *Scope, p access.Privilege, toGrant bool) bool {
	object := q.object
	switch {
	case q.kind.catalog == relationKind.catalog:
		object = s.grantor(object.text("oid"))
	case q.kind.catalog == typeKind.catalog && isArray(object):
		object = s.object(typeKind.catalog, object.text("typelem"))
	case q.kind.catalog == schemaKind.catalog && p == access.Usage && !toGrant:
		return s.mayUse(q.role, object)
	}
	var column row
	if q.column.found() {
		column = s.table("pg_attribute").find("attrelid", object.text("oid"), "attnum", q.column.text("attnum"))
	}
	return s.holds(q.role, q.kind, object, p, toGrant) || s.holdsColumn(q.role, column, p, toGrant) ||
		q.anyColumn && s.holdsAnyColumn(q.role, object, p, toGrant)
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
	table, in := s.stored(relation.text("oid"))
	system := s.System
	if i := slices.IndexFunc(s.lodgers, func(l *lodger) bool { return l.Guest == in }); i >= 0 {
		system = s.lodgers[i].system
	}
	return table != nil && table.State != catalog.Excluded && (s.who.Reader == nil || system.chooses(s.who.Reader, table.ID))
}

var membershipWays = map[string]access.Way{"MEMBER": access.AsMember, "USAGE": access.ByInheritance, "SET": access.BySetRole}

func hasRole(s *Scope, r *function.Row) (has bool, err error) {
	last := len(r.Args) - 1
	for n := range last {
		if r.Args[n].IsText() && !s.named(roleKind, r, n).found() {
			return false, roleKind.notFound(arg(r, n))
		}
	}
	member, ofSource := s.who.Role, s.who.Role != 0
	if last > 1 {
		member, ofSource = s.asked(r, 0)
	} else if !ofSource {
		member = oidOf(s.lookupOne(roleKind, "", r.Session.User).text("oid"))
	}
	role, _ := s.asked(r, last-1)
	for wanted := range strings.SplitSeq(arg(r, last), ",") {
		wanted = strings.TrimSpace(wanted)
		name, option, optional := strings.Cut(strings.ToUpper(wanted), " WITH ")
		way, known := membershipWays[name]
		if !known || optional && option != "ADMIN OPTION" && option != "GRANT OPTION" {
			return false, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, wanted)
		}
		if optional {
			way = access.AsAdmin
		}
		has = has || ofSource && s.Roles().Has(member, role, way) || member == role && !optional
	}
	return has, nil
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
