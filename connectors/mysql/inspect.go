package mysql

import (
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/column"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
)

// The stream announces DDL, so the whole listing is read only for what it cannot: new grants, and
// statements run with sql_log_bin = 0. It rests for listingRest times as long as that took.
const (
	listingInterval = 10 * time.Second
	listingRest     = 100
)

// inspector keeps the source's listing.
type inspector struct {
	namer schema.Namer

	mu       sync.Mutex
	listing  schema.Listing
	listedAt binlog.Position // covers all DDL that the listing shows
	expires  time.Time
	weights  map[types.Collation][]byte

	// The last result, and what it was made from.
	schema *schema.Schema
	known  *catalog.Catalog
	level  bool
}

func (in *inspector) expire() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.expires = time.Time{}
}

// Inspect implements capture.Source.
func (s *Source) Inspect(ctx context.Context, _ []capture.TransactionID) (capture.Schema, error) {
	current, err := s.inspect(ctx, false, nil)
	if err != nil {
		return nil, err
	}
	return current, nil
}

// inspect reads the named tables again if asked to, and all of them if that is due.
func (s *Source) inspect(ctx context.Context, anew bool, names []string) (*schema.Schema, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().After(s.expires) {
		anew, names = true, nil
	}
	if anew {
		if err := s.pool.Use(ctx, func(conn *wire.Conn) error { return s.list(ctx, conn, names) }); err != nil {
			return nil, err
		}
	}
	known, level := new(catalog.Catalog), false
	if s.replica != nil {
		// In this order, since the catalog must have all DDL up to the position.
		applied, _ := binlog.ParsePosition(s.replica.Applied())
		known, level = s.replica.Catalog(), applied.Reaches(s.listedAt)
	}
	if s.schema == nil || known != s.known || level != s.level {
		s.namer.Skip(known)
		s.schema, s.known, s.level = s.names.New(&s.namer, s.names.ByName(known), s.listing, s.database(), level), known, level
	}
	return s.schema, nil
}

func (s *Source) list(ctx context.Context, conn *wire.Conn, names []string) error {
	began := time.Now()
	listing, err := s.names.Read(ctx, conn, s.listing, names)
	if err != nil {
		return err
	}
	rest := max(listingInterval, listingRest*time.Since(began))
	head, err := binlog.Head(ctx, conn)
	if err == nil && s.replica != nil {
		err = s.learnCollations(ctx, conn, listing)
	}
	if err != nil {
		return err
	}
	// An unchanged listing is as old as it was, unless DDL has been undone or the log is another.
	if names != nil || s.expires.IsZero() || !reflect.DeepEqual(listing, s.listing) {
		s.listing, s.listedAt, s.schema = listing, head, nil
	}
	if names == nil {
		s.expires = time.Now().Add(rest)
	}
	return nil
}

func (s *Source) learnCollations(ctx context.Context, conn *wire.Conn, listing schema.Listing) error {
	for _, table := range listing {
		for _, c := range table.Columns {
			name := column.Collation(c.Type.Collation)
			if _, known := s.weights[name]; known || name == "" || !s.names.Selects(table.Name) {
				continue
			}
			weights, err := learnCollation(ctx, conn, c.Type.Charset, c.Type.Collation)
			if err != nil {
				return err
			}
			more := map[types.Collation][]byte{name: weights} // catalogs share the old map
			maps.Copy(more, s.weights)
			s.weights, s.schema = more, nil
		}
	}
	return nil
}

func (s *Source) database() catalog.Database {
	named := map[string]types.Collation{}
	for c := range s.weights {
		named[column.CollationName(c)] = c
	}
	return catalog.Database{
		Name: s.address.Database, Collations: catalog.Collations{Named: named, Weights: s.weights},
		Settings: map[string]string{"search_path": pgx.Identifier{s.address.Database}.Sanitize() + ", public", "TimeZone": "UTC"},
	}
}
