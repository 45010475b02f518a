// Package vfs is the one way to the disk. Its FS is Pebble's, so the journal and the
// containers share one file system, which a test can replace with a Simulated one.
package vfs

import (
	"errors"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

type (
	// FS is a file system.
	FS = vfs.FS
	// File is an open file or directory.
	File = vfs.File
)

// Disk is the operating system's file system.
var Disk FS = vfs.Default

// Create makes an empty file, replacing any of that name.
func Create(fsys FS, path string) (File, error) {
	return fsys.Create(path, vfs.WriteCategoryUnspecified)
}

// Edit opens a file for reading and writing, and makes it if there is none.
func Edit(fsys FS, path string) (File, error) {
	return fsys.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
}

// SyncDir makes durable the creations, renames and removals done in dir.
func SyncDir(fsys FS, dir string) error {
	f, err := fsys.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// MakeDir durably creates dir and its missing parents, for the owner's use only.
func MakeDir(fsys FS, dir string) error {
	_, err := fsys.Stat(dir)
	parent := fsys.PathDir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MakeDir(fsys, parent); err != nil {
		return err
	}
	if err := fsys.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(fsys, parent)
}
