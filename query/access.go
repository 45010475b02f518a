package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pilaster/internal/catalog"
	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/access"
	"pilaster/query/pgcatalog"
	"pilaster/query/setting"
)

const (
	// DefaultGrantsMaxAge is the age of the oldest grants by which a role of a source reads.
	DefaultGrantsMaxAge = 5 * time.Second
	// grantsTimeout is how long a statement or a login waits for newer ones.
	grantsTimeout = 10 * time.Second
)

// grants returns the source's newest metadata, and a time at which that held.
func (d *Database) grants() (*catalog.Metadata, time.Time) {
	if d.Grants != nil {
		if metadata, at := d.Grants(); metadata != nil {
			return metadata, at
		}
		return d.Clock.Current().Catalog.Metadata, time.Time{}
	}
	at := time.Now()
	if d.Behind != nil {
		at = at.Add(-d.Behind())
	}
	return d.Clock.Current().Catalog.Metadata, at
}

// refreshGrants returns once the grants are as new as a given time.
func (d *Database) refreshGrants(ctx context.Context, since time.Time) error {
	if _, at := d.grants(); !at.Before(since) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, grantsTimeout)
	defer cancel()
	switch {
	case d.RefreshGrants != nil:
		return d.RefreshGrants(ctx, since)
	case d.AwaitSource != nil:
		return d.AwaitSource(ctx)
	}
	return errors.New("the replica is behind its source")
}

// today returns a database's system catalogs as the roles of its source see them now.
func (e *Engine) today(d *Database) *pgcatalog.System {
	metadata, _ := d.grants()
	return e.system(systemKey{catalog: d.Clock.Current().Catalog, metadata: metadata}, access.BuiltIn)
}

// oldestGrants returns the time of the oldest grants that will do for the present statement.
func (s *Session) oldestGrants() time.Time {
	if s.Settings().Strong {
		return s.statementStart
	}
	return s.statementStart.Add(-s.engine.options.GrantsMaxAge)
}

// beforeSet has SET ROLE go by fresh memberships if it can. If not, checkStanding catches up with it.
func (s *Session) beforeSet(ctx context.Context, name string) {
	if s.database.Gate != nil && (strings.EqualFold(name, "role") || strings.EqualFold(name, "session_authorization")) {
		_ = s.database.refreshGrants(ctx, s.oldestGrants())
	}
}

// bindGranted binds a statement by grants that are fresh enough, and fails it if it is to run and they do not allow that.
func (s *Session) bindGranted(ctx context.Context, toRun bool, bind func() binding) binding {
	if settings := s.Settings(); settings.Who.Role != 0 {
		since := s.oldestGrants()
		if _, at := s.database.grants(); at.Before(since) {
			// What takes no grant, such as a pool's SELECT 1, goes on while the source is away.
			b := bind()
			if !settings.Strong && b.err == nil && !b.query.Restricted && b.query.Denied == nil {
				return b
			}
			if err := s.database.refreshGrants(ctx, since); err != nil {
				s.engine.options.Logger.Debug("a statement was refused for want of fresh grants", "user", s.user, "cause", err)
				return binding{snapshot: b.snapshot, err: sqlerr.New(sqlerr.ConnectionFailure, "the grants of this role cannot be confirmed at the source").
					WithHint("Try again when the source is back. The replica's --grants-max-age says how long its roles may read without it.")}
			}
		}
	}
	b := bind()
	if toRun && b.err == nil && b.query.Denied != nil {
		b.err = b.query.Denied
	}
	return b
}

