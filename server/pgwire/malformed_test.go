package pgwire_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pilaster/internal/pgtest"
	"pilaster/server/auth"
	"pilaster/server/pgwire"
	"pilaster/tests/conversation"
	"pilaster/tests/twin"
)

func word(n uint32) string { return string(binary.BigEndian.AppendUint32(nil, n)) }

// packet puts the length before a body.
func packet(body string) string { return word(uint32(len(body)+4)) + body }

var (
	startup    = packet(word(3<<16) + "user\x00pilaster\x00database\x00db\x00\x00")
	tlsRequest = packet(word(80877103))
)

func dial(t testing.TB, server string) *net.TCPConn {
	address, err := url.Parse(server)
	check(t, err)
	conn, err := net.Dial("tcp", address.Host)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(conversation.Patience)))
	return conn.(*net.TCPConn)
}

// lastWords sends bytes and then no more, and returns all that the server answers.
func lastWords(t testing.TB, conn net.Conn, data string) (answers []string) {
	_, _ = io.WriteString(conn, data) // the server may have heard enough
	_ = conn.(*net.TCPConn).CloseWrite()
	frontend := &conversation.Conn{HijackedConn: &pgconn.HijackedConn{Frontend: pgproto3.NewFrontend(conn, conn)}}
	for !slices.Contains(answers, "closed") {
		answers = append(answers, frontend.Receive(t)...)
	}
	return answers
}

var badStartups = map[string]string{
	word(3):                                     "FATAL 08P01",
	word(4):                                     "FATAL 08P01",
	word(1 << 30):                               "FATAL 08P01",
	"GET / HTTP/1.1\r\n\r\n":                    "FATAL 08P01",
	packet(word(2 << 16)):                       "FATAL 0A000",
	packet(word(3<<16) + "user"):                "FATAL 08P01",
	packet(word(3 << 16)):                       "FATAL 08P01",
	packet(word(3<<16) + "a\x00b\x00\x00"):      "FATAL 28000",
	tlsRequest + startup:                        "FATAL 08P01",
	startup + "Q" + packet("select 1\x00"):      "FATAL 08P01",
	startup + "p" + packet("PLAIN\x00"+word(0)): "FATAL 28P01",
	startup + "p" + word(1<<20):                 "FATAL 08P01",
	packet(word(80877102) + word(1) + word(2)):  "[closed]",
	packet(word(3<<16|9) + "user\x00u\x00_pq_.x\x00y\x00\x00"): `v"\x00\x03\x00\x02\x00\x00\x00\x01_pq_.x\x00"`,
}

