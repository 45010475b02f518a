package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/wire"
)

// The replication protocol makes a system call for every message, which costs the source several
// times what decoding does. So a backlog is fetched through SQL, a window of the log at a time.
//
// The windows are consumed from a temporary copy of the slot. A fetch then need not wait for the
// one before to be durable, and the source decodes one window while the replica applies another.
// The real slot follows at leisure, and only as far as is durable.

// bulkLimits shape a bulk read. The numbers are distances in the source's log, in bytes.
type bulkLimits struct {
	behind uint64 // from which reading in bulk is worth another connection
	// Every fetch reads the log again from the oldest transaction that was open at a recent
	// checkpoint of the slot. Windows grow with that stretch, until streaming is the cheaper way.
	minWindow, maxWindow, maxReread uint64
	memory                          string // in which the source holds a window's changes, before it turns to a file
}

var defaultBulkLimits = bulkLimits{behind: 8 << 20, minWindow: 16 << 20, maxWindow: 128 << 20, maxReread: 2 << 30, memory: "64MB"}

const (
	// A fetch never divides a transaction. One that needs a larger file than this is streamed.
	tempFileLimit = "1GB"

	maxReadAhead    = 64 << 20
	advanceInterval = 5 * time.Second

	// Streaming a message costs the source about what reading this much log does. A log that is mostly
	// page images, or other databases' changes, is better streamed, once the loss is past doubt.
	messageBytes, leastLoss = 3000, 512 << 20
)

func (st *stream) farBehind() bool {
	at := uint64(st.decoder.LSN())
	return st.flushed.Load() > at+st.bulk.behind && at >= st.bulkFrom
}

// worthLeaving reports whether the backlog repays giving up a live connection. Every new one reads the
// log again from where the slot restarts, which after a large transaction is far back. One that is
// being spooled would be spilled by the source in every fetch.
func (st *stream) worthLeaving() bool {
	const rereadSpeedup = 4 // over streaming, at least, after the several passes of a bulk read
	at := uint64(st.decoder.LSN())
	reread := at - min(at, st.restart.Load())
	return st.farBehind() && !st.isSpooling() && reread <= st.bulk.maxReread && reread/rereadSpeedup < st.flushed.Load()-at
}

// bulkRead is one connection's run of fetches.
type bulkRead struct {
	*stream
	slot    string
	asked   []pglogrepl.LSN // the ends of the windows that have yet to arrive whole
	flowing bool            // the first of them has begun to arrive
	refusal error           // why the source would not go on
	// The messages that have come, and the bytes of log that the source has read or will, beyond what a stream needs.
	messages, extraBytes uint64
}

// readBulk fetches until the stream is near the source, or is better off live.
func (st *stream) readBulk(ctx context.Context) error {
	// The copy starts where the slot is, and would decode again all that was not acknowledged.
	if err := st.advanceSlot(ctx, decode.LSN(st.feed.Durable())); err != nil {
		return err
	}
	conn, err := st.connect(ctx, "work_mem", st.bulk.memory)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	r := &bulkRead{stream: st, slot: st.name + randomSuffix()}
	if err := r.prepare(ctx, conn); err != nil {
		return err
	}
	if r.refusal == nil {
		if err := r.run(ctx, conn); err != nil {
			return err
		}
	}
	if r.refusal != nil {
		st.log.Info("streaming a backlog that cannot be read in bulk", "cause", r.refusal)
		st.bulkFrom = st.flushed.Load()
	}
	return nil
}

func (r *bulkRead) prepare(ctx context.Context, conn *pgconn.PgConn) error {
	err := conn.Exec(ctx, "SELECT set_config('temp_file_limit', '"+tempFileLimit+"', false) WHERE current_setting('temp_file_limit') = '-1'").Close()
	if hasCode(err, insufficientPrivilege) {
		r.refusal = errors.New("the role has no temp_file_limit")
		return nil
	}
	if err != nil {
		return err
	}
	err = conn.Exec(ctx, fmt.Sprintf("SELECT pg_copy_logical_replication_slot('%s', '%s', true)", r.name, r.slot)).Close()
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		r.refusal = err
		return nil
	}
	if err == nil {
		err = r.confirm(ctx) // nobody had moved the slot when it was copied
	}
	return err
}

