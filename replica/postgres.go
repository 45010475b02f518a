package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pilaster/connectors/postgres"
)

var postgresKind = &kind{
	name: "postgres", schemes: []string{"postgres", "postgresql"}, form: "postgres://user:password@host:5432/database",
	attach: attachPostgres, detach: detachPostgres, detached: "Dropped %s: its slot, and its publication if it made one.",
}

func attachPostgres(ctx context.Context, r request) (*attachment, error) {
	known, err := records[postgres.Attachment](r)
	if err != nil {
		return nil, err
	}
	server, err := postgres.Probe(ctx, r.url)
	away := r.patient && errors.Is(err, postgres.ErrAway)
	if away {
		server = recallPostgres(r, known)
	}
	if server == nil {
		return nil, err
	}
	record, found, err := findPostgres(ctx, server, known)
	if err != nil {
		return nil, err
	}
	if !found {
		record = server.NewAttachment()
	}
	record.Origin = server.Origin() // it may have moved, or been renamed
	record.Traits, record.Tables, record.Publication = server.Traits, r.Tables, r.Publication
	source, err := server.Open(record, postgres.Options{
		Tables: r.Tables, AllowUnboundedWAL: r.AllowUnboundedWAL,
		ReadAhead: r.readAhead(), SpoolDir: r.spoolDir(record.Name), Logger: r.log(record.Database),
	})
	return &attachment{record: record, away: away, source: source}, err
}

// recallPostgres returns the source that a URL named at the last start, or nil. The patterns and the
// publication must be the same, since a mistyped one would go unchecked, and discard the tables that it leaves out.
func recallPostgres(r request, known []postgres.Attachment) *postgres.Server {
	for _, record := range known {
		if server := postgres.Recall(r.url, record); server != nil &&
			slices.Equal(r.Tables, record.Tables) && r.Publication == record.Publication {
			return server
		}
	}
	return nil
}

func findPostgres(ctx context.Context, server *postgres.Server, known []postgres.Attachment) (postgres.Attachment, bool, error) {
	for _, record := range known {
		if found, err := server.Recognizes(ctx, record); found || err != nil {
			return record, found, err
		}
	}
	return postgres.Attachment{}, false, nil
}

// detachPostgres drops the slot and the publication. A publication that the administrator made stays.
func detachPostgres(ctx context.Context, r request, name string) (string, error) {
	known, err := records[postgres.Attachment](r)
	if err != nil {
		return "", err
	}
	server, err := postgres.Probe(ctx, r.url)
	if err != nil {
		return "", err
	}
	record, found, err := findPostgres(ctx, server, known)
	if err != nil {
		return "", err
	}
	// Where another database has taken the source's place, only the slot's name says that this is meant.
	if i := slices.IndexFunc(known, func(a postgres.Attachment) bool { return a.Name == name && server.Replaces(a) }); i >= 0 {
		record, found = known[i], true
	}
	if !found || name != "" && name != record.Name {
		if record, err = stray(ctx, server, r.Dir, name); err != nil {
			return "", err
		}
	}
	source, err := server.Open(record, postgres.Options{})
	if err != nil {
		return "", err
	}
	defer source.Close()
	return record.Name, source.Detach(ctx)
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
