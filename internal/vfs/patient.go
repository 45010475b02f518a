package vfs

import (
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// retryInterval spaces the tries of a call that found the disk full.
const retryInterval = 200 * time.Millisecond

// IsFull reports whether err means that the disk, or the user's share of it, has no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Patient is a file system on which a call that finds the disk full can wait for room. It is for a
// writer that cannot go on after a failure, as the journal cannot. A sync is never repeated, since
// the system may have dropped what it could not write.
type Patient struct {
	FS
	waits   atomic.Bool
	waiting atomic.Int32
	cause   atomic.Pointer[error]
}

// Wait says whether calls wait for room, which at first they do not. It also ends the waits under way.
func (p *Patient) Wait(waits bool) { p.waits.Store(waits) }

// Stalled returns the error of a call that is waiting, or nil.
func (p *Patient) Stalled() error {
	if p.waiting.Load() == 0 {
		return nil
	}
	return *p.cause.Load()
}

func (p *Patient) retry(call func() error) error {
	err := call()
	if err == nil || !IsFull(err) {
		return err
	}
	p.cause.Store(new(err))
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	for IsFull(err) && p.waits.Load() {
		time.Sleep(retryInterval)
		err = call()
	}
	return err
}

func (p *Patient) open(call func() (File, error)) (f File, err error) {
	err = p.retry(func() (err error) {
		f, err = call()
		return err
	})
	if err != nil {
		return nil, err
	}
	return patientFile{f, p}, nil
}

// Create implements FS.
func (p *Patient) Create(name string, category vfs.DiskWriteCategory) (File, error) {
	return p.open(func() (File, error) { return p.FS.Create(name, category) })
}

// ReuseForWrite implements FS.
func (p *Patient) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (File, error) {
	if err := p.Rename(from, to); err != nil {
		return nil, err
	}
	return p.open(func() (File, error) { return p.OpenReadWrite(to, category) })
}

// Rename implements FS.
func (p *Patient) Rename(from, to string) error {
	return p.retry(func() error { return p.FS.Rename(from, to) })
}

// Unwrap implements FS.
func (p *Patient) Unwrap() FS { return p.FS }

type patientFile struct {
	File
	fs *Patient
}

func (f patientFile) Write(data []byte) (written int, err error) {
	err = f.fs.retry(func() error {
		n, err := f.File.Write(data[written:])
		written += n
		return err
	})
	return written, err
}

// Preallocate does without the room, which is only a hint.
func (f patientFile) Preallocate(offset, length int64) error {
	if err := f.File.Preallocate(offset, length); !IsFull(err) {
		return err
	}
	return nil
}
