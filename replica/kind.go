package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// kinds are the kinds of source. Each is defined in a file of its name.
var kinds = []*kind{
	postgresKind,
	mysqlKind,
	kafkaKind,
}

// kind is how a replica takes up and leaves one kind of source.
type kind struct {
	name    string   // its key in the roster
	schemes []string // of its URLs
	form    string   // of a URL, for messages
	// attach reaches a source, and finds it among the known ones or names it anew. It changes nothing.
	attach func(context.Context, request) (*attachment, error)
	// detach removes what a replica keeps on a source, and returns that replica's name. Given no
	// name, it takes the known one. If the name is in the roster, its data is then deleted.
	detach func(ctx context.Context, r request, name string) (string, error)
	// detached reports that to the user, with %s for the name.
	detached string
}

func kindOf(url string) (*kind, error) {
	scheme, _, _ := strings.Cut(strings.TrimSpace(url), "://")
	var forms []string
	for _, k := range kinds {
		if slices.Contains(k.schemes, scheme) {
			return k, nil
		}
		forms = append(forms, k.form)
	}
	return nil, errors.New("the source must be a URL such as " + strings.Join(forms, " or "))
}

// request is a URL that the user has given, with what a kind needs to know about it.
type request struct {
	Options
	url     string
	known   []entry // the roster's sources of this kind
	patient bool    // a known source that is away is taken as the roster has it
}

func (r request) log(database string) *slog.Logger { return r.logger().With("database", database) }

// readAhead is a source's share of the memory for changes that wait.
func (r request) readAhead() int64 { return r.DeltaBytes / int64(max(len(r.Sources), 1)) }

// spoolDir is a directory for the source of that name, which each start removes.
func (o Options) spoolDir(name string) string { return filepath.Join(o.Dir, name, "spool") }

// records returns the known sources as their kind wrote them.
func records[T any](r request) ([]T, error) {
	all := make([]T, len(r.known))
	for i, e := range r.known {
		if err := json.Unmarshal(e.record, &all[i]); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", filepath.Join(r.Dir, rosterName), err)
		}
	}
	return all, nil
}

// attachment is a source that has been found or named.
type attachment struct {
	// record is kept in the roster as JSON. It has the fields of an entry, and no password.
	record any
	away   bool // it was not reached
	source source
}

// source is what a replica needs of a connector. One that is a capture.Auditor can be verified.
type source interface {
	capture.Source
	described
	Check(context.Context) (*capture.Report, error)
}

// described is the part of that which a reader has too.
type described interface {
	Format(capture.Position) string
	Close()
}

// follower is a *capture.Follower, or what stands in for one on a reader.
type follower interface {
	Status() capture.Status
	Progress() []capture.Progress
	Ready() error
	Behind(lastCommit time.Time) time.Duration
	Await(context.Context) error
	AwaitTable(context.Context, catalog.TableID) error
	Recopy(context.Context, func(*catalog.Catalog) (*catalog.Table, error)) error
	Grants() (*catalog.Metadata, time.Time)
	RefreshGrants(ctx context.Context, since time.Time) error
}

// extended is a source that has more to do with its member than being followed.
type extended interface {
	// join is called once the store and the follower exist, and before they run.
	join(*member) error
}

// wholeTransactions is what readers see of a source, unless it is partlyOrdered.
const wholeTransactions = "whole transactions"

// partlyOrdered is a source that may have no one order of its commits.
type partlyOrdered interface {
	// Shortfall says what holds at a position instead, or "".
	Shortfall(capture.Position) string
}
