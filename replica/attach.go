package replica

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pilaster/capture"
	"pilaster/internal/vfs"
	"pilaster/query"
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
	if err := r.findStore(ctx, options); err != nil {
		return nil, err
	}
	if err := r.connect(ctx, options, false); err != nil {
		return nil, err
	}
	return r.check(ctx, options)
}

// connect reaches each source, and finds it in the directory or names it anew. If patient, it
// does without a source that is away and that the directory knows.
func (r *Replica) connect(ctx context.Context, options Options, patient bool) error {
	for _, url := range options.Sources {
		k, err := kindOf(url)
		if err != nil {
			return err
		}
		attached, err := k.attach(ctx, request{Options: options, url: url, known: r.dir.ofKind(k), patient: patient})
		if err != nil {
			return err
		}
		m := &member{source: attached.source, connector: attached.source, away: attached.away, procedures: map[string]query.Procedure{}}
		others := r.members
		r.members = append(r.members, m)
		if m.entry, err = newEntry(k, attached.record); err != nil {
			return err
		}
		if slices.ContainsFunc(others, func(other *member) bool { return other.Database == m.Database }) {
			return fmt.Errorf("two sources are named %q, and clients choose a source by its database's name", m.Database)
		}
		if i := r.dir.index(m.Name); i >= 0 {
			m.lastPatterns = r.dir.roster[i].Tables
		}
		m.log = options.logger().With("database", m.Database)
	}
	return nil
}

// requireAll fails if the directory has a source that was not given. Its slot would be left to fill.
func (r *Replica) requireAll() error {
	place := "directory with --data"
	if r.remote != nil && r.remote.last != nil {
		place = "store with --store"
	}
	for _, e := range r.dir.roster {
		if !slices.ContainsFunc(r.members, func(m *member) bool { return m.Name == e.Name }) {
			return fmt.Errorf("%s was made from another source, %s://%s/%s: "+
				"give that source, choose another %s, or remove it with pilaster detach SOURCE --slot %s",
				r.dir.title, e.kind.schemes[0], e.Address, e.Database, place, e.Name)
		}
	}
	return nil
}

func (r *Replica) check(ctx context.Context, options Options) (reports []*capture.Report, err error) {
	for _, m := range r.members {
		report := new(capture.Report) // one that is away is checked when it comes back
		if !m.away {
			if report, err = m.connector.Check(ctx); err != nil {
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

// Detach removes what a replica keeps on a source, deletes that source's data from the directory,
// and says what it did. Given no name, it takes the replica that the directory has.
func Detach(ctx context.Context, options Options, url, name string) (string, error) {
	dir, err := lockDirectory(options.Dir)
	if err != nil {
		return "", err
	}
	defer dir.close()
	k, err := kindOf(url)
	if err != nil {
		return "", err
	}
	r := &Replica{dir: dir}
	if err = r.findStore(ctx, options); err == nil {
		err = r.requireVacancy(ctx)
	}
	if err != nil {
		return "", err
	}
	if name, err = k.detach(ctx, request{Options: Options{Dir: options.Dir}, url: url, known: dir.ofKind(k)}, name); err != nil {
		return "", err
	}
	if i := dir.index(name); i >= 0 {
		// The roster goes first, so that a crash cannot leave it listing half a store.
		rest := slices.Delete(slices.Clone(dir.roster), i, i+1)
		if err = r.leaveStore(ctx, rest); err == nil && dir.stored != nil {
			err = dir.record(rest)
		}
		if err == nil {
			err = vfs.Disk.RemoveAll(dir.storePath(name))
		}
	}
	return fmt.Sprintf(k.detached, name), err
}
