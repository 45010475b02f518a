// Package spill keeps rows in temporary files, for operators whose input exceeds memory.
package spill

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"
	"unsafe"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// File holds batches, which any goroutine may add or read. It has no name, so it is gone
// once it is closed or the process ends, and nothing but this process ever reads it.
type File struct {
	file *os.File
	mu   sync.Mutex
	size int64
}

// Extent is where a batch lies in a File.
type Extent struct {
	offset      int64
	bytes, Rows int
}

// Create makes a file in dir or, if that is empty, in the system's temporary directory.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, failure(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, failure(errors.Join(err, file.Close()))
	}
	return &File{file: file}, nil
}

func failure(err error) error {
	return sqlerr.New(sqlerr.IOError, "could not use a temporary file: %v", err)
}

// Close frees the file's space.
func (f *File) Close() {
	_ = f.file.Close() // its contents are of no more use
}

// Codec is one goroutine's memory for reading and writing.
type Codec struct {
	data   []byte
	packed vector.Vector
	batch  vector.Scratch
}

func raw[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// header precedes a column's words, NULL flags and heap.
type header struct {
	Class    types.Class
	Layout   vector.Layout
	HasNulls bool
	Scale    int32
	Heap     int64
}

// Write adds a batch of at least one row.
func (f *File) Write(c *Codec, batch *vector.Batch) (extent Extent, err error) {
	c.data = c.data[:0]
	for _, v := range batch.Columns {
		if v.Layout != vector.Plain { // its heap or dictionary may hold much else
			c.packed.Reset(v.Class)
			c.packed.Append(v)
			v = &c.packed
		}
		h := header{v.Class, v.Layout, v.Nulls != nil, v.Scale, int64(len(v.Heap))}
		if c.data, err = binary.Append(c.data, binary.NativeEndian, h); err != nil {
			return extent, err
		}
		c.data = append(append(append(c.data, raw(v.Words)...), raw(v.Nulls)...), v.Heap...)
	}
	f.mu.Lock()
	extent = Extent{f.size, len(c.data), batch.Rows}
	f.size += int64(len(c.data))
	f.mu.Unlock()
	if _, err := f.file.WriteAt(c.data, extent.offset); err != nil {
		return extent, failure(err)
	}
	return extent, nil
}

// Read returns a batch of so many columns, valid until the codec's next use.
func (f *File) Read(c *Codec, extent Extent, columns int) (*vector.Batch, error) {
	c.data = slices.Grow(c.data[:0], extent.bytes)[:extent.bytes]
	if _, err := f.file.ReadAt(c.data, extent.offset); err != nil {
		return nil, failure(err)
	}
	batch, data := c.batch.Batch(extent.Rows, columns), c.data
	for _, v := range batch.Columns {
		var h header
		n, err := binary.Decode(data, binary.NativeEndian, &h)
		if err != nil {
			return nil, failure(err)
		}
		data = data[n+copy(raw(v.Alloc(h.Class, extent.Rows)), data[n:]):]
		if v.Scale = h.Scale; h.HasNulls {
			data = data[copy(raw(v.AllocNulls()), data):]
		}
		if h.Layout == vector.Spans {
			v.BorrowHeap(data[:h.Heap])
		}
		data = data[h.Heap:]
	}
	return batch, nil
}
