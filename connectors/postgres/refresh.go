package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
)

// Before the releases of May 2025, a transaction that writes to a table while it is being published
// leaves the running stream believing that it is not. All later changes to it are then left out,
// without a word, until a new connection begins past that transaction.

// isUnmended reports whether a server_version_num is that of such a release.
func isUnmended(version int) bool {
	firstMended := map[int]int{14: 18, 15: 13, 16: 9, 17: 5}
	return version%10000 < firstMended[version/10000]
}

// refreshStream has the stream connect anew from a slot's point or later, if the server needs that.
// The transactions that were open when the tables were published have ended by that point.
func (s *Source) refreshStream(ctx context.Context, point pglogrepl.LSN) error {
	if !s.unmended {
		return nil
	}
	err := poll(ctx, statusInterval, func() (bool, error) {
		now, err := s.standing(ctx)
		return now.confirmed >= point, err
	})
	running := s.interrupt.Load()
	if err != nil || running == nil {
		return err
	}
	(*running)(capture.ErrRetarget)
	return poll(ctx, statusInterval, func() (bool, error) { return s.interrupt.Load() != running, nil })
}
