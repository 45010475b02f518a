package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pilaster/capture"
	"pilaster/connectors/postgres"
	"pilaster/internal/vfs"
)

// NotReadyError means that a source lacks something. Its reports say what.
type NotReadyError struct{ Reports []*capture.Report }

func (e *NotReadyError) Error() string {
	var text strings.Builder
	text.WriteString("the source is not ready. Run this on it, as a superuser:\n")
	for _, report := range e.Reports {
		if report.Blocked() {
			text.WriteString(report.String())
		}
	}
	return strings.TrimSpace(text.String())
}

// Check says what each source lacks. It changes nothing, and may run beside the replica.
func Check(ctx context.Context, options Options) ([]*capture.Report, error) {
	dir, err := readDirectory(options.Dir)
	if err != nil {
		return nil, err
	}
	r := &Replica{dir: dir}
	defer r.Close()
	if err := r.connect(ctx, options, false); err != nil {
		return nil, err
	}
	return r.check(ctx, options)
}

// connect reaches each source, and finds it in the directory or names it anew. If patient, it
// does without a source that is away and that the directory knows.
func (r *Replica) connect(ctx context.Context, options Options, patient bool) error {
	for _, url := range options.Sources {
		server, err := postgres.Probe(ctx, url)
		away := patient && errors.Is(err, postgres.ErrAway)
		if away {
			server = r.dir.recall(url, options)
		}
		if server == nil {
			return err
		}
		origin := server.Origin()
		if slices.ContainsFunc(r.members, func(m *member) bool { return m.attachment.Database == origin.Database }) {
			return fmt.Errorf("two sources are named %q, and clients choose a source by its database's name", origin.Database)
		}
		attachment, known, err := r.dir.find(ctx, server)
		if err != nil {
			return err
		}
		if !known {
			attachment = server.NewAttachment()
		}
		attachment.Origin = origin // it may have moved, or been renamed
		lastPatterns := attachment.Tables
		attachment.Traits, attachment.Tables, attachment.Publication = server.Traits, options.Tables, options.Publication
		m := &member{attachment: attachment, lastPatterns: lastPatterns, away: away, log: options.logger().With("database", origin.Database)}
		m.source, err = server.Open(attachment, postgres.Options{
			Tables: options.Tables, AllowUnboundedWAL: options.AllowUnboundedWAL,
			ReadAhead: options.DeltaBytes / int64(len(options.Sources)), SpoolDir: r.dir.spoolPath(attachment), Logger: m.log,
		})
		if err != nil {
			return err
		}
		r.members = append(r.members, m)
	}
	return nil
}

// recall returns the source that a URL named at the last start, or nil. The patterns and the
// publication must be the same, since a mistyped one would go unchecked, and discard the tables that it leaves out.
func (d *directory) recall(url string, options Options) *postgres.Server {
	for _, attachment := range d.roster.Postgres {
		if server := postgres.Recall(url, attachment); server != nil &&
			slices.Equal(options.Tables, attachment.Tables) && options.Publication == attachment.Publication {
			return server
		}
	}
	return nil
}

func (d *directory) find(ctx context.Context, server *postgres.Server) (postgres.Attachment, bool, error) {
	for _, attachment := range d.roster.Postgres {
		if known, err := server.Recognizes(ctx, attachment); known || err != nil {
			return attachment, known, err
		}
	}
	return postgres.Attachment{}, false, nil
}

// requireAll fails if the directory has a source that was not given. Its slot would be left to fill.
func (r *Replica) requireAll() error {
	for _, attachment := range r.dir.roster.Postgres {
		if !slices.ContainsFunc(r.members, func(m *member) bool { return m.attachment.Name == attachment.Name }) {
			return fmt.Errorf("data directory %s was made from another source, %s (system %d, database OID %d): "+
				"give that source, choose another directory with --data, or remove it with pilaster detach SOURCE --slot %s",
				r.dir.path, attachment.Origin, attachment.System, attachment.DatabaseOID, attachment.Name)
		}
	}
	return nil
}

func (r *Replica) check(ctx context.Context, options Options) (reports []*capture.Report, err error) {
	for _, m := range r.members {
		report := new(capture.Report) // one that is away is checked when it comes back
		if !m.away {
			if report, err = m.source.Check(ctx); err != nil {
				return nil, err
			}
		}
		reports = append(reports, report)
	}
	for _, pattern := range options.Tables {
		if slices.ContainsFunc(reports, func(r *capture.Report) bool { return !slices.Contains(r.Unmatched, pattern) }) {
			continue
		}
		// One that was accepted before is not mistyped, and a dropped table must not keep the replica down.
		i := slices.IndexFunc(r.members, func(m *member) bool { return slices.Contains(m.lastPatterns, pattern) })
		if i < 0 {
			return nil, fmt.Errorf("--tables names %q, which matches no table", pattern)
		}
		reports[i].Advise("", "--tables names %q, which no longer matches a table", pattern)
	}
	return reports, nil
}

// Detach drops a replica's slot and publication from a source, and returns their name. Given
// no name, it takes the one in the data directory. The source's data there is deleted. A
// publication that the administrator made stays.
func Detach(ctx context.Context, path, url, name string) (string, error) {
	dir, err := lockDirectory(path)
	if err != nil {
		return "", err
	}
	defer dir.close()
	server, err := postgres.Probe(ctx, url)
	if err != nil {
		return "", err
	}
	attachment, known, err := dir.find(ctx, server)
	if err != nil {
		return "", err
	}
	// Where another database has taken the source's place, only the slot's name says that this is meant.
	if i := slices.IndexFunc(dir.roster.Postgres, func(a postgres.Attachment) bool { return a.Name == name && server.Replaces(a) }); i >= 0 {
		attachment, known = dir.roster.Postgres[i], true
	}
	if known = known && (name == "" || name == attachment.Name); !known {
		if attachment, err = stray(ctx, server, path, name); err != nil {
			return "", err
		}
	}
	source, err := server.Open(attachment, postgres.Options{})
	if err != nil {
		return "", err
	}
	defer source.Close()
	if err := source.Detach(ctx); err != nil || !known {
		return attachment.Name, err
	}
	// The roster goes first, so that a crash cannot leave it listing half a store.
	rest := slices.DeleteFunc(slices.Clone(dir.roster.Postgres), func(a postgres.Attachment) bool { return a.Name == attachment.Name })
	if err := dir.record(rest); err != nil {
		return "", err
	}
	return attachment.Name, vfs.Disk.RemoveAll(dir.storePath(attachment))
}

// stray finds a replica by its name alone, as when its data directory is lost.
func stray(ctx context.Context, server *postgres.Server, path, name string) (postgres.Attachment, error) {
	attachment := server.NewAttachment()
	attachment.Name = name
	names, err := server.Replicas(ctx)
	switch {
	case err != nil || slices.Contains(names, name):
		return attachment, err
	case len(names) == 0:
		return attachment, errors.New("no replica is attached to " + server.Origin().String())
	case name == "":
		return attachment, fmt.Errorf("data directory %s has no replica of %s: give its directory with --data, or one of these with --slot: %s",
			path, server.Origin(), strings.Join(names, ", "))
	}
	return attachment, fmt.Errorf("%s has no replica %q, only: %s", server.Origin(), name, strings.Join(names, ", "))
}
