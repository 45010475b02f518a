package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"pilaster/internal/vfs"
)

// loadOrCreate returns a file's content. If the file is missing, it is first generated,
// atomically and for the owner's eyes only. Package vfs cannot set a file's mode.
func loadOrCreate(path string, generate func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if content, err = generate(); err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	if err := vfs.MakeDir(vfs.Disk, dir); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, filepath.Base(path)+".*.tmp")
	if err != nil {
		return nil, err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	return content, vfs.SyncDir(vfs.Disk, dir)
}
