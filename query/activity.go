package query

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/query/pgcatalog"
)

// maxShownQuery is how much of a statement pg_stat_activity shows, as Postgres does by default.
const maxShownQuery = 1023

var errTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// activity is what other sessions can see of one.
type activity struct {
	mu sync.Mutex
	pgcatalog.Activity
}

// noteQuery shows the statement that the client has sent.
func (s *Session) noteQuery(sql string) {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	s.activity.Query, s.activity.QueryStart = sql, time.Now()
}

func (s *Session) noteState(state string, at time.Time) {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	if s.activity.State != state {
		s.activity.State, s.activity.StateStart = state, at
	}
	if s.activity.Transaction = s.tx.start; s.tx.state == noTransaction {
		s.activity.Transaction = time.Time{}
	}
}

func (s *Session) shown() pgcatalog.Activity {
	s.activity.mu.Lock()
	shown := s.activity.Activity
	s.activity.mu.Unlock()
	application, _ := s.Settings().Get("application_name")
	shown.Application = application.Value
	if len(shown.Query) > maxShownQuery {
		shown.Query = shown.Query[:maxShownQuery]
	}
	shown.Query = strings.ToValidUTF8(shown.Query, "")
	return shown
}

// roster is an engine's sessions.
type roster struct{ sessions sync.Map }

// Sessions returns what each session is doing.
func (r *roster) Sessions() (list []pgcatalog.Activity) {
	for s := range r.sessions.Range {
		list = append(list, s.(*Session).shown())
	}
	slices.SortFunc(list, func(a, b pgcatalog.Activity) int { return cmp.Compare(a.PID, b.PID) })
	return list
}

// Signal cancels a session's statement or ends the session. The caller has checked the right to that.
func (r *roster) Signal(pid int32, terminate bool) bool {
	for key := range r.sessions.Range {
		switch s := key.(*Session); {
		case s.pid != pid:
			continue
		case terminate:
			s.client.Terminate(errTerminated)
		default:
			s.Cancel()
		}
		return true
	}
	return false
}
