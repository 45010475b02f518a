package mysql

import (
	"bytes"
	"context"
	"time"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
)

// stream feeds what a reader gives.
type stream struct {
	*Source
	reader   *binlog.Reader
	feed     *capture.Feed
	decoder  *decoder
	position capture.Position // the last that was fed
	scratch  capture.Position
}

// Stream implements capture.Source.
func (s *Source) Stream(ctx context.Context, feed *capture.Feed, from capture.Position) error {
	start, err := binlog.ParsePosition(from)
	if err != nil {
		return capture.Fatal(err)
	}
	reader, err := s.log.Open(ctx, start)
	if err != nil {
		return err
	}
	defer reader.Close()
	st := &stream{Source: s, reader: reader, feed: feed, decoder: newDecoder(ctx, s)}
	for err = st.advance(ctx, from); err == nil; {
		var t *binlog.Transaction
		if t, err = reader.Next(); t != nil {
			err = st.feedTransaction(ctx, t)
		} else if err == nil {
			err = st.advance(ctx, st.here(0))
		}
	}
	return err
}

// here returns the reader's position, with so many more events done. It is valid until the next call.
func (st *stream) here(done uint32) capture.Position {
	p := st.reader.Position()
	p.Done += done
	st.scratch = p.Append(st.scratch[:0])
	return st.scratch
}

func (st *stream) advance(ctx context.Context, position capture.Position) error {
	if bytes.Equal(position, st.position) {
		return nil
	}
	st.position = append(st.position[:0], position...)
	return st.feed.Fill(ctx, func(b *capture.Builder) error {
		b.Advance(position)
		return nil
	})
}

// feedTransaction takes as many batches as it needs. Those after the first begin at the number of events that are done.
func (st *stream) feedTransaction(ctx context.Context, t *binlog.Transaction) error {
	events, at := t.Events, t.Time
	if events == 0 {
		st.reader.Pass()
		return st.advance(ctx, st.here(0))
	}
	for done := uint32(0); done < events; {
		var pending *statement
		err := st.feed.Fill(ctx, func(b *capture.Builder) (err error) {
			st.decoder.follow(st.feed.Catalog(), b, st.reader, t)
			for ; done < events && pending == nil && !b.Full(); done++ {
				if pending, err = st.decoder.decodeNext(done); err != nil {
					return err
				}
				if pending != nil && !st.feed.Amends() {
					st.decoder.stopAffected(pending)
					pending = nil
				}
			}
			if pending == nil && done == events {
				st.reader.Pass()
				st.commit(b, at)
			} else if pending == nil {
				b.Advance(st.here(max(done, t.Skip)))
			}
			return nil
		})
		if err == nil && pending != nil {
			err = st.amend(ctx, pending, t, done)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commit leaves the GTIDs out of the transaction's own position, which is stored for each, as they may be many.
func (st *stream) commit(b *capture.Builder, at time.Time) {
	p := st.reader.Position()
	short := p
	if !p.Loose {
		short.HasGTIDs, short.GTIDs = false, nil
	}
	st.scratch = short.Append(st.scratch[:0])
	b.Commit(st.scratch, at)
	st.position = p.Append(st.position[:0])
	b.Advance(st.position)
}
