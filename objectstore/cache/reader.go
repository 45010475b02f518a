package cache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"pilaster/internal/blob"
	"pilaster/internal/bucket"
	"pilaster/internal/sqlerr"
)

// endBytes is fetched to open a blob. It mostly has the index and the container's footer.
const endBytes = 64 << 10

// reader is an open blob. It keeps no file open, so any number of them can be.
type reader struct {
	cache *Cache
	key   string
	size  int64

	indexing sync.Mutex
	index    atomic.Pointer[index] // unknown for as long as the whole blob is on the disk
}

// Blob opens a blob. It fails with fs.ErrNotExist if there is none.
func (c *Cache) Blob(key string) (blob.Remote, error) {
	r := &reader{cache: c, key: key}
	if whole := c.touch(partID{key, wholePart}); whole != nil {
		r.size = whole.size
		return r, nil
	}
	x, err := r.loadIndex()
	if err != nil {
		return nil, err
	}
	r.size = x.size
	return r, nil
}

func (r *reader) Size() int64   { return r.size }
func (r *reader) Close() error  { return nil }
func (r *reader) Misses() int64 { return r.cache.misses.Load() }

func (r *reader) loadIndex() (x *index, err error) {
	if x = r.index.Load(); x != nil {
		return x, nil
	}
	r.indexing.Lock()
	defer r.indexing.Unlock()
	if x = r.index.Load(); x == nil {
		x = r.cachedIndex()
	}
	if x == nil {
		x, err = r.fetchIndex()
	}
	if errors.Is(err, errMalformed) {
		err = sqlerr.New(sqlerr.DataCorrupted, "%s/%s is damaged: %v", r.cache.Bucket, r.key, err)
	}
	r.index.Store(x)
	return x, err
}

func (r *reader) cachedIndex() *index {
	f := r.cache.touch(partID{r.key, indexPart})
	if f == nil {
		return nil
	}
	data := make([]byte, f.size)
	if r.cache.readFile(f, data, 0) != nil {
		return nil
	}
	x, _ := decodeIndex(data)
	return x
}

// fetchIndex also keeps the pieces that come with the index.
func (r *reader) fetchIndex() (*index, error) {
	end, size, err := r.cache.download(r.key, bucket.Range{Offset: -endBytes})
	if err != nil {
		return nil, err
	}
	length, err := indexBytes(end)
	if err == nil && length > len(end) {
		end, _, err = r.cache.download(r.key, bucket.Range{Offset: -int64(length)})
	}
	if err != nil {
		return nil, err
	}
	x, err := decodeIndex(end)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.key, err)
	}
	if x.size+int64(length) != size {
		return nil, errMalformed
	}
	encoded, start := end[len(end)-length:], size-int64(len(end))
	r.cache.saveBytes(partID{r.key, indexPart}, piece{size: int64(length), checksum: xxh3.Hash(encoded)}, encoded)
	for i, p := range x.pieces {
		if p.offset >= start {
			r.cache.saveBytes(partID{r.key, i}, p, end[p.offset-start:][:p.size])
		}
	}
	return x, nil
}

func (r *reader) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 || offset+int64(len(dst)) > r.size {
		return 0, io.EOF
	}
	if whole := r.cache.touch(partID{r.key, wholePart}); whole != nil {
		if err := r.cache.readFile(whole, dst, offset); err == nil {
			return len(dst), nil
		} else if !r.cache.discard(whole) {
			return 0, err
		}
	}
	x, err := r.loadIndex()
	if err == nil && x.size != r.size {
		err = io.EOF
	}
	for err == nil && n < len(dst) {
		s := x.find(offset + int64(n))
		part := dst[n:][:min(s.length, int64(len(dst)-n))]
		if err = r.readPiece(x, s, part); err == nil {
			n += len(part)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = r.cache.Missing
	}
	return n, err
}

func (r *reader) readPiece(x *index, s span, dst []byte) error {
	id, p := partID{r.key, s.piece}, x.pieces[s.piece]
	if r.cache.readCached(id, p, dst, s.within) {
		return nil
	}
	if err := r.cache.fetch(id, p); err != nil && !errors.Is(err, errUncached) {
		return err
	}
	if r.cache.readCached(id, p, dst, s.within) {
		return nil
	}
	data, _, err := r.cache.download(r.key, bucket.Range{Offset: p.offset + s.within, Length: int64(len(dst))})
	if copy(dst, data) < len(dst) && err == nil {
		return io.EOF
	}
	return err
}

func (c *Cache) readCached(id partID, p piece, dst []byte, offset int64) bool {
	f := c.touch(id)
	if f == nil {
		return false
	}
	if (!f.unchecked.Load() || c.check(f, p)) && c.readFile(f, dst, offset) == nil {
		return true
	}
	c.discard(f)
	return false
}

func (c *Cache) check(f *file, p piece) bool {
	data := make([]byte, p.size)
	sound := c.readFile(f, data, 0) == nil && xxh3.Hash(data) == p.checksum
	f.unchecked.Store(!sound)
	return sound
}

func (r *reader) Prefetch(offset int64) bool {
	x := r.index.Load()
	if x == nil {
		r.cache.prefetchIndex(r, offset)
		return true
	}
	s := x.find(offset)
	return r.cache.prefetch(partID{r.key, s.piece}, x.pieces[s.piece])
}

// prefetchIndex is for a blob that was opened whole, and may have had to make room since.
func (c *Cache) prefetchIndex(r *reader, offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files[r.key][wholePart] != nil || c.ctx.Err() != nil {
		return
	}
	c.fetching.Go(func() {
		if x, err := r.loadIndex(); err == nil && offset < x.size { // or else the read fails
			r.Prefetch(offset)
		}
	})
}

func (r *reader) Distrust(offset int64) bool {
	if whole := r.cache.touch(partID{r.key, wholePart}); whole != nil {
		return r.cache.discard(whole)
	}
	if x := r.index.Load(); x != nil {
		if f := r.cache.touch(partID{r.key, x.find(offset).piece}); f != nil {
			r.cache.discard(f)
		}
	}
	return true
}
