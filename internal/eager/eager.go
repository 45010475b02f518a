// Package eager shortens the round trips of a peer that asks again as soon as it has an answer.
//
// Putting a thread to sleep and waking it costs more than a short query does. So a read that finds nothing
// keeps trying for a moment, as long as that has been paying off.
package eager

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	patience = 100 * time.Microsecond
	// maxRest is the most reads that sleep at once between two that try in vain.
	maxRest = 1024
)

// spinning is set while some connection keeps trying, which only one may.
var spinning atomic.Bool

type conn struct {
	*net.TCPConn
	raw  syscall.RawConn
	idle func() bool
	try  func(fd uintptr) bool

	rest, backoff int
	// The read in progress.
	buffer []byte
	n      int
	err    error
}

// Wrap returns c with eager reads, which are for one goroutine at a time. idle reports whether there is a processor to spare.
func Wrap(c net.Conn, idle func() bool) net.Conn {
	socket, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return c
	}
	wrapped := &conn{TCPConn: socket, raw: raw, idle: idle}
	wrapped.try = wrapped.spin
	return wrapped
}

func (c *conn) Read(p []byte) (int, error) {
	if c.rest--; c.rest >= 0 || len(p) == 0 || !c.idle() || spinning.Swap(true) {
		c.rest = max(c.rest, 0)
		return c.TCPConn.Read(p)
	}
	c.buffer, c.rest = p, 0
	err := c.raw.Read(c.try)
	spinning.Store(false)
	switch c.buffer = nil; {
	case err != nil:
		return 0, err
	case isEarly(c.err):
		c.backoff = min(2*c.backoff+1, maxRest)
		c.rest = c.backoff
		return c.TCPConn.Read(p)
	case c.err != nil:
		return 0, os.NewSyscallError("read", c.err)
	case c.n == 0:
		return 0, io.EOF
	}
	c.backoff /= 2
	return c.n, nil
}

func isEarly(err error) bool { return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) }

func (c *conn) spin(fd uintptr) (done bool) {
	for start := time.Now(); ; yield() {
		if c.n, c.err = syscall.Read(int(fd), c.buffer); !isEarly(c.err) || time.Since(start) > patience {
			return true
		}
	}
}