func TestBadStartups(t *testing.T) {
	certificate, err := auth.Certificate(t.TempDir(), "", "")
	check(t, err)
	server := twin.Serve(t, emptyDatabase(), pgwire.Options{TLS: certificate})
	for data, want := range badStartups {
		if got := fmt.Sprint(lastWords(t, dial(t, server), data)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", data, got, want)
		}
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	conn := dial(t, twin.Serve(t, emptyDatabase(), pgwire.Options{LoginTimeout: 10 * time.Millisecond}))
	_, err := io.ReadAll(conn)
	check(t, err)
}

func TestCancelNeedsTheSecret(t *testing.T) {
	db, events := blocking()
	server := twin.Serve(t, db, pgwire.Options{})
	conn := conversation.Open(t, server)
	conn.Frontend.Send(conversation.Message(t, "call pilaster.block()"))
	check(t, conn.Frontend.Flush())
	check(t, <-events)
	cancel := func(secret string) { lastWords(t, dial(t, server), packet(word(80877102)+word(conn.PID)+secret)) }
	cancel(word(^binary.BigEndian.Uint32(conn.SecretKey)))
	cancel("")
	if len(events) > 0 {
		t.Fatal("a wrong secret cancelled the statement")
	}
	cancel(string(conn.SecretKey))
	if got := fmt.Sprint(conn.Receive(t)); got != "[ERROR 57014 ready I]" {
		t.Errorf("got %s", got)
	}
}

var badRequests = map[string]string{
	"?" + packet(""):                   "[FATAL 08P01 closed]",
	"Q" + word(3):                      "[FATAL 08P01 closed]",
	"Q" + word(65<<20):                 "[FATAL 08P01 closed]",
	"Q" + word(60<<20) + "select":      "[closed]",
	"Q" + packet("select 1"):           "[ERROR 08P01 ready I closed]",
	"Q" + packet(""):                   "[ERROR 08P01 ready I closed]",
	"Q" + packet("select '\xff'\x00"):  "[ERROR 22021 ready I closed]",
	"P" + packet("\x00select\x00\x7f"): "[ERROR 08P01 closed]",
	"B" + packet("\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe\x00\x00"):     "[ERROR 08P01 closed]",
	"E" + packet("\x00") + "Q" + packet("select\x00") + "S" + packet(""): "[ERROR 08P01 ready I closed]",
	"D" + packet(""): "[ERROR 08P01 closed]",
	"F" + packet(""): "[ERROR 0A000 ready I closed]",
	"d" + packet("x") + "c" + packet("") + "S" + packet(""): "[ready I closed]",
}

func TestBadRequests(t *testing.T) {
	server := twin.Serve(t, emptyDatabase(), pgwire.Options{})
	pgtest.Exec(t, pgtest.Connect(t, server), "select") // waits for the parser, as a client that has left would not
	for data, want := range badRequests {
		if got := fmt.Sprint(lastWords(t, conversation.Open(t, server).Conn, data)); got != want {
			t.Errorf("%q: got %s, want %s", data, got, want)
		}
	}
}

func TestLargeMessages(t *testing.T) {
	conn := pgtest.Connect(t, twin.Serve(t, emptyDatabase(), pgwire.Options{}))
	large := strings.Repeat("0123456789", 1<<20)
	if pgtest.Value[string](t, conn, "select $1::text", large) != large {
		t.Error("a large value came back changed")
	}
	wantCode(t, run(t, conn, "select '"+large+large+"'"), "54000")
	wantCode(t, run(t, conn, "select 1"+strings.Repeat("+1", 100_000)), "54001")
	if got := pgtest.Value[int](t, conn, "select 1"+strings.Repeat("+1", 900)); got != 901 {
		t.Errorf("a deep sum is %d", got)
	}
}

func refuseInternalErrors(t *testing.T, answers []string) {
	if slices.ContainsFunc(answers, func(answer string) bool { return strings.HasSuffix(answer, " XX000") }) {
		t.Fatalf("an internal error among %q", answers)
	}
}

func FuzzStartup(f *testing.F) {
	for data := range badStartups {
		f.Add(data)
	}
	f.Add(packet(word(3<<16)+"user\x00u\x00options\x00-c a.b=\\ c\x00\x00") + "p" + packet("SCRAM-SHA-256\x00"+word(11)+"n,,n=,r=abc") + "p" + packet("c=biws,r=abc,p=AA=="))
	server := twin.Serve(f, emptyDatabase(), pgwire.Options{})
	f.Fuzz(func(t *testing.T, data string) {
		conn := dial(t, server)
		_, _ = io.WriteString(conn, data)
		_ = conn.CloseWrite()
		// A refusal of encryption is a bare byte, so the answers are not all messages.
		if answers, _ := io.ReadAll(conn); strings.Contains(string(answers), "CXX000\x00") {
			t.Fatalf("an internal error in %q", answers)
		}
	})
}

func FuzzRequests(f *testing.F) {
	for data := range badRequests {
		f.Add(data)
	}
	for line := range strings.SplitSeq(readFile(f, "conversations.txt"), "\n") {
		var data []byte
		for step := range strings.SplitSeq(line, " | ") {
			data, _ = conversation.Message(f, step).Encode(data)
		}
		f.Add(string(data))
	}
	server := twin.Serve(f, emptyDatabase(), pgwire.Options{})
	f.Fuzz(func(t *testing.T, data string) {
		refuseInternalErrors(t, lastWords(t, conversation.Open(t, server+"?sslmode=disable&statement_timeout=100").Conn, data))
	})
}
