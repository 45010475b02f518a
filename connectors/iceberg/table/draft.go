package table

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"pilaster/internal/bucket"
)

// manifestFiles is the most entries of a manifest. One with under half as many is merged with the next to be written.
const manifestFiles = 256

// Draft is a snapshot in the making. It is safe for concurrent use.
type Draft struct {
	table       *Table
	version, id int64

	mu      sync.Mutex
	named   int
	added   []*File
	removed map[*File]bool
}

// NewDraft starts from the current snapshot. A table that does not exist begins at the given version, which must
// be above any that an earlier table in the folder reached.
func (t *Table) NewDraft(firstVersion int64) *Draft {
	d := &Draft{table: t, version: t.version + 1, id: 1 + rand.Int64N(math.MaxInt64), removed: map[*File]bool{}}
	if !t.Exists() {
		d.version = firstVersion
	}
	return d
}

func (d *Draft) newKey(folder, suffix string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.named++
	return fmt.Sprintf("%s%s/%d-%016x-%d-%s", d.table.folder, folder, d.version, d.id, d.named, suffix)
}

var namePattern = regexp.MustCompile(`^(\d{1,10})-([0-7][0-9a-f]{15})-\d+-(.+)\.(parquet|avro)$`)

// parseName undoes newKey. It fails for a file that this package did not name.
func parseName(key string) (version, snapshot int64, ok bool) {
	parts := namePattern.FindStringSubmatch(path.Base(key))
	if parts == nil {
		return 0, 0, false
	}
	version, _ = strconv.ParseInt(parts[1], 10, 64) // the pattern has checked both
	snapshot, _ = strconv.ParseInt(parts[2], 16, 64)
	return version, snapshot, true
}

// Label returns what was given to Add with the file.
func (f *File) Label() string {
	if parts := namePattern.FindStringSubmatch(path.Base(f.Path)); parts != nil {
		return parts[3]
	}
	return ""
}

// Add names a new file, with a label of the caller's, and returns the key under which the caller must store it.
func (d *Draft) Add(file *File, label string) (key string) {
	key = d.newKey("data", label+".parquet")
	file.Path, file.Format = d.table.url(key), "PARQUET"
	d.mu.Lock()
	defer d.mu.Unlock()
	d.added = append(d.added, file)
	return key
}

// Remove takes out files that Table.Files has given. It passes over nil.
func (d *Draft) Remove(files ...*File) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, file := range files {
		if file != nil {
			d.removed[file] = true
		}
	}
}

// Abandon tries to delete the files of a draft that will not be committed. Sweep would have to wait for a later commit.
func (d *Draft) Abandon(ctx context.Context) {
	for _, file := range d.added {
		if d.table.bucket.Delete(ctx, d.table.Key(file.Path)) != nil {
			return
		}
	}
}

// Empty reports whether the draft has the files of the current snapshot.
func (d *Draft) Empty() bool { return len(d.added)+len(d.removed) == 0 }

// store writes the manifests and their list, and adds the snapshot to the next version.
func (d *Draft) store(ctx context.Context, next *Metadata, summary map[string]string) (manifests []manifest, err error) {
	next.LastSequenceNumber++
	s := Snapshot{
		SequenceNumber: next.LastSequenceNumber, ID: d.id, ParentID: next.CurrentSnapshotID, Millis: next.LastUpdatedMillis,
		SchemaID: next.CurrentSchemaID, Summary: summary,
	}
	for _, content := range []Content{Data, Deletes} {
		kept, entries := d.rearrange(content, s.SequenceNumber)
		manifests = append(manifests, kept...)
		for entries := range slices.Chunk(entries, manifestFiles) {
			m, err := d.storeManifest(ctx, next, content, entries)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, m)
		}
	}
	header := map[string][]byte{"snapshot-id": encode(s.ID), "sequence-number": encode(s.SequenceNumber)}
	if s.ParentID != 0 {
		header["parent-snapshot-id"] = encode(s.ParentID)
	}
	list, err := encodeAvro(listSchema(), header, manifests)
	if err != nil {
		return nil, err
	}
	key := d.newKey("metadata", "snapshot.avro")
	s.ManifestList = d.table.url(key)
	d.summarize(s.Summary, manifests)
	next.Snapshots, next.CurrentSnapshotID, next.Refs[mainBranch] = append(next.Snapshots, s), s.ID, Ref{s.ID, "branch"}
	return manifests, bucket.Write(ctx, d.table.bucket, key, list)
}

