// Package blob stores immutable named byte strings, written once from start to end and
// read by byte range. That is all that object storage offers, so a Store can be either
// a local directory or a bucket.
package blob

import "io"

// Store is a flat set of blobs. It is safe for concurrent use.
type Store interface {
	// Create starts a blob, which exists only once it is committed.
	Create(name string) (Writer, error)
	// Open fails with fs.ErrNotExist if there is no such blob.
	Open(name string) (Reader, error)
	// Delete removes a blob, if it exists. A crash may bring it back.
	Delete(name string) error
	// List returns the names of all blobs, in order.
	List() ([]string, error)
}

// Writer takes the bytes of a new blob.
type Writer interface {
	// Write may overwrite p.
	Write(p []byte) (int, error)
	// Commit makes the whole blob appear, durably. If it fails, the blob may exist or not.
	Commit() error
	// Abort drops the blob, unless it was committed.
	Abort()
}

// Reader is an open blob. It is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Put stores data, which it may overwrite, as a new blob.
func Put(store Store, name string, data []byte) error {
	w, err := store.Create(name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

// Get returns the whole of a blob.
func Get(store Store, name string) ([]byte, error) {
	r, err := store.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, r.Size())
	_, err = io.ReadFull(io.NewSectionReader(r, 0, r.Size()), data)
	return data, err
}
