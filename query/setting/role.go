package setting

import (
	"maps"

	"pilaster/internal/sqlerr"
	"pilaster/query/access"
)

const (
	// UserSchema stands in a search path for the schema that has the current user's name.
	UserSchema = "$user"
	// NoRole is the value of role with which a session acts as its session user.
	NoRole = "none"

	roleName          = "role"
	authorizationName = "session_authorization"
	superuserName     = "is_superuser"
)

// Login is what a session's login lets it set.
type Login struct {
	// SetRole and SetUser return who it is after SET ROLE and SET SESSION AUTHORIZATION.
	SetRole, SetUser func(who access.Identity, name string) (access.Identity, error)
	IsSuper          func(who access.Identity) bool
	// MaySet takes a name in lower case.
	MaySet func(who access.Identity, name string) bool
}

// Under returns the state of a session that has logged in as who.
func (v *Values) Under(login *Login, who access.Identity) *Values {
	next := *v
	next.login, next.Who, next.changed = login, who, maps.Clone(v.changed)
	next.followRole(false)
	return &next
}

func assignRole(v *Values, name, value string) (_ string, err error) {
	switch {
	case v.login != nil && name == roleName:
		v.Who, err = v.login.SetRole(v.Who, value)
	case v.login != nil:
		v.Who, err = v.login.SetUser(v.Who, value)
	case value != v.user && (name != roleName || value != NoRole):
		err = sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, value)
	}
	return value, err
}

// followRole brings the settings that depend on Who in line with it, before v is shared.
func (v *Values) followRole(endsRole bool) {
	if delete(v.changed, superuserName); v.login != nil && v.login.IsSuper(v.Who) {
		v.changed[superuserName] = "on"
	}
	if endsRole {
		delete(v.changed, roleName)
	}
	path, _ := v.Get("search_path")
	_, _ = assignSearchPath(v, path.Name, path.Value) // it was accepted before
}

// actingAs returns the state with the session user and the role of another.
func (v *Values) actingAs(other *Values) *Values {
	if v.Who.Session == other.Who.Session && v.changed[roleName] == other.changed[roleName] {
		return v
	}
	next := *v
	next.changed, next.Who.Session, next.Who.Role = maps.Clone(v.changed), other.Who.Session, other.Who.Role
	for _, name := range []string{roleName, authorizationName} {
		entry, _ := other.Get(name)
		next.changed[name] = entry.Value
	}
	next.followRole(false)
	return &next
}
