package wire

import (
	"context"
	"io"

	"golang.org/x/sync/semaphore"
)

const (
	slabBytes = 1 << 20
	// sendBytes is how much the server writes at a time.
	sendBytes = 8 << 10
)

type readAhead struct {
	chunks chan []byte
	room   *semaphore.Weighted
	err    error // set before chunks is closed
	chunk  []byte
}

// ReadAhead keeps reading input, up to limit bytes ahead of the result's reader, so that the
// server can finish sending and turn to its next query. It reads until ctx is done or input fails.
func ReadAhead(ctx context.Context, input io.Reader, limit int) io.Reader {
	a := &readAhead{chunks: make(chan []byte, 1+limit/sendBytes), room: semaphore.NewWeighted(int64(max(limit, slabBytes)))}
	go func() {
		defer close(a.chunks)
		a.err = a.fill(ctx, input)
	}()
	return a
}

func (a *readAhead) fill(ctx context.Context, input io.Reader) error {
	var slab []byte
	for {
		if len(slab) < sendBytes {
			slab = make([]byte, slabBytes)
		}
		n, readErr := input.Read(slab)
		if err := a.room.Acquire(ctx, int64(n)); err != nil {
			return err
		}
		select {
		case a.chunks <- slab[:n]:
		case <-ctx.Done():
			return ctx.Err()
		}
		if slab = slab[n:]; readErr != nil {
			return readErr
		}
	}
}

// Read waits for one chunk at most, and adds those that are at hand.
func (a *readAhead) Read(p []byte) (n int, err error) {
	for n < len(p) && (n == 0 || len(a.chunk) > 0 || len(a.chunks) > 0) {
		if len(a.chunk) == 0 {
			var open bool
			if a.chunk, open = <-a.chunks; !open {
				return n, a.err
			}
		}
		copied := copy(p[n:], a.chunk)
		a.chunk, n = a.chunk[copied:], n+copied
	}
	a.room.Release(int64(n))
	return n, nil
}