// rearrange returns the manifests that stay as they are, and the entries for new ones.
func (d *Draft) rearrange(content Content, sequence int64) (kept []manifest, entries []entry) {
	for _, file := range d.added {
		if file.Content == content {
			entries = append(entries, entry{added, d.id, sequence, sequence, file})
		}
	}
	adding := len(entries) > 0
	for _, m := range d.table.manifests {
		if m.Content != content || len(m.live) == 0 {
			continue
		}
		if merged := adding && len(m.live) < manifestFiles/2; !merged && !slices.ContainsFunc(m.live, func(e entry) bool { return d.removed[e.File] }) {
			kept = append(kept, m)
			continue
		}
		for _, e := range m.live {
			if e.Status = existing; d.removed[e.File] {
				e.Status, e.SnapshotID = deleted, d.id
			}
			entries = append(entries, e)
		}
	}
	return kept, entries
}

func (d *Draft) storeManifest(ctx context.Context, next *Metadata, content Content, entries []entry) (manifest, error) {
	data, err := encodeAvro(manifestSchema(), map[string][]byte{
		"schema": encode(next.Schemas[len(next.Schemas)-1]), "schema-id": encode(next.CurrentSchemaID),
		"partition-spec": []byte("[]"), "partition-spec-id": []byte("0"), "content": []byte([]string{"data", "deletes"}[content]),
	}, entries)
	if err != nil {
		return manifest{}, err
	}
	key := d.newKey("metadata", "manifest.avro")
	m := manifest{
		Path: d.table.url(key), Bytes: int64(len(data)), Content: content,
		Sequence: next.LastSequenceNumber, MinSequence: next.LastSequenceNumber, SnapshotID: d.id,
	}
	for _, e := range entries {
		m.note(e)
	}
	return m, bucket.Write(ctx, d.table.bucket, key, data)
}

// Totals describes a set of files.
type Totals struct {
	DataFiles, DeleteFiles int64
	Records, Deletes       int64 // the rows of each kind of file
	Bytes                  int64
}

func (t *Totals) add(file *File) {
	if t.Bytes += file.Bytes; file.Content == Data {
		t.DataFiles, t.Records = t.DataFiles+1, t.Records+file.Rows
	} else {
		t.DeleteFiles, t.Deletes = t.DeleteFiles+1, t.Deletes+file.Rows
	}
}

func totalsOf(manifests []manifest) (totals Totals) {
	for file := range filesOf(manifests) {
		totals.add(file)
	}
	return totals
}

// Totals describes the files of the current snapshot.
func (t *Table) Totals() Totals { return totalsOf(t.manifests) }

// summarize adds the figures that engines plan by, and show.
func (d *Draft) summarize(summary map[string]string, manifests []manifest) {
	var came, went Totals
	for _, file := range d.added {
		came.add(file)
	}
	for file := range d.removed {
		went.add(file)
	}
	if summary["operation"] = "overwrite"; len(d.removed) == 0 && came.DeleteFiles == 0 {
		summary["operation"] = "append"
	}
	all := totalsOf(manifests)
	for name, n := range map[string]int64{
		"added-data-files": came.DataFiles, "added-delete-files": came.DeleteFiles, "added-records": came.Records,
		"added-position-deletes": came.Deletes, "added-files-size": came.Bytes,
		"deleted-data-files": went.DataFiles, "removed-delete-files": went.DeleteFiles, "deleted-records": went.Records,
		"removed-position-deletes": went.Deletes, "removed-files-size": went.Bytes,
	} {
		if n > 0 {
			summary[name] = strconv.FormatInt(n, 10)
		}
	}
	for name, n := range map[string]int64{
		"total-data-files": all.DataFiles, "total-delete-files": all.DeleteFiles, "total-records": all.Records,
		"total-position-deletes": all.Deletes, "total-equality-deletes": 0, "total-files-size": all.Bytes,
	} {
		summary[name] = strconv.FormatInt(n, 10)
	}
}
