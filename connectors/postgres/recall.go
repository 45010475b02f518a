package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrAway is wrapped by a failure to connect that says nothing against the URL: the server does
// not answer, is starting or stopping, or has no connection to spare.
var ErrAway = errors.New("the source is away")

type awayError struct{ error }

func (awayError) Is(target error) bool { return target == ErrAway }

// Recall stands in for Probe while a source is away. It returns the server as the attachment
// remembers it, or nil if the URL names another address or database.
func Recall(rawURL string, a Attachment) *Server {
	s, err := newServer(rawURL)
	if err != nil || a.Traits.Version == 0 ||
		s.origin.Address != a.Address || cmp.Or(s.config.ConnConfig.Database, s.config.ConnConfig.User) != a.Database {
		return nil
	}
	s.origin, s.Traits, s.recalled = a.Origin, a.Traits, true
	return s
}

// vet runs the preflight that a recalled source missed, until it has passed once.
func (s *Source) vet(ctx context.Context) error {
	if !s.server.recalled || s.vetted {
		return nil
	}
	report, err := s.Check(ctx)
	if err != nil {
		return err
	}
	if s.vetted = !report.Blocked(); s.vetted {
		return nil
	}
	var problems []string
	for _, blocker := range report.Blockers {
		problems = append(problems, blocker.Problem)
	}
	return fmt.Errorf("the source is not ready, and pilaster check prints the SQL that mends it: %s", strings.Join(problems, "; "))
}
