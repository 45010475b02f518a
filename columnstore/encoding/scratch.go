package encoding

import "sync"

// Scratch is working space for one sequence. Its contents start out arbitrary.
type Scratch [MaxValues]int64

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// NewScratch returns working space, which the caller releases.
func NewScratch() *Scratch { return scratches.Get().(*Scratch) }

// Release gives s up for reuse.
func (s *Scratch) Release() { scratches.Put(s) }

var (
	selections = sync.Pool{New: func() any { return new([MaxValues]int32) }}
	buffers    = sync.Pool{New: func() any { return new([]byte) }}
)

// maxPooledBuffer keeps the buffer of one huge value from staying in memory.
const maxPooledBuffer = 8 << 20

func newBuffer() *[]byte { return buffers.Get().(*[]byte) }

func releaseBuffer(buffer *[]byte) {
	if cap(*buffer) <= maxPooledBuffer {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}
