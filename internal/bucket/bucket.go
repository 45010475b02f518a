// Package bucket reads and writes the objects under a URL: a prefix of an S3 bucket, or a directory.
package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"
)

// Bucket is a set of objects whose keys are slash-separated paths. An object appears whole or not at all, and is
// durable once its write returns. A write that fails may have happened. It is safe for concurrent use.
type Bucket interface {
	// Get opens a part of an object, and tells the size of the whole. It fails with fs.ErrNotExist if there is none.
	Get(ctx context.Context, key string, part Range) (body io.ReadCloser, size int64, err error)
	// Put writes an object, in the place of any that has the key.
	Put(ctx context.Context, key string, content io.ReaderAt, size int64) error
	// PutNew writes an object unless one has the key, in which case it fails with fs.ErrExist.
	PutNew(ctx context.Context, key string, content []byte) error
	// List returns the objects at any depth of a folder, which is empty or ends in a slash, in the order of
	// their keys. A limit above zero keeps only the first ones.
	List(ctx context.Context, folder string, limit int) ([]Object, error)
	// Delete removes those of the objects that exist.
	Delete(ctx context.Context, keys ...string) error
	// String returns the URL, without parameters or a final slash.
	String() string
}

// Object is an entry of a list.
type Object struct {
	Key  string
	Size int64
}

// Range is a part of an object. The zero Range is all of it.
type Range struct {
	// Offset counts from the end if it is negative, and the part is then the rest.
	Offset int64
	Length int64 // or 0 for the rest
}

// Within returns the part of an object of the given size.
func (r Range) Within(size int64) (offset, length int64) {
	if r.Offset < 0 {
		return max(size+r.Offset, 0), min(-r.Offset, size)
	}
	if length = max(size-r.Offset, 0); r.Length > 0 {
		length = min(length, r.Length)
	}
	return r.Offset, length
}

// URLForms shows the URLs that Open takes, for messages.
const URLForms = "s3://bucket/prefix or file:///directory"

// Open returns the bucket at a URL, and makes no request. S3 takes the parameters endpoint, region and
// path_style, and finds its credentials where AWS's tools do.
func Open(location string) (Bucket, error) {
	u, err := url.Parse(strings.TrimSpace(location))
	switch {
	case err != nil: // its text would repeat a secret
	case u.User != nil:
		return nil, errors.New("the URL must have no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Fragment != "":
		return nil, errors.New("a # in the URL must be written %23")
	case u.Scheme == "s3":
		return openS3(u)
	case u.Scheme == "file":
		return openDirectory(u)
	}
	return nil, errors.New("it must be a URL such as " + URLForms)
}

// Read returns a part of an object, and the size of the whole.
func Read(ctx context.Context, b Bucket, key string, part Range) (data []byte, size int64, err error) {
	body, size, err := b.Get(ctx, key, part)
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	_, length := part.Within(size)
	data = make([]byte, length)
	if _, err := io.ReadFull(body, data); err != nil {
		return nil, 0, fmt.Errorf("read %s/%s: %w", b, key, err)
	}
	return data, size, nil
}

// Write stores an object, in the place of any that has the key.
func Write(ctx context.Context, b Bucket, key string, content []byte) error {
	return b.Put(ctx, key, bytes.NewReader(content), int64(len(content)))
}

// Create is PutNew for content that no other writer would have. It succeeds if that is there already, as after an
// attempt whose reply was lost, so it can be repeated until it gives nil or fs.ErrExist.
func Create(ctx context.Context, b Bucket, key string, content []byte) error {
	refusal := b.PutNew(ctx, key, content)
	if !errors.Is(refusal, fs.ErrExist) {
		return refusal
	}
	switch found, _, err := Read(ctx, b, key, Range{}); {
	case err != nil:
		return err
	case bytes.Equal(found, content):
		return nil
	}
	return refusal
}
