// Package buckettest is a bucket in memory, which clients reach over links that fail.
package buckettest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"pilaster/internal/bucket"
)

// ErrInjected is the error of a request that a link has failed.
var ErrInjected = errors.New("the link to the bucket has failed")

// Memory holds the objects. The zero Memory is empty.
type Memory struct {
	// IgnoresConditions makes PutNew a Put.
	IgnoresConditions bool

	mu          sync.Mutex
	objects     map[string][]byte
	overwritten []string
}

// Overwritten returns the keys that have been given other content than they had.
func (m *Memory) Overwritten() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.overwritten)
}

// Keys returns those in a folder, in order.
func (m *Memory) Keys(folder string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.objects)), func(key string) bool { return !strings.HasPrefix(key, folder) })
}

// Link is one client's bucket.Bucket. Half of the writes that it fails have happened all the same.
type Link struct {
	memory *Memory
	paused sync.RWMutex

	mu       sync.Mutex
	random   *rand.Rand
	share    float64
	until    time.Time
	readOnly bool
}

// Link returns a sound one.
func (m *Memory) Link(seed uint64) *Link {
	return &Link{memory: m, random: rand.New(rand.NewPCG(seed, 0))}
}

// Fail has a share of the requests fail for a time.
func (l *Link) Fail(share float64, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.share, l.until = share, time.Now().Add(d)
}

// RefuseWrites stands for credentials that only read.
func (l *Link) RefuseWrites() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readOnly = true
}

// Pause holds every request, whatever its context, until resume is called.
func (l *Link) Pause() (resume func()) {
	l.paused.Lock()
	return l.paused.Unlock
}

func (l *Link) request(ctx context.Context, writes bool, do func(*Memory) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	l.paused.RLock()
	defer l.paused.RUnlock()
	l.mu.Lock()
	refused, fails, happens := writes && l.readOnly, time.Now().Before(l.until) && l.random.Float64() < l.share, l.random.IntN(2) == 0
	l.mu.Unlock()
	if refused {
		return fs.ErrPermission
	}
	var err error
	if !fails || happens {
		l.memory.mu.Lock()
		defer l.memory.mu.Unlock()
		err = do(l.memory)
	}
	if fails {
		return ErrInjected
	}
	return err
}

func (l *Link) String() string { return "memory://" }

// Get implements bucket.Bucket.
func (l *Link) Get(ctx context.Context, key string, part bucket.Range) (io.ReadCloser, int64, error) {
	var data []byte
	err := l.request(ctx, false, func(m *Memory) error {
		if data = m.objects[key]; data == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	offset, length := part.Within(int64(len(data)))
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(data), offset, length)), int64(len(data)), nil
}

func (m *Memory) put(key string, data []byte) {
	if old := m.objects[key]; old != nil && !bytes.Equal(old, data) {
		m.overwritten = append(m.overwritten, key)
	} else if m.objects == nil {
		m.objects = map[string][]byte{}
	}
	m.objects[key] = data
}

// Put implements bucket.Bucket.
func (l *Link) Put(ctx context.Context, key string, content io.ReaderAt, size int64) error {
	data, err := io.ReadAll(io.NewSectionReader(content, 0, size))
	if err != nil {
		return err
	}
	return l.request(ctx, true, func(m *Memory) error {
		m.put(key, data)
		return nil
	})
}

// PutNew implements bucket.Bucket.
func (l *Link) PutNew(ctx context.Context, key string, content []byte) error {
	return l.request(ctx, true, func(m *Memory) error {
		if m.objects[key] != nil && !m.IgnoresConditions {
			return fs.ErrExist
		}
		m.put(key, append([]byte{}, content...))
		return nil
	})
}

// List implements bucket.Bucket.
func (l *Link) List(ctx context.Context, folder string, limit int) (objects []bucket.Object, err error) {
	err = l.request(ctx, false, func(m *Memory) error {
		for _, key := range slices.Sorted(maps.Keys(m.objects)) {
			if strings.HasPrefix(key, folder) && (limit == 0 || len(objects) < limit) {
				objects = append(objects, bucket.Object{Key: key, Size: int64(len(m.objects[key]))})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Delete implements bucket.Bucket.
func (l *Link) Delete(ctx context.Context, keys ...string) error {
	return l.request(ctx, true, func(m *Memory) error {
		for _, key := range keys {
			delete(m.objects, key)
		}
		return nil
	})
}
