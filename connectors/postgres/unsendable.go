package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/connectors/postgres/schema"
)

// A source can hold a value that it cannot send: text with no form in UTF-8, a row that prints
// as more than 1 GB, a type whose library is gone. In the stream, that fails at the same place for ever, and
// the error names no table. So every table is copied again. A copy that meets such a value stops
// its table, which then leaves the publication, so that it cannot hold up the others again.

const internalErrors = "XX"

// lastingClasses are the SQLSTATE classes that come from a table and not from the moment: a missing
// feature, a data exception, a failed routine, an exceeded limit, a missing file, an internal error.
var lastingClasses = []string{"0A", "22", "2F", "38", "39", "P0", "54", "58", internalErrors}

// unsendable returns the source's report if err is of one of those.
func unsendable(err error) (*pgconn.PgError, bool) {
	report, ok := errors.AsType[*pgconn.PgError](err)
	return report, ok && slices.ContainsFunc(lastingClasses, func(class string) bool { return strings.HasPrefix(report.Code, class) })
}

// impassable turns an error that the stream would meet again into capture.ErrLost.
func (st *stream) impassable(err error) error {
	// The context of an error in the output plugin names the slot, in any language.
	if report, ok := unsendable(err); ok && strings.Contains(report.Where, st.name) {
		return lost("the source cannot send a change: %s", report.Message)
	}
	return err
}

func (s *Source) isUnsendable(r *schema.Relation) bool {
	_, found := s.unsendable.Load(r.OID)
	return found
}
