package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/wire"
)

const (
	// statusInterval spaces the acknowledgements. They go out whatever the reader is waiting for.
	statusInterval = 200 * time.Millisecond
	// senderTimeout is how long the source keeps the slot for a replica that has gone silent.
	senderTimeout = 30 * time.Second
	// silenceTimeout is how long the source may say nothing. A busy one speaks at half of senderTimeout.
	silenceTimeout = 60 * time.Second
	// liveDelay is how late a commit may arrive before reading in bulk is considered.
	liveDelay = 250 * time.Millisecond

	xlogHeaderBytes = 25 // the kind, two positions and the source's clock
)

// readLive follows the replication protocol, until the stream has fallen far behind.
func (st *stream) readLive(ctx context.Context) error {
	conn, err := st.connectReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	st.gulping = nil
	if !st.unspooled {
		defer st.openSpool()()
	}
	err = st.replicate(ctx, conn, replication{
		slot: st.name, from: st.decoder.LSN(), durable: st.feed.Durable,
		started: func(ctx context.Context) error {
			st.sender.Store(&watched(conn).backend)
			if st.backlogEnd = pglogrepl.LSN(st.flushed.Load()); st.backlogEnd > st.decoder.LSN()+pglogrepl.LSN(st.bulk.behind) {
				st.gulping = &watched(conn).gulping
				st.gulping.Store(true)
			}
			return st.confirm(ctx) // only now can nobody else move the slot
		},
		read: st.follow,
	})
	if st.unspooled = errors.Is(err, errUnspoolable); st.unspooled {
		st.log.Warn("the source keeps open transactions until the stream next connects", "cause", err)
		return nil
	}
	return err
}

func (st *stream) follow(ctx context.Context, reader *wire.Reader) error {
	if err := st.begin(ctx); err != nil {
		return err
	}
	for {
		if err := st.pump(ctx, reader, st.handleLive); err != nil {
			return err
		}
		if st.spoolFailure != nil {
			return fmt.Errorf("%w: %w", errUnspoolable, st.spoolFailure)
		}
		if st.committed == nil {
			return nil
		}
		if err := st.replay(ctx); err != nil {
			return err
		}
	}
}

// replication is one use of the replication protocol.
type replication struct {
	slot    string
	from    pglogrepl.LSN
	durable func() capture.Position     // what to acknowledge
	started func(context.Context) error // if set, runs before anything is acknowledged
	read    func(context.Context, *wire.Reader) error
}

func (st *stream) replicate(ctx context.Context, conn *pgconn.PgConn, r replication) error {
	socket, giveBack, err := borrow(ctx, conn)
	if err != nil {
		return err
	}
	defer giveBack()
	input := &timedReader{socket: socket}
	reader := wire.NewReader(input)
	if err := whileInUse(ctx, func() error { return st.startReplication(socket, reader, r) }); err != nil {
		return fmt.Errorf("start replication: %w", err)
	}
	if r.started != nil {
		if err := r.started(ctx); err != nil {
			return err
		}
	}
	var acknowledging sync.WaitGroup
	defer acknowledging.Wait()
	live, stop := context.WithCancel(ctx)
	defer stop()
	acknowledging.Go(func() { st.acknowledge(live, socket, &input.heard, r.durable) })
	return r.read(ctx, reader)
}

func (st *stream) startReplication(socket net.Conn, reader *wire.Reader, r replication) error {
	err := wire.SendQuery(socket, fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '2', publication_names %s, binary '%t', streaming '%t')",
		r.slot, r.from, st.publicationOption(), st.binary, st.spool != nil))
	refusal := errors.New("the source did not begin a stream")
	for err == nil {
		switch m, ok := reader.Next(); {
		case !ok:
			err = reader.Wait()
		case m.Kind == wire.CopyBothResponse:
			return nil
		case m.Kind == wire.ErrorResponse:
			refusal = m.Report()
		case m.Kind == wire.ReadyForQuery:
			return refusal
		}
	}
	return err
}

func (st *stream) handleLive(b *capture.Builder, m wire.Message) (pause bool, err error) {
	if st.gulping != nil && st.decoder.LSN() >= st.backlogEnd {
		st.gulping.Store(false)
		st.gulping = nil
	}
	switch {
	case m.Kind == wire.ErrorResponse:
		err := st.failure(m)
		if _, lasting := unsendable(err); lasting && st.isSpooling() { // the change may yet be rolled back
			st.spoolFailure = err
			return true, nil
		}
		return false, st.impassable(err)
	case m.Kind == wire.CopyDone || m.Kind == wire.CommandComplete:
		return false, errors.New("the source ended the stream, as it does when it shuts down")
	case m.Kind != wire.CopyData:
		return false, nil
	case len(m.Body) > xlogHeaderBytes && m.Body[0] == pglogrepl.XLogDataByteID:
		message := m.Body[xlogHeaderBytes:]
		if st.spool != nil && st.spool.Takes(message) {
			st.committed, st.spoolFailure = st.spool.Add(message)
			return st.committed != nil || st.spoolFailure != nil, nil
		}
		if err := st.decoder.Decode(b, message); err != nil || st.decoder.InTransaction() {
			return false, err
		}
		// Distance alone is no reason to leave: the log between may hold nothing for this replica.
		sent := decode.Time(int64(binary.BigEndian.Uint64(m.Body[xlogHeaderBytes-8:])))
		return st.worthLeaving() && sent.Sub(st.decoder.Committed()) > liveDelay, nil
	case len(m.Body) > 0 && m.Body[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(m.Body[1:])
		if err == nil {
			st.decoder.Pass(b, keepalive.ServerWALEnd)
		}
		return false, err
	}
	return false, errors.New("the source sent a malformed replication message")
}

// acknowledge keeps reporting the durable position, as written, flushed and applied alike. It
// asks a silent source for an answer. A write that fails is left for the reader to notice.
func (st *stream) acknowledge(ctx context.Context, socket net.Conn, heard *atomic.Bool, position func() capture.Position) {
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for running, silent := true, 0; running; silent++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			running = false
		}
		if heard.Swap(false) {
			silent = 0
		}
		status := []byte{pglogrepl.StandbyStatusUpdateByteID}
		durable := uint64(decode.LSN(position()))
		for _, field := range []uint64{durable, durable, durable, uint64(time.Since(decode.Time(0)).Microseconds())} {
			status = binary.BigEndian.AppendUint64(status, field)
		}
		var replyRequested byte
		if (silent+1)%int(st.watchdog.interval/statusInterval) == 0 {
			replyRequested = 1
		}
		if wire.SendCopyData(socket, append(status, replyRequested)) != nil {
			return
		}
	}
}

// timedReader fails when the source has been silent for too long.
type timedReader struct {
	socket  net.Conn
	renewed time.Time
	heard   atomic.Bool
}

func (r *timedReader) Read(p []byte) (int, error) {
	if now := time.Now(); now.Sub(r.renewed) > time.Second {
		r.renewed = now
		if err := r.socket.SetReadDeadline(now.Add(silenceTimeout)); err != nil {
			return 0, err
		}
	}
	n, err := r.socket.Read(p)
	r.heard.Store(true)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the source has been silent for %s", silenceTimeout)
	}
	return n, err
}
