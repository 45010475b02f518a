package table

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"strconv"
	"time"

	"pilaster/internal/bucket"
)

// Change is what a commit does beside adding and removing files.
type Change struct {
	Time time.Time
	// Fields, if not nil, are the columns. LastFieldID is the greatest id given out.
	Fields      []Field
	LastFieldID int
	// Summary, if not nil, makes the draft the current snapshot. Without it the draft must be empty.
	Summary map[string]string
	// Tag, if any, is put on the current snapshot.
	Tag        string
	Properties map[string]string

	// Expire is how many of the oldest snapshots to drop, with their tags. Untag tells which other tags to drop.
	Expire int
	Untag  func(tag string) bool
}

// Commit makes the next version. After an error it is not known whether it did, and the table must be opened again.
func (d *Draft) Commit(ctx context.Context, c Change) (err error) {
	t := d.table
	next, manifests := t.metadata.clone(), t.manifests
	next.LastUpdatedMillis = max(c.Time.UnixMilli(), next.LastUpdatedMillis+1)
	maps.Copy(next.Properties, c.Properties)
	next.Properties[versionProperty] = strconv.FormatInt(d.version, 10)
	if c.Fields != nil || len(next.Schemas) == 0 {
		next.setSchema(append([]Field{}, c.Fields...), c.LastFieldID)
	}
	if c.Summary != nil {
		if manifests, err = d.store(ctx, next, maps.Clone(c.Summary)); err != nil {
			return err
		}
	}
	expired := map[int64]bool{}
	for _, s := range next.Snapshots[:c.Expire] {
		expired[s.ID] = true
	}
	next.Snapshots = next.Snapshots[c.Expire:]
	maps.DeleteFunc(next.Refs, func(name string, ref Ref) bool {
		return expired[ref.SnapshotID] || name != mainBranch && c.Untag != nil && c.Untag(name)
	})
	if c.Tag != "" {
		next.Refs[c.Tag] = Ref{next.CurrentSnapshotID, "tag"}
	}
	next.tidy()
	if err := t.install(ctx, d.version, encode(next)); err != nil {
		return err
	}
	t.version, t.metadata, t.manifests, t.reset = d.version, next, manifests, false
	return nil
}

func (t *Table) install(ctx context.Context, version int64, metadata []byte) error {
	key := t.versionKey(version)
	if err := bucket.Create(ctx, t.bucket, key, metadata); errors.Is(err, fs.ErrExist) {
		return ErrConflict
	} else if err != nil {
		return err
	}
	if !t.Exists() {
		return t.hintFirst(ctx, version)
	}
	// A writer that has slept for long finds its version free because it has been swept, and then so has the one before.
	if err := t.requireVersion(ctx, t.version, key); err != nil {
		return err
	}
	if err := bucket.Write(ctx, t.bucket, t.hintKey(), encode(version)); err != nil {
		return err
	}
	// Readers go on from a hint that is too low, and do without one, but fail on one that leads nowhere.
	return t.requireVersion(ctx, version, t.hintKey())
}

// hintFirst is for a new table. Another writer may have begun one at a later version, to which no reader would go on from this.
func (t *Table) hintFirst(ctx context.Context, version int64) error {
	if err := t.requireNewest(ctx, version); err != nil {
		return err
	}
	if err := bucket.Write(ctx, t.bucket, t.hintKey(), encode(version)); err != nil {
		return err
	}
	err := t.requireNewest(ctx, version)
	if errors.Is(err, ErrConflict) {
		err = errors.Join(err, t.bucket.Delete(ctx, t.hintKey()))
	}
	return err
}

func (t *Table) requireNewest(ctx context.Context, version int64) error {
	objects, err := t.bucket.List(ctx, t.folder+"metadata/", 0)
	if err == nil && newestVersion(objects) != version {
		return ErrConflict
	}
	return err
}

// requireVersion deletes an object that was just written, and gives ErrConflict, unless a version exists.
func (t *Table) requireVersion(ctx context.Context, version int64, written string) error {
	_, _, err := bucket.Read(ctx, t.bucket, t.versionKey(version), bucket.Range{Length: 1})
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(ErrConflict, t.bucket.Delete(ctx, written))
	}
	return err
}

// CheckExclusion fails if the server lets the version that was just committed be created again.
func (t *Table) CheckExclusion(ctx context.Context) error {
	switch err := t.bucket.PutNew(ctx, t.versionKey(t.version), encode(t.metadata)); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return errors.New("the server ignores conditional writes (If-None-Match), without which two writers could damage a table")
}
