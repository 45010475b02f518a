package replica

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/gofrs/flock"

	"pilaster/connectors/postgres"
	"pilaster/internal/vfs"
)

const (
	rosterName    = "sources.json"
	rosterVersion = 1
)

// roster lists the sources of a data directory. It is kept apart from their stores, because
// opening a store writes to it, and a directory that is refused must stay as it was.
type roster struct {
	Version  int                   `json:"version"`
	Postgres []postgres.Attachment `json:"postgres"`
}

// directory is a data directory, which need not exist yet.
type directory struct {
	path   string
	lock   *flock.Flock // on the directory itself, so that taking it creates nothing
	roster roster
}

// readDirectory neither locks nor changes anything.
func readDirectory(path string) (*directory, error) {
	d := &directory{path: path, lock: flock.New(path, flock.SetFlag(os.O_RDONLY))}
	if info, err := vfs.Disk.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("data directory %s is a file", path)
	}
	return d, d.readRoster()
}

// lockDirectory holds the directory until close, if it exists, and changes nothing.
func lockDirectory(path string) (*directory, error) {
	d, err := readDirectory(path)
	if err != nil {
		return nil, err
	}
	if err = d.tryLock(); err == nil {
		err = d.readRoster() // its last holder may have changed it meanwhile
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *directory) tryLock() error {
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		return d.inUse()
	}
	return err
}

func (d *directory) inUse() error {
	return fmt.Errorf("data directory %s is in use by another Pilaster: stop that one, or choose another with --data", d.path)
}

func (d *directory) close() error { return d.lock.Close() }

func (d *directory) storePath(a postgres.Attachment) string { return filepath.Join(d.path, a.Name) }

func (d *directory) readRoster() error {
	path := filepath.Join(d.path, rosterName)
	file, err := vfs.Disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err == nil {
		err = json.Unmarshal(content, &d.roster)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", path, err)
	case d.roster.Version != rosterVersion:
		return fmt.Errorf("%s has format version %d, and this Pilaster reads version %d", path, d.roster.Version, rosterVersion)
	}
	return nil
}

// record durably sets the directory's sources, and first creates and locks it if it is new.
func (d *directory) record(attachments []postgres.Attachment) error {
	if !d.lock.Locked() {
		if err := vfs.MakeDir(vfs.Disk, d.path); err != nil {
			return fmt.Errorf("create data directory %s: %w", d.path, err)
		}
		if err := d.tryLock(); err != nil {
			return err
		}
		if err := d.readRoster(); err != nil || d.roster.Version != 0 {
			return d.inUse()
		}
	}
	if reflect.DeepEqual(attachments, d.roster.Postgres) {
		return nil
	}
	d.roster = roster{Version: rosterVersion, Postgres: attachments}
	if err := d.writeRoster(); err != nil {
		return fmt.Errorf("write to data directory %s: %w", d.path, err)
	}
	return nil
}

func (d *directory) writeRoster() error {
	content, err := json.MarshalIndent(d.roster, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(d.path, rosterName)
	file, err := vfs.Create(vfs.Disk, path+".tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(append(content, '\n'))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := vfs.Disk.Rename(path+".tmp", path); err != nil {
		return err
	}
	return vfs.SyncDir(vfs.Disk, d.path)
}

func (d *directory) spoolPath(a postgres.Attachment) string {
	return filepath.Join(d.storePath(a), "spool")
}
