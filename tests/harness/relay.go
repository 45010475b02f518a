package harness

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands between a replica and its source, as a network that fails.
type Relay struct {
	URL string // the source's, through the relay

	open    sync.Map // of net.Conn
	garbled atomic.Pointer[[2][]byte]
}

// NewRelay forwards connections to the source until the test ends.
func NewRelay(t testing.TB, source string) *Relay {
	t.Helper()
	address, err := url.Parse(source)
	Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	target := address.Host
	address.Host = listener.Addr().String()
	r := &Relay{URL: address.String()}
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return r
}

func (r *Relay) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	r.open.Store(client, nil)
	defer r.open.Delete(client)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for buffer := make([]byte, 256<<10); ; {
		n, err := server.Read(buffer)
		data := buffer[:n]
		if pair := r.garbled.Load(); pair != nil {
			data = bytes.ReplaceAll(data, pair[0], pair[1])
		}
		if _, writeErr := client.Write(data); err != nil || writeErr != nil {
			return
		}
	}
}

// Cut ends the connections that are open, wherever they are in a message.
func (r *Relay) Cut() {
	for client := range r.open.Range {
		_ = client.(net.Conn).Close()
	}
}

// Garble changes a text in what the source sends to another of the same length, until mend is
// called. It sees a text only within one read, as those of a small transaction are.
func (r *Relay) Garble(from, to string) (mend func()) {
	r.garbled.Store(&[2][]byte{[]byte(from), []byte(to)})
	return func() { r.garbled.Store(nil) }
}
