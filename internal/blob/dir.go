package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"pilaster/internal/vfs"
)

// partialSuffix marks the file of a blob that is not committed.
const partialSuffix = ".partial"

// Dir is a Store that keeps each blob as a file of one directory.
type Dir struct {
	fs   vfs.FS
	path string
}

// OpenDir creates the directory if need be, and removes the blobs that a crash left
// unfinished. So the caller must be the directory's only writer.
func OpenDir(fsys vfs.FS, path string) (*Dir, error) {
	if err := vfs.MakeDir(fsys, path); err != nil {
		return nil, err
	}
	d := &Dir{fsys, path}
	names, err := fsys.List(path)
	for _, name := range names {
		if isPartial(name) {
			err = errors.Join(err, d.Delete(name))
		}
	}
	return d, err
}

func isPartial(name string) bool { return strings.HasSuffix(name, partialSuffix) }

func (d *Dir) file(name string) string { return d.fs.PathJoin(d.path, name) }

// Create implements Store.
func (d *Dir) Create(name string) (Writer, error) {
	if !fs.ValidPath(name) || d.fs.PathBase(name) != name || isPartial(name) {
		return nil, fmt.Errorf("%q cannot name a blob", name)
	}
	f, err := vfs.Create(d.fs, d.file(name+partialSuffix))
	if err != nil {
		return nil, err
	}
	return &fileWriter{File: f, dir: d, name: name}, nil
}

// Open implements Store.
func (d *Dir) Open(name string) (Reader, error) {
	f, err := d.fs.Open(d.file(name))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return fileReader{f, info.Size()}, nil
}

// Delete implements Store.
func (d *Dir) Delete(name string) error {
	if err := d.fs.Remove(d.file(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List implements Store.
func (d *Dir) List() ([]string, error) {
	names, err := d.fs.List(d.path)
	slices.Sort(names)
	return slices.DeleteFunc(names, isPartial), err
}

type fileReader struct {
	vfs.File
	size int64
}

func (r fileReader) Size() int64 { return r.size }

type fileWriter struct {
	vfs.File
	dir    *Dir
	name   string
	closed bool
}

func (w *fileWriter) Commit() error {
	d := w.dir
	w.closed = true
	err := errors.Join(w.Sync(), w.Close())
	if err == nil {
		err = d.fs.Rename(d.file(w.name+partialSuffix), d.file(w.name))
	}
	if err != nil {
		return errors.Join(err, d.Delete(w.name+partialSuffix))
	}
	return vfs.SyncDir(d.fs, d.path)
}

// Abort ignores errors, since the next OpenDir removes what it could not.
func (w *fileWriter) Abort() {
	if !w.closed {
		w.closed = true
		_ = w.Close()
		_ = w.dir.Delete(w.name + partialSuffix)
	}
}
