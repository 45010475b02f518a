package bucket

import (
	"context"
	"io"
	"sync/atomic"
)

// Metered is a Bucket that counts what a provider charges for.
type Metered struct {
	Bucket
	Gets, Puts, Lists, Deletes atomic.Int64
	BytesRead, BytesWritten    atomic.Int64
}

// Get implements Bucket.
func (m *Metered) Get(ctx context.Context, key string, part Range) (io.ReadCloser, int64, error) {
	body, size, err := m.Bucket.Get(ctx, key, part)
	_, length := part.Within(size)
	m.Gets.Add(1)
	m.BytesRead.Add(length)
	return body, size, err
}

// Put implements Bucket.
func (m *Metered) Put(ctx context.Context, key string, content io.ReaderAt, size int64) error {
	m.Puts.Add(1)
	m.BytesWritten.Add(size)
	return m.Bucket.Put(ctx, key, content, size)
}

// PutNew implements Bucket.
func (m *Metered) PutNew(ctx context.Context, key string, content []byte) error {
	m.Puts.Add(1)
	m.BytesWritten.Add(int64(len(content)))
	return m.Bucket.PutNew(ctx, key, content)
}

// List implements Bucket. S3 lists a thousand keys to a request.
func (m *Metered) List(ctx context.Context, folder string, limit int) ([]Object, error) {
	objects, err := m.Bucket.List(ctx, folder, limit)
	m.Lists.Add(int64(1 + len(objects)/1000))
	return objects, err
}

// Delete implements Bucket. S3 deletes a thousand keys to a request.
func (m *Metered) Delete(ctx context.Context, keys ...string) error {
	m.Deletes.Add(int64((len(keys) + 999) / 1000))
	return m.Bucket.Delete(ctx, keys...)
}
