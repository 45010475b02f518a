package pgwire

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pilaster/internal/sqlerr"
	"pilaster/query"
)

// The codes that stand in a startup packet in place of a protocol version.
const (
	cancelCode = 80877102
	tlsCode    = 80877103
	gssCode    = 80877104
)

const tlsHandshakeByte = 0x16

// logIn takes a connection from its first byte through authentication.
func (c *conn) logIn() (startup query.Startup, err error) {
	select {
	case c.server.logins <- struct{}{}:
		defer func() { <-c.server.logins }()
	default:
		return startup, errTooMany
	}
	defer time.AfterFunc(c.server.LoginTimeout, func() { c.terminate(errGone) }).Stop()

	packet, err := c.negotiateEncryption()
	if err != nil {
		return startup, err
	}
	version := binary.BigEndian.Uint32(packet)
	if version == cancelCode {
		var request pgproto3.CancelRequest
		if request.Decode(packet) == nil {
			c.server.cancel(int32(request.ProcessID), request.SecretKey)
		}
		return startup, errGone
	}
	if version>>16 != 3 {
		return startup, sqlerr.New(sqlerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.2", version>>16, version&0xffff)
	}
	startup, extensions, err := parseStartup(packet[4:])
	if err != nil {
		return startup, err
	}
	if version > pgproto3.ProtocolVersion32 || len(extensions) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: min(version, pgproto3.ProtocolVersion32), UnrecognizedOptions: extensions})
	}
	c.secret = make([]byte, 32)
	if version < pgproto3.ProtocolVersion32 {
		c.secret = c.secret[:4]
	}
	_, _ = rand.Read(c.secret) // never fails
	if err = c.authenticate(startup.User); sqlerr.From(cmp.Or(err, errGone)).Code == sqlerr.InvalidPassword {
		c.server.Logger.Warn("login failed", "user", startup.User, "from", c.socket.RemoteAddr())
	}
	return startup, err
}

// negotiateEncryption answers requests for TLS and GSS, and returns the packet after them.
func (c *conn) negotiateEncryption() ([]byte, error) {
	asked := map[uint32]bool{}
	if first, err := c.in.Peek(1); err == nil && first[0] == tlsHandshakeByte && c.server.tls != nil {
		// With sslnegotiation=direct, ALPN is what tells a client of ours from one of another protocol.
		state, err := c.startTLS()
		if err != nil || state.NegotiatedProtocol == "" {
			return nil, errGone
		}
		asked[tlsCode], asked[gssCode] = true, true
	}
	for {
		packet, err := c.readStartupPacket()
		if err != nil {
			return nil, err
		}
		code := binary.BigEndian.Uint32(packet)
		if code != tlsCode && code != gssCode || asked[code] {
			return packet, nil
		}
		asked[code] = true
		if c.in.Buffered() > 0 {
			return nil, sqlerr.New(sqlerr.ProtocolViolation, "received unencrypted data after a request for encryption")
		}
		answer := byte('N')
		if code == tlsCode && c.server.tls != nil {
			answer = 'S'
		}
		c.out = append(c.out, answer)
		if err := c.flush(); err != nil {
			return nil, err
		}
		if answer == 'S' {
			if _, err := c.startTLS(); err != nil {
				return nil, errGone
			}
			asked[gssCode] = true
		}
	}
}

// resumedConn is a connection of which some bytes have already been buffered.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (r resumedConn) Read(p []byte) (int, error) { return r.reader.Read(p) }

func (c *conn) startTLS() (tls.ConnectionState, error) {
	secure := tls.Server(resumedConn{c.socket, io.MultiReader(io.LimitReader(c.in, int64(c.in.Buffered())), c.socket)}, c.server.tls)
	c.stream, c.in = secure, bufio.NewReaderSize(secure, readBufferSize)
	err := secure.Handshake()
	return secure.ConnectionState(), err
}

func (c *conn) authenticate(user string) error {
	var certificate *x509.Certificate
	if c.stream != c.socket {
		certificate = c.server.TLS.Leaf
	}
	exchange := c.server.Auth.Begin(user, certificate)
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: exchange.Mechanisms}, &first); err != nil {
		return err
	}
	challenge, err := exchange.Challenge(first.AuthMechanism, first.Data)
	if err != nil {
		return err
	}
	var proof pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: challenge}, &proof); err != nil {
		return err
	}
	signature, err := exchange.Verify(proof.Data)
	if err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: signature})
	c.send(&pgproto3.AuthenticationOk{})
	return nil
}

// ask sends an authentication request and reads the answer.
func (c *conn) ask(request pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(request)
	if err := c.flush(); err != nil {
		return err
	}
	kind, body, err := c.readMessage(maxSmallMessage)
	if err != nil {
		return err
	}
	if kind == 'X' {
		return errGone
	}
	if kind != 'p' {
		return sqlerr.New(sqlerr.ProtocolViolation, "expected SASL response, got message type %d", kind)
	}
	return decode(answer, body)
}
