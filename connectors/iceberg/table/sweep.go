package table

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"pilaster/internal/bucket"
)

// keptVersions leaves a reader time between the hint and the version that it names.
const keptVersions = 10

// Sweep deletes the files of expired snapshots, those of commits that failed, and old versions. It touches no file
// that this package did not name. It gives ErrDamaged if the current snapshot lacks a file.
func (t *Table) Sweep(ctx context.Context) error { return t.sweep(ctx, keptVersions) }

func (t *Table) sweep(ctx context.Context, versions int64) error {
	if t.reset {
		return nil
	}
	objects, err := t.bucket.List(ctx, t.folder, 0)
	if err != nil {
		return err
	}
	if newestVersion(objects) != t.version {
		return ErrConflict
	}
	if err := t.requireFiles(objects); err != nil {
		return err
	}
	// Whatever a snapshot has was added by it or by an earlier one that is kept, or else the oldest has it too.
	kept := map[int64]bool{}
	for _, s := range t.metadata.Snapshots {
		kept[s.ID] = true
	}
	inherited, err := t.oldestFiles(ctx)
	if err != nil {
		return err
	}
	var garbage, old []string
	for _, o := range objects {
		if version, snapshot, ours := parseName(o.Key); ours && version <= t.version && !kept[snapshot] && !inherited[o.Key] {
			garbage = append(garbage, o.Key)
		} else if version := versionOf(o.Key); version > 0 && version <= t.version-versions {
			old = append(old, o.Key)
		}
	}
	slices.SortFunc(old, func(a, b string) int { return cmp.Compare(versionOf(a), versionOf(b)) })
	if garbage = append(garbage, old...); len(garbage) == 0 {
		return nil
	}
	return t.bucket.Delete(ctx, garbage...)
}

// keysOf returns those of a snapshot's files, its manifests and their list.
func (t *Table) keysOf(s *Snapshot, manifests []manifest) map[string]bool {
	keys := map[string]bool{t.Key(s.ManifestList): true}
	for _, m := range manifests {
		keys[t.Key(m.Path)] = true
	}
	for file := range filesOf(manifests) {
		keys[t.Key(file.Path)] = true
	}
	return keys
}

func (t *Table) requireFiles(objects []bucket.Object) error {
	if t.metadata.Current() == nil {
		return nil
	}
	missing := t.keysOf(t.metadata.Current(), t.manifests)
	for _, o := range objects {
		delete(missing, o.Key)
	}
	for key := range missing {
		return Damaged(t.url(key), fs.ErrNotExist)
	}
	return nil
}

func (t *Table) oldestFiles(ctx context.Context) (_ map[string]bool, err error) {
	snapshots, manifests := t.metadata.Snapshots, t.manifests
	if len(snapshots) == 0 {
		return nil, nil
	}
	if len(snapshots) > 1 {
		manifests, err = t.readManifests(ctx, &snapshots[0])
	}
	return t.keysOf(&snapshots[0], manifests), err
}

// Drop deletes the table. It first commits a version without snapshots, so that it fails if another writer has the table.
func (t *Table) Drop(ctx context.Context, version int64, c Change) error {
	t.Reset()
	err := t.NewDraft(version).Commit(ctx, c)
	if err == nil {
		err = t.bucket.Delete(ctx, t.hintKey())
	}
	if err == nil {
		err = t.sweep(ctx, 1)
	}
	if err == nil { // last, so that a crash leaves a table to be found and dropped again
		err = t.bucket.Delete(ctx, t.versionKey(t.version))
	}
	return err
}
