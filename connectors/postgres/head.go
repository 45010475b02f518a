package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"pilaster/capture"
	"pilaster/connectors/postgres/decode"
)

// The sizes of the header on a log page, and on the first page of a segment.
const (
	pageHeaderBytes    = 24
	segmentHeaderBytes = 40
)

// Head returns the end of the source's last log record, and sees to it that the log is flushed
// that far. The flush position alone would miss asynchronous commits, and the stream never
// sends what is not flushed.
func (s *Source) Head(ctx context.Context) (capture.Position, error) {
	var insert, flush pglogrepl.LSN
	err := s.control.QueryRow(ctx, "SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn()").Scan(&insert, &flush)
	if err != nil {
		return nil, s.server.explain(err)
	}
	head := s.server.recordEnd(insert)
	if flush < head {
		_, err = s.control.Exec(ctx, "SELECT pg_logical_emit_message(true, 'pilaster', '')")
	}
	return decode.At(head), s.server.explain(err)
}

// recordEnd turns the place of the next record into the end of the last. They differ when
// the last one filled its page.
func (s *Server) recordEnd(insert pglogrepl.LSN) pglogrepl.LSN {
	switch {
	case uint64(insert)%s.WALSegmentBytes == segmentHeaderBytes:
		return insert - segmentHeaderBytes
	case uint64(insert)%s.WALPageBytes == pageHeaderBytes:
		return insert - pageHeaderBytes
	}
	return insert
}
