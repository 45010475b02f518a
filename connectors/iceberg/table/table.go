// Package table keeps one Apache Iceberg table in a bucket, in the layout of a Hadoop catalog:
//
//	metadata/v<version>.metadata.json
//	metadata/version-hint.text
//	metadata/<version>-<snapshot>-*.avro
//	data/<version>-<snapshot>-*.parquet
//
// A commit creates the next version's file on the condition that it does not exist, so history is a single line whoever
// writes. Every other file is named for the version and the snapshot that it is meant for. Once that version exists,
// the file is either part of it or never will be, which is how Sweep can delete with no grace period and no lock.
package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strconv"
	"strings"

	"pilaster/internal/bucket"
)

var (
	// ErrConflict means that another writer has committed. The table must be opened again.
	ErrConflict = errors.New("another writer has changed the table")
	// ErrDamaged means that a file is missing or cannot be understood. Reset mends that.
	ErrDamaged = errors.New("a file of the table is damaged")
	// ErrForeign means that the folder holds a table that this package did not make, and will not touch.
	ErrForeign = errors.New("the folder holds a table that Pilaster did not write")
)

// Damaged marks an error, if there is one, as the fault of a file.
func Damaged(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
}

// versionProperty tells a version of this package's from one that an engine has committed on top, which copies it.
const versionProperty = "pilaster.version"

// Table is a table as this process last saw it. It is not safe for concurrent use.
type Table struct {
	bucket bucket.Bucket
	folder string // with a final slash

	version   int64 // 0 if the table does not exist
	metadata  *Metadata
	manifests []manifest // of the current snapshot
	reset     bool       // so those two are not what the bucket has
}

// Open reads the newest version of the table in a folder, which need not exist. A table that
// has been damaged, moved or written to by an engine is found Reset, and the cause is returned.
func Open(ctx context.Context, b bucket.Bucket, folder string) (t *Table, reset, err error) {
	t = &Table{bucket: b, folder: folder + "/"}
	t.metadata = newMetadata(t.Location())
	objects, err := b.List(ctx, t.folder+"metadata/", 0)
	if err != nil {
		return nil, nil, err
	}
	if t.version = newestVersion(objects); t.version == 0 {
		for _, o := range objects {
			if strings.Contains(o.Key, ".metadata.json") {
				return nil, nil, ErrForeign
			}
		}
		return t, nil, nil
	}
	data, _, err := bucket.Read(ctx, b, t.versionKey(t.version), bucket.Range{})
	if err != nil {
		return nil, nil, err
	}
	if json.Unmarshal(data, t.metadata) != nil || t.metadata.Properties[versionProperty] == "" {
		return nil, nil, ErrForeign
	}
	switch current := t.metadata.Current(); {
	case t.metadata.Properties[versionProperty] != strconv.FormatInt(t.version, 10):
		reset = errors.New("another program has written to it")
	case t.metadata.Location != t.Location():
		reset = errors.New("it was moved from " + t.metadata.Location)
	case current != nil:
		if t.manifests, reset = t.readManifests(ctx, current); reset != nil && !errors.Is(reset, ErrDamaged) {
			return nil, nil, reset
		}
	}
	if reset != nil {
		t.Reset()
	}
	return t, reset, nil
}

// Reset has the next commit forget every file, snapshot and tag. The properties stay.
func (t *Table) Reset() {
	properties := t.metadata.Properties
	t.metadata, t.manifests, t.reset = t.metadata.emptied(t.Location()), nil, true
	if properties != nil {
		t.metadata.Properties = properties
	}
}

// Folders returns those of the tables under a folder, at any depth.
func Folders(ctx context.Context, b bucket.Bucket, under string) (folders []string, err error) {
	objects, err := b.List(ctx, under+"/", 0)
	for _, o := range objects {
		folder, name, ok := strings.Cut(o.Key[len(under):], "/metadata/v")
		_, _, written := parseName(o.Key)
		if written { // by a first commit that was never made
			folder, ok = path.Dir(path.Dir(o.Key[len(under):])), true
		} else {
			ok = ok && !strings.Contains(name, "/") && versionOf(o.Key) > 0
		}
		if ok && (len(folders) == 0 || folders[len(folders)-1] != under+folder) {
			folders = append(folders, under+folder)
		}
	}
	return folders, err
}

// Location is the URL of the table's folder.
func (t *Table) Location() string { return t.bucket.String() + "/" + strings.TrimSuffix(t.folder, "/") }

// Exists reports whether any version has been committed.
func (t *Table) Exists() bool { return t.version > 0 }

// Metadata returns the newest version, which the caller must not modify.
func (t *Table) Metadata() *Metadata { return t.metadata }

// MetadataLocation is the URL of that.
func (t *Table) MetadataLocation() string { return t.url(t.versionKey(t.version)) }

// Files yields those of the current snapshot.
func (t *Table) Files() iter.Seq[*File] { return filesOf(t.manifests) }

func filesOf(manifests []manifest) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		for _, m := range manifests {
			for _, e := range m.live {
				if !yield(e.File) {
					return
				}
			}
		}
	}
}

func (t *Table) url(key string) string { return t.bucket.String() + "/" + key }

// Key undoes the making of a path from a key of the bucket.
func (t *Table) Key(path string) string { return strings.TrimPrefix(path, t.url("")) }

func (t *Table) read(ctx context.Context, path string) ([]byte, error) {
	data, _, err := bucket.Read(ctx, t.bucket, t.Key(path), bucket.Range{})
	if errors.Is(err, fs.ErrNotExist) {
		err = Damaged(path, fs.ErrNotExist)
	}
	return data, err
}

func (t *Table) hintKey() string { return t.folder + "metadata/version-hint.text" }

func (t *Table) versionKey(version int64) string {
	return fmt.Sprintf("%smetadata/v%d.metadata.json", t.folder, version)
}

// versionOf returns the version that an object is, or 0.
func versionOf(key string) int64 {
	name, isVersion := strings.CutPrefix(path.Base(key), "v")
	name, isMetadata := strings.CutSuffix(name, ".metadata.json")
	version, err := strconv.ParseInt(name, 10, 32)
	if !isVersion || !isMetadata || err != nil {
		return 0
	}
	return version
}

func newestVersion(objects []bucket.Object) (newest int64) {
	for _, o := range objects {
		newest = max(newest, versionOf(o.Key))
	}
	return newest
}
