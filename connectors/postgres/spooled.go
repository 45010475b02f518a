package postgres

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"pilaster/capture"
	"pilaster/connectors/postgres/spool"
	"pilaster/connectors/postgres/wire"
	"pilaster/internal/vfs"
)

// The source sends a transaction that outgrows logical_decoding_work_mem while it is still open, where
// it would otherwise write it to its own disk. It waits here in a spool, and is decoded at its commit.
//
// Bulk reads do without: each fetch would send an open transaction again, through a file on the source.

// errUnspoolable ends a connection that has met what one without a spool would not. The batch is intact.
var errUnspoolable = errors.New("an open transaction cannot be spooled")

func (st *stream) openSpool() (discard func()) {
	st.spool = spool.New(vfs.Disk, filepath.Join(st.options.SpoolDir, st.name+randomSuffix()))
	return func() {
		if err := st.spool.Close(); err != nil {
			st.log.Warn("a spool remains until the next start", "cause", err)
		}
		st.spool, st.committed, st.spoolFailure = nil, nil, nil
	}
}

func (st *stream) isSpooling() bool { return st.spool != nil && st.spool.Busy() }

// replay decodes the transaction that has just committed.
func (st *stream) replay(ctx context.Context) error {
	committed := st.committed
	st.committed = nil
	if err := st.checkSavepoints(ctx, committed); err != nil {
		return err
	}
	var err error
	// A position names the last transaction sent, which must be one that is also sent when it is not streamed.
	if committed.Empty() && st.server.Version >= 15_00_00 {
		err = st.feed.Fill(ctx, func(b *capture.Builder) error {
			st.decoder.Pass(b, committed.End())
			return nil
		})
	} else {
		err = st.pump(ctx, committed.Messages(), func(b *capture.Builder, m wire.Message) (bool, error) {
			if err := ctx.Err(); err != nil {
				return false, err
			}
			err := st.decoder.Decode(b, m.Body)
			return !st.decoder.InTransaction(), err
		})
	}
	if err != nil {
		return fmt.Errorf("replay a spooled transaction: %w", err)
	}
	return committed.Discard()
}

// checkSavepoints asks whether changes that were streamed have been rolled back without a word. The source
// forgets that it has streamed a subtransaction if it read over 4,096 of its changes back from its own disk.
func (st *stream) checkSavepoints(ctx context.Context, committed *spool.Committed) error {
	const atOnce = 1 << 16
	for xids := range committed.Subtransactions(atOnce) {
		var aborted bool
		err := st.control.QueryRow(ctx, `SELECT EXISTS (
			SELECT FROM unnest($1::int8[]) low, CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS int8) near
			WHERE pg_xact_status((near + (low - near)::bit(32)::int4)::text::xid8) = 'aborted')`, xids).Scan(&aborted)
		if err != nil {
			return st.server.explain(err)
		}
		if aborted {
			return fmt.Errorf("%w: the source did not report a rollback to a savepoint", errUnspoolable)
		}
	}
	return nil
}
