package eager

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func pair(t *testing.T) (eager, peer net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if peer, err = net.Dial("tcp", listener.Addr().String()); err == nil {
		eager, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = eager.Close(), peer.Close() })
	return Wrap(eager, func() bool { return true }), peer
}

func TestBytesArriveWholeAtAnyPace(t *testing.T) {
	eager, peer := pair(t)
	random := rand.New(rand.NewPCG(1, 2))
	sent := make([]byte, 20_000)
	for i := range sent {
		sent[i] = byte(random.Int())
	}
	go func() {
		defer peer.Close()
		for rest := sent; len(rest) > 0; time.Sleep(time.Duration(random.IntN(2)) * 2 * patience) {
			n, _ := peer.Write(rest[:min(len(rest), 1+random.IntN(200))])
			rest = rest[n:]
		}
	}()
	if got, err := io.ReadAll(struct{ io.Reader }{eager}); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes of %d, or others: %v", len(got), len(sent), err)
	}
}

func TestDeadlinesAndClosingEndARead(t *testing.T) {
	eager, _ := pair(t)
	for _, wait := range []time.Duration{0, time.Millisecond} {
		_ = eager.SetReadDeadline(time.Now().Add(wait))
		if _, err := eager.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %v: %v", wait, err)
		}
	}
	_ = eager.Close()
	if _, err := eager.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Error(err)
	}
}
