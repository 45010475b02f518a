// Package mysql follows a database of MySQL or MariaDB by its row binlog.
//
// It keeps nothing on the source and takes no lock there. Tables are copied from ordinary snapshots, which the log
// around them makes exact (fix.go). DDL is followed at its place in the log (statements.go), and so are the
// cascades of foreign keys, which the log leaves out (references.go).
package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pilaster/capture"
	"pilaster/connectors/mysql/binlog"
	"pilaster/connectors/mysql/schema"
	"pilaster/connectors/mysql/wire"
	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/query/function/collation"
)

// Options say what to replicate.
type Options struct {
	Tables capture.Selection
	// Sessions is how many read a copy.
	Sessions int
	// SpoolDir is where large transactions wait. What a crash leaves there is of no use.
	SpoolDir string
}

// Address is a parsed URL.
type Address struct {
	*wire.Config
	asText  []string
	mayLock bool
}

// ParseURL reads mysql://user:password@host:port/database and its parameters.
func ParseURL(url string) (*Address, error) {
	config, parameters, err := wire.ParseURL(url)
	if err != nil {
		return nil, err
	}
	a := &Address{Config: config}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		switch value := parameters.Get(name); name {
		case "as-text":
			a.asText = strings.Split(strings.Join(parameters[name], ","), ",")
		case "snapshot-lock":
			if a.mayLock, err = strconv.ParseBool(value); err != nil {
				return nil, fmt.Errorf("snapshot-lock must be true or false, and is %q", value)
			}
		default:
			return nil, fmt.Errorf("the source's URL has the unknown parameter %q; there are ssl-mode, ssl-ca, ssl-cert, ssl-key, as-text and snapshot-lock", name)
		}
	}
	return a, nil
}

// Probe logs in, and reports whether the server ignores the case of table names, which is fixed when it is set up.
func (a *Address) Probe(ctx context.Context) (caseless bool, err error) {
	conn, err := a.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	row, err := conn.Row(ctx, "SELECT @@lower_case_table_names")
	return err == nil && row[0] != "0", err
}

// Source is a database that is being followed. It is a capture.Source, Annalist and Auditor.
type Source struct {
	address *Address
	options Options
	names   *schema.Options
	pool    *wire.Pool
	log     *binlog.Log
	replica capture.Standing

	inspector
	charsets charsets
	lacking  lacking
}

// Open returns the source, without connecting to it.
func (a *Address) Open(caseless bool, options Options) (*Source, error) {
	s := &Source{
		address: a, options: options, pool: &wire.Pool{Config: a.Config},
		names: &schema.Options{Database: a.Database, Caseless: caseless, Tables: options.Tables, AsText: a.asText},
	}
	s.log = &binlog.Log{Config: a.Config, SpoolDir: options.SpoolDir, Ours: func(database []byte) bool {
		return string(database) == a.Database || s.names.Follows(string(database))
	}}
	return s, options.Tables.Validate()
}

// Bind implements capture.Annalist. The stored collations work from now on, even if the source is away.
func (s *Source) Bind(replica capture.Standing) {
	s.replica, s.weights = replica, maps.Clone(replica.Catalog().Database.Collations.Weights)
	maps.DeleteFunc(s.weights, func(_ types.Collation, weights []byte) bool { return len(weights) == 0 }) // worth another try
	for name, weights := range s.weights {
		collation.Learn(name, weights)
	}
	for table := range replica.Catalog().All() {
		s.names.FollowParents(schema.Of(table))
	}
}

// Close ends the source's connections.
func (s *Source) Close() { s.pool.Close() }

// Reaches implements capture.Source.
func (s *Source) Reaches(position, target capture.Position) bool {
	p, _ := binlog.ParsePosition(position) // what is no position lies before all
	t, _ := binlog.ParsePosition(target)
	return p.Reaches(t)
}

// Format prints a position.
func (s *Source) Format(position capture.Position) string {
	p, _ := binlog.ParsePosition(position)
	return p.String()
}

// Head implements capture.Source.
func (s *Source) Head(ctx context.Context) (capture.Position, error) {
	head, err := s.head(ctx)
	if err != nil {
		return nil, err
	}
	return head.Append(nil), nil
}

func (s *Source) head(ctx context.Context) (head binlog.Position, err error) {
	err = s.pool.Use(ctx, func(conn *wire.Conn) (err error) {
		head, err = binlog.Head(ctx, conn)
		return err
	})
	return head, err
}

// Guard implements capture.Source. The source keeps nothing for the replica, so nothing can become a danger to it.
func (s *Source) Guard(ctx context.Context) (capture.Position, error) { return s.Head(ctx) }

// Verify implements capture.Source. It checks the settings, as the server may be another by now. Stream finds out what is lost.
func (s *Source) Verify(ctx context.Context, _ capture.Position) error {
	s.pool.Close()
	s.expire()
	report := new(capture.Report)
	if err := s.pool.Use(ctx, func(conn *wire.Conn) error { return s.checkServer(ctx, conn, report) }); err != nil || !report.Blocked() {
		return err
	}
	first := report.Blockers[0]
	return &capture.Refusal{Reason: strings.TrimSpace(first.Problem + ". " + first.SQL), Remedy: first.SQL}
}

// Describe implements capture.Source. Views and routines are in the source's own SQL, so there is nothing to add to the tables.
func (s *Source) Describe(_ context.Context, known *catalog.Metadata) (*catalog.Metadata, error) {
	return known, nil
}

// Publish implements capture.Source. The log has every table.
func (s *Source) Publish(context.Context, []catalog.TableID) error { return nil }

// Vacant implements capture.Source. A snapshot waits for nothing here, so empty tables need no shorter way.
func (s *Source) Vacant(context.Context, []catalog.TableID) (capture.Vacancy, error) {
	return capture.Vacancy{}, nil
}
