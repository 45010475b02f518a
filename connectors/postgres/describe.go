package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/connectors/postgres/metadata"
	"pilaster/internal/catalog"
)

// Describe returns the source's metadata, which is known if that is still right. If the source
// refuses for good to give it, there is none: a view that cannot be checked must not be read.
func (s *Source) Describe(ctx context.Context, known *catalog.Metadata) (*catalog.Metadata, error) {
	conn, err := s.control.Acquire(ctx)
	if err != nil {
		return nil, s.server.explain(err)
	}
	defer conn.Release()
	last := &s.described
	current, err := last.version.Check(ctx, conn.Conn())
	if current {
		return last.metadata, nil
	}
	var read *catalog.Metadata
	var version metadata.Version
	if err == nil {
		read, version, err = metadata.Read(ctx, conn.Conn(), known)
	}
	if err == nil {
		err = metadata.AddFilters(ctx, conn.Conn(), read, s.reading.Publication)
	}
	switch {
	case isLasting(err):
		if read = new(catalog.Metadata); !read.Equal(last.metadata) {
			s.log.Warn("views, functions and comments are not replicated, and the source's roles cannot log in", "cause", err)
		}
	case err != nil:
		return nil, err
	}
	if read.Equal(known) {
		read = known
	}
	last.metadata, last.version = read, version
	return read, nil
}

// isLasting reports whether the same statement would fail again: for its data, or for lack of a privilege.
func isLasting(err error) bool {
	report, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(report.Code, "22") || strings.HasPrefix(report.Code, "54") ||
		report.Code == insufficientPrivilege || report.Code == outOfLocks)
}
