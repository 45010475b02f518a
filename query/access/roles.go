package access

import (
	"sync"

	"pilaster/internal/types"
)

// Role is a role of a Postgres source.
type Role struct {
	OID                        types.OID
	Name                       string
	Super, BypassRLS, CanLogin bool
	ValidUntil                 int64 // a timestamptz
	Memberships                []Membership
}

// Membership is the grant of one role to another.
type Membership struct {
	Of                  types.OID
	Admin, Inherit, Set bool
}

// Way is a sense in which one role has another.
type Way uint8

// The ways, which pg_has_role calls MEMBER, USAGE, SET and WITH ADMIN OPTION.
const (
	AsMember Way = iota
	ByInheritance
	BySetRole
	AsAdmin
)

// Roles is all the roles of a source. It is safe for concurrent use.
type Roles struct {
	byOID   map[types.OID]*Role
	byName  map[string]*Role
	reached sync.Map // by route: the roles at its end
}

type route struct {
	from types.OID
	way  Way
}

// NewRoles takes over the roles.
func NewRoles(list []*Role) *Roles {
	r := &Roles{byOID: map[types.OID]*Role{}, byName: map[string]*Role{}}
	for _, role := range list {
		r.byOID[role.OID], r.byName[role.Name] = role, role
	}
	return r
}

// ByOID returns a role, or nil.
func (r *Roles) ByOID(oid types.OID) *Role { return r.byOID[oid] }

// ByName returns a role, or nil.
func (r *Roles) ByName(name string) *Role { return r.byName[name] }

// IsSuper reports whether a role exists and is a superuser.
func (r *Roles) IsSuper(oid types.OID) bool { return r.byOID[oid] != nil && r.byOID[oid].Super }

// Has reports whether member has role in some way. A superuser has every role in every way.
func (r *Roles) Has(member, role types.OID, way Way) bool {
	return r.IsSuper(member) || r.reach(route{member, way})[role]
}

// Inherits reports whether member has the rights of a role such as pg_read_all_data.
func (r *Roles) Inherits(member types.OID, name string) bool {
	return r.IsSuper(member) || r.byName[name] != nil && r.Has(member, r.byName[name].OID, ByInheritance)
}

func (r *Roles) reach(by route) map[types.OID]bool {
	if known, ok := r.reached.Load(by); ok {
		return known.(map[types.OID]bool)
	}
	if r.byOID[by.from] == nil {
		return nil
	}
	reached, administered := map[types.OID]bool{by.from: true}, map[types.OID]bool{}
	for queue := []*Role{r.byOID[by.from]}; len(queue) > 0; queue = queue[1:] {
		for _, m := range queue[0].Memberships {
			administered[m.Of] = administered[m.Of] || m.Admin
			if closed := by.way == ByInheritance && !m.Inherit || by.way == BySetRole && !m.Set; !closed && !reached[m.Of] && r.byOID[m.Of] != nil {
				reached[m.Of], queue = true, append(queue, r.byOID[m.Of])
			}
		}
	}
	if by.way == AsAdmin {
		reached = administered
	}
	r.reached.Store(by, reached)
	return reached
}
