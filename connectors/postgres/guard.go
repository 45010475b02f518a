package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
)

// Guard keeps the replica from harming the source. It ends the stream before commits come to
// wait for it, and unpublishes a table that has lost its key. It returns where the log ends.
func (s *Source) Guard(ctx context.Context) (capture.Position, error) {
	// The stream is noted first, so that what is seen here cannot be older than it.
	interrupt := s.interrupt.Load()
	st, err := s.standing(ctx)
	if err != nil {
		return nil, err
	}
	s.lastSeen.Store(&st)
	cause := s.refuseElection(st.standbys)
	if !st.published {
		cause = s.lostPublication()
	}
	if cause != nil && interrupt != nil {
		(*interrupt)(cause)
	}
	if nearLimit := st.spare >= 0 && st.spare < st.held/3; nearLimit != s.warned.Swap(nearLimit) && nearLimit {
		s.log.Warn("the slot is near max_slot_wal_keep_size, past which every table must be copied again",
			"held", humanize.IBytes(uint64(st.held)), "left", humanize.IBytes(uint64(st.spare)))
	}
	return decode.At(st.flushed), s.unpublishUnfit(ctx)
}

// Retained returns the log that the slot held back when Guard last looked, and how much more it may, or -1 for any amount.
func (s *Source) Retained() (held, spare int64, known bool) {
	if st := s.lastSeen.Load(); st != nil && st.slotted {
		return st.held, st.spare, true
	}
	return 0, 0, false
}

// refuseElection fails if the source could choose the replica as a synchronous standby.
func (s *Source) refuseElection(standbys string) error {
	if name := s.applicationName(); electable(standbys, name) {
		return fmt.Errorf("synchronous_standby_names is '%s', which matches %q, so the source's commits would wait for Pilaster", standbys, name)
	}
	return nil
}

func (s *Source) applicationName() string {
	return s.config.ConnConfig.RuntimeParams["application_name"]
}

var standbyName = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()"]+`)

// electable reports whether a value of synchronous_standby_names matches an application's name.
func electable(standbys, application string) bool {
	for _, name := range standbyName.FindAllString(standbys, -1) {
		if name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		if name == "*" || strings.EqualFold(name, application) {
			return true
		}
	}
	return false
}
