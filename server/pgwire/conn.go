package pgwire

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime/debug"
	"sync/atomic"
	"time"

	"pilaster/internal/sqlerr"
	"pilaster/query"
	"pilaster/query/setting"
)

// farewellTimeout is how long a closing connection tries to tell its client why.
const farewellTimeout = time.Second

// errGone ends a connection without a word: the client has left, or asked to.
var errGone = errors.New("the client has gone")

// conn is one connection. It is the query.Client of its session.
type conn struct {
	server *server
	ctx    context.Context
	// terminate ends the connection from any goroutine, and stops its query.
	terminate context.CancelCauseFunc

	socket net.Conn // beneath any TLS, for deadlines
	stream net.Conn
	in     *bufio.Reader
	body   []byte // of the last message read
	out    []byte // whole messages that wait to be written
	broken bool   // a write has failed, perhaps within a message

	pid     int32
	secret  []byte
	session atomic.Pointer[query.Session]

	reported *setting.Values // as the client knows them
	skipping bool            // an extended-protocol step has failed, and Sync has not come
	watch    watch
}

func (s *server) serve(ctx context.Context, socket net.Conn) {
	c := &conn{server: s, socket: socket, stream: socket, in: bufio.NewReaderSize(socket, readBufferSize)}
	c.ctx, c.terminate = context.WithCancelCause(ctx)
	defer c.terminate(nil)
	defer func() { _ = c.stream.Close() }()
	defer context.AfterFunc(c.ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		_ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	})()

	err := c.run()
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	if fatal, ok := errors.AsType[*sqlerr.Error](err); ok {
		c.sendError(query.Fatal, fatal)
	}
	_ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	_ = c.flush() // the connection closes either way
}

// run returns why the connection has ended.
func (c *conn) run() (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			c.server.Logger.Error("a connection panicked", "panic", fault, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", fault)
		}
	}()
	startup, err := c.logIn()
	if err != nil {
		return err
	}
	if err := c.server.admit(c); err != nil {
		return err
	}
	defer c.server.remove(c)
	startup.PID, startup.TLS, startup.MaxConnections = c.pid, c.stream != c.socket, c.server.MaxConnections
	startup.Client, _ = netip.ParseAddrPort(c.socket.RemoteAddr().String()) // a local socket has none
	startup.Server, _ = netip.ParseAddrPort(c.socket.LocalAddr().String())
	if startup.Passthrough = c.server.Passthrough != nil; startup.Passthrough && startup.Login != nil && startup.Login.Connect != nil {
		return c.runEndpoint(startup)
	}
	session, err := c.server.Engine.Connect(c.ctx, startup, c)
	if err != nil {
		return err
	}
	defer session.Close()
	c.session.Store(session)
	return c.converse(session, c.serveHere)
}

// Terminate implements query.Client.
func (c *conn) Terminate(cause error) { c.terminate(cause) }
