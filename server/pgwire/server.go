// Package pgwire serves a query engine over the PostgreSQL protocol, versions 3.0 and 3.2.
//
// Messages are pgproto3's. Their framing is done here, so that the socket can be watched
// while a query runs, a malformed message costs one error and not the connection, and rows
// are encoded straight into the output buffer.
package pgwire

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"sync"
	"time"

	"pilaster/internal/eager"
	"pilaster/internal/sqlerr"
	"pilaster/query"
	"pilaster/server/auth"
	"pilaster/server/passthrough"
)

const (
	defaultMaxConnections = 1000
	defaultLoginTimeout   = 30 * time.Second
	acceptRetryDelay      = 100 * time.Millisecond
)

var (
	errShutdown = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")
	errTooMany  = sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
)

// Options configure a server.
type Options struct {
	Engine *query.Engine
	Auth   *auth.Login
	TLS    *tls.Certificate // nil declines TLS
	Logger *slog.Logger     // nil means the default

	// Passthrough, if set, has writes go to the primary, and counts them.
	Passthrough *passthrough.Statistics

	MaxConnections int           // sessions at once; 0 means 1,000
	LoginTimeout   time.Duration // 0 means 30 seconds
}

type server struct {
	Options
	tls    *tls.Config
	logins lobby

	mu       sync.Mutex
	sessions map[int32]*conn
	lastPID  int32
}

// Serve answers clients until ctx is done or the listener is closed. It then closes the
// listener, and returns once every session has ended.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := newServer(options)
	connCtx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	var conns sync.WaitGroup
	defer conns.Wait()
	defer stop(errShutdown)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			conns.Go(func() { s.serve(connCtx, eager.Wrap(socket, s.Engine.Idle)) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // out of file descriptors, say, which passes
			s.Logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		}
	}
}

func newServer(options Options) *server {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.MaxConnections = cmp.Or(options.MaxConnections, defaultMaxConnections)
	options.LoginTimeout = cmp.Or(options.LoginTimeout, defaultLoginTimeout)
	s := &server{Options: options, sessions: map[int32]*conn{}}
	s.logins.capacity, s.logins.byNetwork = 2*max(options.MaxConnections, defaultMaxConnections), map[netip.Addr]int{}
	if options.TLS != nil {
		s.tls = &tls.Config{Certificates: []tls.Certificate{*options.TLS}, MinVersion: tls.VersionTLS12, NextProtos: []string{"postgresql"}}
	}
	return s
}

// admit gives a connection that has logged in its process ID.
func (s *server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.MaxConnections {
		return errTooMany
	}
	for c.pid == 0 || s.sessions[c.pid] != nil {
		s.lastPID = s.lastPID%math.MaxInt32 + 1
		c.pid = s.lastPID
	}
	s.sessions[c.pid] = c
	return nil
}

func (s *server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.pid)
}

func (s *server) cancel(pid int32, secret []byte) {
	s.mu.Lock()
	c := s.sessions[pid]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.secret, secret) == 1 {
		if session := c.session.Load(); session != nil {
			session.Cancel()
		}
	}
}