// checkStanding fails once the session's role has been dropped, or it could no longer become who it acts as.
func (s *Session) checkStanding(roles *access.Roles, who access.Identity) error {
	own := s.login.Identity().Role
	switch {
	case roles.ByOID(who.Role) == nil:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied, as the source no longer has this session's role")
	case who.Session != own && own != 0 && !roles.IsSuper(own), who.Role != who.Session && who.Session != 0 && !roles.Has(who.Session, who.Role, access.BySetRole):
		return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to act as role "%s"`, roles.ByOID(who.Role).Name).
			WithHint("The right to it has been revoked. RESET SESSION AUTHORIZATION goes back to the role that logged in.")
	}
	return nil
}

// grantsAges returns how long ago each source with roles last confirmed their grants.
func (e *Engine) grantsAges() map[string]time.Duration {
	ages := map[string]time.Duration{}
	for _, d := range e.options.Databases {
		if _, at := d.grants(); d.Gate != nil && !at.IsZero() {
			ages[d.Name] = time.Since(at)
		}
	}
	return ages
}

// HasRoles reports whether a database's source checks the passwords of its own roles.
func (e *Engine) HasRoles(database string) bool { return e.withRoles(database) != nil }

func (e *Engine) withRoles(name string) *Database {
	if i := slices.IndexFunc(e.options.Databases, func(d *Database) bool { return d.Name == name && d.Gate != nil }); i >= 0 {
		return e.options.Databases[i]
	}
	return nil
}

// LogIn admits a role of the source of a database that HasRoles. Its errors are for the log, and not for the client.
func (e *Engine) LogIn(ctx context.Context, database, user, password string) (*access.Login, error) {
	d, began := e.withRoles(database), time.Now()
	login, err := d.Gate.LogIn(ctx, user, password, slices.Concat(inherited, primaryDefaults, e.today(d).SettingsRead()))
	if err != nil {
		return nil, err
	}
	if err := d.refreshGrants(ctx, began); err != nil {
		return nil, fmt.Errorf("the source's grants cannot be read: %w", err)
	}
	// The source has checked all this, unless a pooler stands before it and had a connection at hand.
	system := e.today(d)
	switch role := system.Roles().ByOID(login.Role); {
	case role == nil || role.Name != user:
		return nil, errors.New("the source's catalogs, as the replication role reads them, do not have the role")
	case !role.CanLogin:
		return nil, errors.New("the role is NOLOGIN")
	case role.ValidUntil < types.TimestampOf(time.Now()):
		return nil, errors.New("the role's password has expired")
	case !system.MayConnect(role.OID):
		return nil, errors.New("the role lacks CONNECT on the database")
	}
	return login, nil
}

// authority returns what the session's login lets it set. The built-in login may act as any role, as a superuser may.
func (s *Session) authority() *setting.Login {
	own := s.login.Identity()
	roles := func() *access.Roles { return s.engine.today(s.database).Roles() }
	find := func(name string) (types.OID, error) {
		if name == s.user && own.Role == 0 {
			return 0, nil
		}
		if role := roles().ByName(name); role != nil && own.Reader == nil {
			return role.OID, nil
		}
		if name == s.user { // and it has been renamed
			return own.Role, nil
		}
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, name)
	}
	return &setting.Login{
		SetRole: func(who access.Identity, name string) (_ access.Identity, err error) {
			if who.Role = who.Session; name == setting.NoRole {
				return who, nil
			}
			if who.Role, err = find(name); err == nil && who.Session != 0 && (who.Role == 0 || !roles().Has(who.Session, who.Role, access.BySetRole)) {
				err = sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set role "%s"`, name)
			}
			return who, err
		},
		SetUser: func(who access.Identity, name string) (_ access.Identity, err error) {
			if who.Session, err = find(name); err == nil && own.Role != 0 && who.Session != own.Role && !roles().IsSuper(own.Role) {
				err = sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, name)
			}
			who.Role = who.Session
			return who, err
		},
		IsSuper: func(who access.Identity) bool { return who.Role != 0 && roles().IsSuper(who.Role) },
		MaySet: func(who access.Identity, name string) bool {
			return !slices.Contains(s.fixed, name) || roles().IsSuper(who.Role)
		},
	}
}

// checkAdministers fails for all but the built-in login.
func (s *Session) checkAdministers(procedure string) error {
	if s.Settings().Who.IsBuiltIn() {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for procedure %s", procedure).
		WithHint("Only the login %s administers the replica.", access.BuiltIn)
}
