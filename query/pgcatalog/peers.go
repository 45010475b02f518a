package pgcatalog

import (
	"slices"

	"pilaster/internal/sqlerr"
	"pilaster/query/access"
)

// sees reports whether the session may know what another is doing.
func (s *Scope) sees(other Activity) bool {
	return s.commands(other) || s.isPeer(other) && s.Roles().Inherits(s.who.Role, "pg_read_all_stats")
}

func (s *Scope) commands(other Activity) bool {
	return s.who.IsBuiltIn() || other.PID == s.server.PID() || s.who.Reader != nil && s.who.Reader == other.Who.Reader ||
		s.isPeer(other) && s.Roles().Has(s.who.Role, other.Who.Session, access.ByInheritance)
}

// isPeer reports whether this session and another are both of roles of one source.
func (s *Scope) isPeer(other Activity) bool {
	return s.who.Role != 0 && other.Who.Session != 0 && other.Database == s.catalog.Database.Name
}

// sessions leaves out those of the databases that the session must not know of.
func (s *Scope) sessions() []Activity {
	return slices.DeleteFunc(s.server.Sessions(), func(a Activity) bool {
		return a.PID != s.server.PID() && a.Database != s.catalog.Database.Name && !s.who.Visits(a.Database)
	})
}

func (s *Scope) signal(pid int32, terminate bool) (bool, error) {
	sessions, roles := s.sessions(), s.Roles()
	i := slices.IndexFunc(sessions, func(a Activity) bool { return a.PID == pid })
	if i < 0 {
		return false, nil
	}
	other := sessions[i]
	allowed := s.commands(other) || s.isPeer(other) && roles.Inherits(s.who.Role, "pg_signal_backend")
	if !allowed || s.isPeer(other) && roles.IsSuper(other.Who.Session) && !roles.IsSuper(s.who.Role) {
		if terminate {
			return false, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to terminate process")
		}
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to cancel query")
	}
	return s.server.Signal(pid, terminate), nil
}
