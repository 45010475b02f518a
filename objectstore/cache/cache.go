// Package cache reads the blobs of a bucket through the local disk.
//
// A blob is fetched in pieces, each a stretch of one column, and each piece is a file. A blob that
// was written on this machine is also there whole. The files that were read longest ago make room.
package cache

import (
	"container/list"
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"pilaster/internal/bucket"
	"pilaster/internal/vfs"
)

// The parts of a blob that are not numbered pieces.
const (
	indexPart = -1
	wholePart = -2
)

// Options configure a Cache.
type Options struct {
	Bucket bucket.Bucket
	FS     vfs.FS
	Dir    string // for the pieces of this bucket alone
	// Limit bounds the bytes of the files. Zero is three quarters of what they and the disk's free room come to.
	Limit int64
	// Missing is the error of reading from a blob that has left the bucket since it was opened.
	Missing error
}

// Cache is safe for concurrent use.
type Cache struct {
	Options
	ctx      context.Context
	stop     context.CancelFunc
	fetching sync.WaitGroup
	turns    chan struct{} // to prefetch
	misses   atomic.Int64
	serial   atomic.Int64 // of partial files
	heard    atomic.Int64 // when bytes last came, in Unix nanoseconds
	outage   atomic.Pointer[outage]

	mu      sync.Mutex
	files   map[string]map[int]*file // by key and part
	recent  list.List                // of the files that may go, the last read first
	flights map[partID]*flight
	used    int64
	ahead   int64 // prefetched, or being so, and not yet read
	room    int64 // the limit when last worked out
}

type partID struct {
	key  string
	part int
}

type file struct {
	partID
	path      string
	size      int64
	element   *list.Element // nil while the bucket lacks the blob
	ahead     bool
	unchecked atomic.Bool // it is from before the start, and was never synced
}

// Open takes up the pieces that an earlier process has left.
func Open(options Options) (*Cache, error) {
	if err := vfs.MakeDir(options.FS, options.Dir); err != nil {
		return nil, err
	}
	names, err := options.FS.List(options.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{Options: options, turns: make(chan struct{}, parallelFetches), files: map[string]map[int]*file{}, flights: map[partID]*flight{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	var found []*file
	written := map[*file]int64{}
	for _, name := range names {
		f := &file{path: c.FS.PathJoin(c.Dir, name)}
		info, err := c.FS.Stat(f.path)
		if err != nil || !f.parse(name) {
			_ = c.FS.Remove(f.path) // it only takes room
			continue
		}
		f.unchecked.Store(true)
		f.size, written[f], found = info.Size(), info.ModTime().Unix(), append(found, f)
	}
	slices.SortFunc(found, func(a, b *file) int { return int(written[a] - written[b]) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range found {
		c.enter(f, true)
	}
	c.evict()
	return c, nil
}

func (id partID) name() string { return fmt.Sprintf("%s.%d", url.PathEscape(id.key), id.part) }

func (id *partID) parse(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	key, badKey := url.PathUnescape(name[:max(dot, 0)])
	part, badPart := strconv.Atoi(name[dot+1:])
	*id = partID{key, part}
	return badKey == nil && badPart == nil && part >= indexPart && id.name() == name
}

// StopWaiting fails the reads that wait for the bucket, now and from now on.
func (c *Cache) StopWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
}

// Close returns once no fetch is under way.
func (c *Cache) Close() {
	c.StopWaiting()
	c.fetching.Wait()
}

// Usage returns the bytes of the files, and their limit.
func (c *Cache) Usage() (used, limit int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used, c.room
}

// Keep takes over a file that has a whole blob. The file stays until Release says that the bucket has that too.
func (c *Cache) Keep(key, path string, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enter(&file{partID: partID{key, wholePart}, path: path, size: size}, false)
	c.evict()
}

// Release lets a file that Keep took make room in its turn.
func (c *Cache) Release(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.files[key][wholePart]; f != nil && f.element == nil {
		f.element = c.recent.PushFront(f)
		c.evict()
	}
}

// Forget deletes all files of a blob.
func (c *Cache) Forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.files[key] {
		c.remove(f)
	}
}

func (c *Cache) enter(f *file, evictable bool) {
	if old := c.files[f.key][f.part]; old != nil {
		c.unlist(old)
	}
	if c.files[f.key] == nil {
		c.files[f.key] = map[int]*file{}
	}
	c.files[f.key][f.part], c.used = f, c.used+f.size
	if f.ahead {
		c.ahead += f.size
	}
	if evictable {
		f.element = c.recent.PushFront(f)
	}
}

func (c *Cache) unlist(f *file) {
	if delete(c.files[f.key], f.part); len(c.files[f.key]) == 0 {
		delete(c.files, f.key)
	}
	if c.used -= f.size; f.element != nil {
		c.recent.Remove(f.element)
	}
	c.noteRead(f)
}

func (c *Cache) noteRead(f *file) {
	if f.ahead {
		f.ahead, c.ahead = false, c.ahead-f.size
	}
}

func (c *Cache) remove(f *file) {
	c.unlist(f)
	_ = c.FS.Remove(f.path) // the next start finds what stays
}

func (c *Cache) evict() {
	if c.room = c.Limit; c.Limit == 0 {
		c.room = math.MaxInt64
		if disk, err := c.FS.GetDiskUsage(c.Dir); err == nil {
			c.room = (int64(disk.AvailBytes) + c.used) / 4 * 3
		}
	}
	for c.used > c.room && c.recent.Len() > 0 {
		c.remove(c.recent.Back().Value.(*file))
	}
}

// touch returns the file of a part, or nil.
func (c *Cache) touch(id partID) *file {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.files[id.key][id.part]
	if f != nil && f.element != nil {
		c.recent.MoveToFront(f.element)
		c.noteRead(f)
	}
	return f
}

// discard deletes a file that is lost or damaged, unless it is the only copy. It reports whether the file is gone.
func (c *Cache) discard(f *file) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.element != nil && c.files[f.key][f.part] == f {
		c.remove(f)
	}
	return c.files[f.key][f.part] != f
}

func (c *Cache) readFile(f *file, dst []byte, offset int64) error {
	opened, err := c.FS.Open(f.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	if n, err := opened.ReadAt(dst, offset); n < len(dst) {
		return err
	}
	return nil
}
