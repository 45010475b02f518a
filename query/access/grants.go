package access

import (
	"strings"

	"pilaster/internal/types"
)

// Privilege is the letter by which an aclitem names one, such as r for SELECT.
type Privilege byte

// The privileges that reading takes.
const (
	Select  Privilege = 'r'
	Usage   Privilege = 'U'
	Execute Privilege = 'X'
	Connect Privilege = 'c'
)

// Public stands for every role.
const Public types.OID = 0

// Grant is what one role may do with an object. A * follows each letter that it may pass on.
type Grant struct {
	To         types.OID
	Privileges string
}

// Object is the owner of something, and the grants on it.
type Object struct {
	Owner  types.OID
	Grants []Grant
}

// ParseGrant reads an aclitem, such as alice=r*w/bob. It fails for a role that is unknown.
func (r *Roles) ParseGrant(item string) (Grant, bool) {
	var name strings.Builder
	for i, quoted := 0, false; i < len(item); i++ {
		switch c := item[i]; {
		case c == '"' && quoted && strings.HasPrefix(item[i:], `""`):
			name.WriteByte(c)
			i++
		case c == '"':
			quoted = !quoted
		case c != '=' || quoted:
			name.WriteByte(c)
		default:
			privileges, _, whole := strings.Cut(item[i+1:], "/")
			if role := r.byName[name.String()]; role != nil {
				return Grant{role.OID, privileges}, whole
			}
			return Grant{Public, privileges}, whole && i == 0
		}
	}
	return Grant{}, false
}

// Holds reports whether a role has a privilege on an object or, with toGrant, may grant it.
func (r *Roles) Holds(role types.OID, o Object, p Privilege, toGrant bool) bool {
	if r.IsSuper(role) || toGrant && r.Has(role, o.Owner, ByInheritance) {
		return true
	}
	wanted := string(p)
	if toGrant {
		wanted += "*"
	}
	for _, g := range o.Grants {
		if strings.Contains(g.Privileges, wanted) && (g.To == Public || r.Has(role, g.To, ByInheritance)) {
			return true
		}
	}
	return false
}
