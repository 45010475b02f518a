package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/wire"
)

// A promoted standby or a restored backup has the source's identity, and may have its slot. Yet its
// log may have left the one that was read before the replica's position, and have grown past that
// since. So when the server is not the one that ran before, its log is checked before it is followed.

// confirm fails unless the slot and the server are still those that the stream can go on with.
func (st *stream) confirm(ctx context.Context) error {
	now, err := st.verify(ctx, st.decoder.LSN())
	if err == nil && now.server != st.decoder.Position().Server {
		return errors.New("the source has restarted")
	}
	return err
}

// adopt returns capture.ErrLost unless the server's log holds all that the replica has read.
func (st *stream) adopt(ctx context.Context, now standing) error {
	at := st.decoder.Position()
	if at.Server == now.server {
		return nil
	}
	if at.Timeline != 0 && at.Timeline != now.server.Timeline {
		if err := st.checkFork(ctx, at, now.server.Timeline); err != nil {
			return err
		}
	}
	if at.Timeline != 0 && (now.confirmed < at.LSN || at.Open != 0) {
		if err := st.checkTail(ctx, at, now.confirmed); err != nil {
			return err
		}
	}
	st.decoder.Adopt(now.server)
	// Nothing vouches for what a table has from beyond the stream's position.
	return st.feed.Fill(ctx, func(b *capture.Builder) error {
		if st.feed.Catalog() != st.tables {
			return capture.ErrRetarget
		}
		for table := range st.tables.All() {
			if copied, _ := decode.ParsePosition(table.Copied); !at.Reaches(copied) || decode.LSN(table.Ahead) > now.flushed {
				st.decoder.Forsake(b, table.ID, "the source restarted before the stream had reached its copy")
			}
		}
		st.decoder.Mark(b)
		return nil
	})
}

// checkFork checks that a timeline branched from the position's at or after the position.
func (st *stream) checkFork(ctx context.Context, at decode.Position, timeline uint32) error {
	if timeline < at.Timeline {
		return lost("the source has gone back from timeline %d to %d", at.Timeline, timeline)
	}
	conn, err := st.connectReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	history, err := pglogrepl.TimelineHistory(ctx, conn, int32(timeline))
	if hasCode(err, undefinedFile) {
		return lost("the source is on timeline %d, and does not have its history", timeline)
	}
	if err != nil {
		return fmt.Errorf("read the history of timeline %d: %w", timeline, err)
	}
	switch fork, found := forkOf(string(history.Content), at.Timeline); {
	case !found:
		return lost("the source is on timeline %d, which does not descend from this replica's, %d", timeline, at.Timeline)
	case at.LSN > fork || at.Open >= fork:
		return lost("the source's timeline %d began at %s, and this replica has read timeline %d up to %s", timeline, fork, at.Timeline, max(at.LSN, at.Open))
	}
	st.log.Info("the source is on a new timeline, which has all that was read", "timeline", timeline)
	return nil
}

// forkOf finds where a timeline ends in a history file, whose lines have a timeline, a position and a reason.
func forkOf(history string, timeline uint32) (fork pglogrepl.LSN, found bool) {
	for line := range strings.Lines(history) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == strconv.FormatUint(uint64(timeline), 10) {
			fork, err := pglogrepl.ParseLSN(fields[1])
			return fork, err == nil
		}
	}
	return 0, false
}

// checkTail reads again from the last transaction before the position, as far back as the slot
// allows. The server must send that one, and then none that the replica would pass over. It shows
// a backup of the files, which starts again on the same timeline.
func (st *stream) checkTail(ctx context.Context, at decode.Position, confirmed pglogrepl.LSN) error {
	conn, err := st.connectReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	check := tailCheck{at: at, awaitsLast: at.Last >= confirmed}
	return st.replicate(ctx, conn, replication{
		slot: st.name, from: max(confirmed, at.Last), durable: func() capture.Position { return decode.At(confirmed) },
		read: func(_ context.Context, reader *wire.Reader) (err error) {
			for done := false; !done && err == nil; {
				switch m, ok := reader.Next(); {
				case !ok:
					err = reader.Wait()
				case m.Kind == wire.ErrorResponse:
					err = st.impassable(st.failure(m))
				case m.Kind == wire.CopyData:
					done, err = check.see(m.Body)
				}
			}
			return err
		},
	})
}

type tailCheck struct {
	at         decode.Position
	awaitsLast bool
}

func (c *tailCheck) see(body []byte) (done bool, err error) {
	const lsnBytes, beginBytes = 8, 21
	number := func(offset int) uint64 { return binary.BigEndian.Uint64(body[offset:]) }
	var same bool
	switch {
	case len(body) > lsnBytes && body[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		if sent := pglogrepl.LSN(number(1)); sent < c.at.LSN || sent <= c.at.Open {
			return false, nil
		}
		same = c.at.Open == 0
	case len(body) == xlogHeaderBytes+beginBytes && body[0] == pglogrepl.XLogDataByteID && body[xlogHeaderBytes] == 'B':
		commit, micros := pglogrepl.LSN(number(xlogHeaderBytes+1)), int64(number(xlogHeaderBytes+1+lsnBytes))
		if c.awaitsLast && commit == c.at.Last && micros == c.at.LastTime {
			c.awaitsLast = false
			return false, nil
		}
		same = commit >= c.at.LSN && (c.at.Open == 0 || commit == c.at.Open)
	default:
		return false, nil
	}
	if !same || c.awaitsLast {
		return true, lost("the source's log before %s is not the one that was read, as after a restore from a backup", c.at.LSN)
	}
	return true, nil
}
