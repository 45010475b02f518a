package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// Vacant finds the published tables that have no pages. Even a transaction that is still open
// has then written nothing to them, so all their rows are yet to come by the stream.
func (s *Source) Vacant(ctx context.Context, tables []catalog.TableID) (vacancy capture.Vacancy, err error) {
	current, err := s.inspect(ctx, nil)
	if err != nil {
		return vacancy, err
	}
	var fit []string
	for _, id := range tables {
		if table := current.Catalog().Table(id); table != nil && table.State != catalog.Excluded && (table.Virtual || current.Relation(id).Published()) {
			fit = append(fit, fmt.Sprint(id))
		}
	}
	if vacancy.After, err = s.Head(ctx); err != nil {
		return vacancy, err
	}
	conn, err := s.control.Acquire(ctx)
	if err != nil {
		return vacancy, s.server.explain(err)
	}
	results, err := conn.Conn().PgConn().Exec(ctx,
		withoutWaiting+"SELECT id FROM unnest('{"+strings.Join(fit, ",")+"}'::oid[]) id WHERE pg_relation_size(id) = 0").ReadAll()
	if conn.Release(); hasCode(err, lockNotAvailable) {
		return vacancy, nil
	} else if err != nil {
		return vacancy, err
	}
	for _, row := range results[1].Rows {
		id, _ := strconv.ParseUint(string(row[0]), 10, 32)
		vacancy.Tables = append(vacancy.Tables, current.Catalog().Table(catalog.TableID(id)))
	}
	vacancy.Before, err = s.Head(ctx)
	return vacancy, err
}
