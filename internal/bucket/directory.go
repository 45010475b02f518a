package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pilaster/internal/vfs"
)

// partialPrefix begins the name of a file that is being written. Spark and Trino pass over such names too.
const partialPrefix = ".partial-"

// directory keeps each object as a file. PutNew makes a hard link, which is atomic on NFS too.
type directory struct{ root string }

func openDirectory(u *url.URL) (Bucket, error) {
	if u.Host != "" && u.Host != "localhost" || !path.IsAbs(u.Path) || u.RawQuery != "" {
		return nil, errors.New("a directory is written with three slashes and no parameters, as in file:///srv/pilaster")
	}
	return directory{filepath.Clean(u.Path)}, nil
}

func (d directory) String() string { return "file://" + d.root }

func (d directory) path(key string) (string, error) {
	if !fs.ValidPath(key) {
		return "", fmt.Errorf("%q cannot name an object", key)
	}
	return filepath.Join(d.root, filepath.FromSlash(key)), nil
}

func (d directory) Get(_ context.Context, key string, part Range) (io.ReadCloser, int64, error) {
	name, err := d.path(key)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	offset, length := part.Within(info.Size())
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, info.Size(), nil
}

func (d directory) Put(_ context.Context, key string, content io.ReaderAt, size int64) error {
	return d.write(key, io.NewSectionReader(content, 0, size), os.Rename)
}

func (d directory) PutNew(_ context.Context, key string, content []byte) error {
	return d.write(key, bytes.NewReader(content), os.Link)
}

func (d directory) write(key string, content io.Reader, install func(from, to string) error) error {
	name, err := d.path(key)
	if err != nil {
		return err
	}
	folder := filepath.Dir(name)
	if err := d.makeFolder(folder); err != nil {
		return err
	}
	partial := filepath.Join(folder, partialPrefix+rand.Text())
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = install(partial, name)
	}
	if err == nil || errors.Is(err, fs.ErrExist) { // an earlier attempt may have stopped short of this
		err = errors.Join(err, vfs.SyncDir(vfs.Disk, folder))
	}
	return err
}

// makeFolder makes a new root for its owner alone. What is inside follows the umask, so the root decides who reads.
func (d directory) makeFolder(folder string) error {
	if _, err := os.Stat(folder); folder == d.root || !errors.Is(err, fs.ErrNotExist) {
		return vfs.MakeDir(vfs.Disk, folder)
	}
	if err := d.makeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return vfs.SyncDir(vfs.Disk, filepath.Dir(folder))
}

func (d directory) List(_ context.Context, folder string, limit int) (objects []Object, err error) {
	root, entries := os.DirFS(d.root), map[string]fs.DirEntry{}
	err = fs.WalkDir(root, path.Clean(folder), func(key string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		switch {
		case err != nil || entry.IsDir():
		case strings.HasPrefix(entry.Name(), partialPrefix):
			d.removeIfAbandoned(key, entry)
		default:
			objects, entries[key] = append(objects, Object{Key: key}), entry
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", d, err)
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	if limit > 0 {
		objects = objects[:min(limit, len(objects))]
	}
	for i, o := range objects {
		if info, err := entries[o.Key].Info(); err == nil { // or it has just been deleted
			objects[i].Size = info.Size()
		}
	}
	return objects, nil
}

// removeIfAbandoned deletes what a crash left half written, which no caller can see to delete.
func (d directory) removeIfAbandoned(key string, partial fs.DirEntry) {
	if info, err := partial.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Remove(filepath.Join(d.root, key)) // one who may only read leaves it
	}
}

func (d directory) Delete(_ context.Context, keys ...string) error {
	for _, key := range keys {
		name, err := d.path(key)
		if err == nil {
			err = os.Remove(name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
