package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
	"pilaster/connectors/postgres/schema"
	"pilaster/connectors/postgres/spool"
	"pilaster/connectors/postgres/wire"
	"pilaster/internal/catalog"
)

// stream is one call of Source.Stream, whose live and bulk readers take turns at one decoder, or of a snapshot's.
type stream struct {
	*Source
	feed    *capture.Feed
	decoder *decode.Stream
	tables  *catalog.Catalog // as the decoder has them
	// binary is cheaper for both sides, but holds for all columns or none.
	binary bool
	// bulkFrom keeps the stream live until it is past whatever made a bulk read give up.
	bulkFrom uint64
	// gulping is the live connection's, while that works off the backlog with which it began.
	gulping    *atomic.Bool
	backlogEnd pglogrepl.LSN

	spool        *spool.Spool     // of the live connection, unless that takes transactions only at their commit
	committed    *spool.Committed // is to be replayed before the next message
	spoolFailure error
	unspooled    bool // the next live connection does without a spool
}

// Stream feeds the changes after from, until it fails.
func (s *Source) Stream(ctx context.Context, feed *capture.Feed, from capture.Position) error {
	st, err := s.newStream(feed, from)
	if err != nil {
		return capture.Fatal(err)
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	s.interrupt.Store(&interrupt)
	defer s.interrupt.Store(nil)

	for err == nil {
		err = st.turn(ctx)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (s *Source) newStream(feed *capture.Feed, from capture.Position) (*stream, error) {
	start, err := decode.ParsePosition(from)
	if err != nil {
		return nil, err
	}
	st := &stream{Source: s, feed: feed, tables: new(catalog.Catalog), decoder: decode.NewStream(nil, start)}
	st.binary, err = st.aim()
	return st, err
}

// aim gives the decoder the tables that are new to the feed, and reports whether they can be sent in binary.
func (st *stream) aim() (binary bool, err error) {
	before := st.tables
	st.tables, binary = st.feed.Catalog(), true
	for table := range st.tables.All() {
		if table.State != catalog.Streaming || table.Virtual || table == before.Table(table.ID) {
			continue
		}
		target, ok := schema.Target(table)
		if !ok {
			return false, fmt.Errorf("table %s was copied by another version of Pilaster", table.QualifiedName())
		}
		st.decoder.Add(target)
		binary = binary && !slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return !decode.ReadsBinary(c.Type) })
	}
	return binary, nil
}

// turn reads through one connection, of the kind that suits the distance to the source.
func (st *stream) turn(ctx context.Context) error {
	now, err := st.verify(ctx, st.decoder.LSN())
	if err != nil {
		return err
	}
	if err := st.refuseElection(now.standbys); err != nil {
		return err
	}
	if err := st.adopt(ctx, now); err != nil {
		return err
	}
	if err := st.shortenRereading(ctx, now); err != nil {
		return err
	}
	st.decoder.Reconnect()
	if st.farBehind() {
		return st.readBulk(ctx)
	}
	return st.readLive(ctx)
}

// begin tells the follower that the stream is running.
func (st *stream) begin(ctx context.Context) error {
	return st.feed.Fill(ctx, func(b *capture.Builder) error {
		st.decoder.Mark(b)
		return nil
	})
}

// pump passes messages to handle, all those at hand to one batch, until handle says to stop.
// After an error from handle the stream must end, as the batch is lost.
func (st *stream) pump(ctx context.Context, reader *wire.Reader, handle func(*capture.Builder, wire.Message) (stop bool, err error)) error {
	stop := false
	fill := func(b *capture.Builder) (err error) {
		if st.feed.Catalog() != st.tables {
			if binary, err := st.aim(); err != nil || st.binary && !binary {
				return cmp.Or(err, capture.ErrRetarget)
			}
		}
		for err == nil && !stop && !b.Full() {
			m, ok := reader.Next()
			if !ok {
				break
			}
			if m.Kind == wire.NoticeResponse {
				err = st.heed(m.Report())
			} else {
				stop, err = handle(b, m)
			}
		}
		if st.decoder.InTransaction() {
			st.decoder.Mark(b)
		}
		return err
	}
	for !stop {
		if err := reader.Wait(); err != nil {
			return err
		}
		if err := st.feed.Fill(ctx, fill); err != nil {
			return err
		}
	}
	return nil
}

// heed fails if the source says that it has not found the publication. Up to version 17 that is
// an error, which would recur for ever. Later it is a warning, and the changes are left out.
func (st *stream) heed(report *pgconn.PgError) error {
	// The message may be in any language. A slot's name may begin like the publication's.
	name := st.reading.Publication
	named := strings.Contains(report.Message, name) && !strings.Contains(report.Message, name+"_")
	if named && hasCode(report, undefinedObject, notInPrerequisite) {
		return lost("the source says: %s", report.Message)
	}
	return nil
}

// failure returns the error in an ErrorResponse.
func (st *stream) failure(m wire.Message) error {
	report := m.Report()
	if err := st.heed(report); err != nil {
		return err
	}
	return report
}