func (r *bulkRead) run(ctx context.Context, conn *pgconn.PgConn) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(ctx)
	socket, _, err := borrow(running, conn)
	if err != nil {
		return err
	}
	group.Go(func() error { return r.keepAdvancing(running) })
	group.Go(func() error {
		if err := r.fetch(running, socket); err != nil {
			return err
		}
		stop()
		return nil
	})
	return group.Wait()
}

// keepAdvancing lets the source free its log during a long backlog.
func (r *bulkRead) keepAdvancing(ctx context.Context) error {
	for {
		select {
		case <-time.After(advanceInterval):
		case <-ctx.Done():
			return nil
		}
		if err := r.advanceSlot(ctx, decode.LSN(r.feed.Durable())); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// fetch asks for the next window as soon as the source begins to send the last.
func (r *bulkRead) fetch(ctx context.Context, socket io.ReadWriter) error {
	if err := r.begin(ctx); err != nil {
		return err
	}
	reader := wire.NewReader(wire.ReadAhead(ctx, socket, int(min(cmp.Or(r.options.ReadAhead, maxReadAhead), maxReadAhead))))
	for r.refusal == nil {
		if len(r.asked) == 0 || len(r.asked) == 1 && r.flowing {
			if err := r.ask(ctx, socket); err != nil || len(r.asked) == 0 {
				return err
			}
		}
		if err := r.pump(ctx, reader, r.handle); err != nil {
			return err
		}
	}
	return nil
}

// ask sends the query for one more window, unless the rest is better streamed.
func (r *bulkRead) ask(ctx context.Context, socket io.Writer) error {
	from := r.decoder.LSN()
	if len(r.asked) > 0 {
		from = r.asked[0]
	}
	var flushed, restart pglogrepl.LSN
	err := r.control.QueryRow(ctx, `SELECT pg_current_wal_flush_lsn(),
		coalesce((SELECT restart_lsn FROM pg_replication_slots WHERE slot_name = $1), $2)`, r.slot, from).Scan(&flushed, &restart)
	if err != nil {
		return err
	}
	r.flushed.Store(uint64(flushed))
	reread := uint64(from - min(from, restart))
	if reread > r.bulk.maxReread {
		if len(r.asked) == 0 {
			r.refusal = errors.New("an old transaction makes every fetch read too much of the log again")
		}
		return nil
	}
	if r.extraBytes > r.messages*messageBytes+leastLoss {
		if len(r.asked) == 0 {
			r.refusal = errors.New("the log holds few changes for its size")
		}
		return nil
	}
	end := flushed
	if page := pglogrepl.LSN(r.server.WALPageBytes); end%page == 0 {
		end -= 8 * page // the flush probably ends within a record, for the rest of which a fetch would wait
	}
	if uint64(end) <= uint64(from)+r.bulk.behind {
		if len(r.asked) == 0 {
			r.bulkFrom = uint64(from) + 1
		}
		return nil
	}
	// A short remainder is taken along, since it would cost as much rereading as a long one.
	if window := min(max(reread, r.bulk.minWindow), r.bulk.maxWindow); uint64(end-from) > window+window/2 {
		end = from + pglogrepl.LSN(window)
	}
	r.asked, r.extraBytes = append(r.asked, end), r.extraBytes+reread+uint64(end-from) // the real slot reads the window too
	return wire.SendQuery(socket, fmt.Sprintf(`COPY (SELECT data FROM pg_logical_slot_get_binary_changes('%s', '%s', NULL,
		'proto_version', '1', 'publication_names', %s, 'binary', '%t')) TO STDOUT (FORMAT binary)`, r.slot, end, r.publicationOption(), r.binary))
}

// handle pauses the pump when a window begins to arrive, and when it has.
func (r *bulkRead) handle(b *capture.Builder, m wire.Message) (pause bool, err error) {
	switch m.Kind {
	case wire.CopyData:
		pause, r.flowing = !r.flowing, true
		if row := m.Row(); row != nil {
			var message []byte
			r.messages++
			if message, err = decode.OnlyField(row); err == nil {
				err = r.decoder.Decode(b, message)
			}
		}
		return pause, err
	case wire.ReadyForQuery:
		r.decoder.Pass(b, r.asked[0])
		r.asked, r.flowing = r.asked[1:], false
		return true, nil
	case wire.ErrorResponse:
		if r.refusal = r.failure(m); errors.Is(r.refusal, capture.ErrLost) {
			return true, r.refusal
		}
		return true, nil
	}
	return false, nil
}
