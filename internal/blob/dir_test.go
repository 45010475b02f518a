package blob

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"pilaster/internal/vfs"
)

func open(t *testing.T, fsys vfs.FS, path string) *Dir {
	t.Helper()
	d, err := OpenDir(fsys, path)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestDirOnDisk(t *testing.T) {
	d := open(t, vfs.Disk, filepath.Join(t.TempDir(), "new", "blobs"))
	for _, name := range []string{"b", "a", "gone"} {
		if err := Put(d, name, []byte("this is "+name)); err != nil {
			t.Fatal(err)
		}
	}
	unfinished, err := d.Create("unfinished")
	if err != nil {
		t.Fatal(err)
	}
	defer unfinished.Abort()
	if err := errors.Join(d.Delete("gone"), d.Delete("gone")); err != nil {
		t.Fatal(err)
	}
	if names, err := d.List(); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("List = %q, %v", names, err)
	}
	if data, err := Get(d, "b"); err != nil || string(data) != "this is b" {
		t.Errorf("Get = %q, %v", data, err)
	}
	if _, err := d.Open("gone"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Open of a deleted blob: %v", err)
	}
	for _, name := range []string{"", "..", "a/b", "a" + partialSuffix} {
		if _, err := d.Create(name); err == nil {
			t.Errorf("Create(%q) succeeded", name)
		}
	}
}

// Whichever call fails, and whatever a crash then keeps, a blob is whole or absent, and
// it is whole if Put succeeded.
func TestPutIsAtomicAndDurable(t *testing.T) {
	const path = "/data/blobs"
	for n, failed := 1, true; failed; n++ {
		disk := vfs.NewSimulated()
		d := open(t, disk, path)
		disk.FailCall(n)
		putErr := Put(d, "a", []byte("whole"))
		failed = disk.Failed()
		if failed != errors.Is(putErr, vfs.ErrInjected) {
			t.Fatalf("call %d: failed is %v, but Put gave %v", n, failed, putErr)
		}
		for _, keepPercent := range []int{0, 50, 100} {
			after := disk.Crash(keepPercent, uint64(n))
			data, err := Get(open(t, after, path), "a")
			absent := putErr != nil && errors.Is(err, fs.ErrNotExist)
			if !absent && string(data) != "whole" {
				t.Errorf("call %d, keeping %d%%: Get = %q, %v", n, keepPercent, data, err)
			}
			if files, _ := after.List(path); slices.ContainsFunc(files, isPartial) {
				t.Errorf("call %d, keeping %d%%: left %q", n, keepPercent, files)
			}
		}
	}
}
