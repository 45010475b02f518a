package wire

import (
	"context"
	"sync"
)

const maxIdle = 3

// Pool keeps a few sessions for short work.
type Pool struct {
	*Config
	mu   sync.Mutex
	idle []*Conn
}

// Use lends a session to work, which must leave no transaction open, and is run again if the session had died while idle.
func (p *Pool) Use(ctx context.Context, work func(*Conn) error) (err error) {
	conn := p.take()
	reused := conn != nil
	if !reused {
		if conn, err = p.Connect(ctx); err != nil {
			return err
		}
	}
	if err = work(conn); !conn.broken {
		p.put(conn)
		return err
	}
	if conn.Close(); reused && err != nil && ctx.Err() == nil {
		p.Close()
		return p.Use(ctx, work)
	}
	return err
}

func (p *Pool) take() (conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		conn, p.idle = p.idle[n-1], p.idle[:n-1]
	}
	return conn
}

func (p *Pool) put(conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		conn.Close()
		return
	}
	p.idle = append(p.idle, conn)
}

// Close ends the idle sessions. The pool can still be used.
func (p *Pool) Close() {
	for conn := p.take(); conn != nil; conn = p.take() {
		conn.Close()
	}
}
