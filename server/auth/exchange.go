package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/xdg-go/scram"

	"pilaster/internal/sqlerr"
	"pilaster/query/access"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// Sources check the passwords of their own roles.
type Sources interface {
	HasRoles(database string) bool
	LogIn(ctx context.Context, database, user, password string) (*access.Login, error)
}

// Client is who asks to log in.
type Client struct {
	User, Database string
	From           netip.Addr
	// Certificate is the server's, if the connection has TLS.
	Certificate *x509.Certificate
}

// Refusal is a failure to log in. The client is told the same whatever the Cause, which is for the log.
type Refusal struct {
	User  string
	Cause error
}

func (r *Refusal) Error() string { return r.Unwrap().Error() }

// Unwrap returns what the client is told.
func (r *Refusal) Unwrap() error {
	return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, r.User)
}

// Exchange is one client's attempt to log in. What it is asked does not depend on whether its user exists.
type Exchange struct {
	// Mechanisms are the SASL mechanisms to offer, best first. Without any, the client is asked for the password itself.
	Mechanisms []string

	login        *Login
	sources      Sources
	client       Client
	known        bool
	conversation *scram.ServerConversation
}

// Begin starts an exchange.
func (l *Login) Begin(client Client, sources Sources) *Exchange {
	e := &Exchange{login: l, sources: sources, client: client}
	if e.isOfSource() && (client.Certificate != nil || client.From.Unmap().IsLoopback()) {
		return e
	}
	var verifier *scram.Server
	verifier, e.known = l.verifierOf(client.User)
	e.Mechanisms, e.conversation = []string{plainMechanism}, verifier.NewConversation()
	if client.Certificate == nil {
		return e
	}
	// Channel binding is not defined for every signature algorithm: Ed25519 has none.
	binding, err := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{client.Certificate}})
	if err == nil {
		e.Mechanisms, e.conversation = []string{boundMechanism, plainMechanism}, verifier.NewConversationWithChannelBinding(binding)
	}
	return e
}

func (e *Exchange) isOfSource() bool {
	return e.client.User != User && e.sources.HasRoles(e.client.Database)
}

func (e *Exchange) refuse(cause error) error {
	e.login.failures.Add(1)
	return &Refusal{e.client.User, cause}
}

// Challenge answers the client's first message.
func (e *Exchange) Challenge(mechanism string, message []byte) ([]byte, error) {
	binds := strings.HasPrefix(string(message), "p=")
	if !slices.Contains(e.Mechanisms, mechanism) || binds != (mechanism == boundMechanism) {
		return nil, e.refuse(errors.New("the client chose a mechanism that was not offered"))
	}
	challenge, err := e.conversation.Step(string(message))
	if err != nil {
		return nil, e.refuse(errors.New("the client's first message is malformed"))
	}
	return []byte(challenge), nil
}

// Verify checks the client's proof. It returns the server's, and who the client is.
func (e *Exchange) Verify(ctx context.Context, message []byte) (signature []byte, login *access.Login, err error) {
	err = e.login.throttle.try(ctx, e.client.From, e.client.User, func() error {
		proof, err := e.conversation.Step(string(message))
		reader := e.login.readers[e.client.User].Reader
		switch {
		case e.isOfSource():
			return errors.New("a role of the source must connect with TLS, or over loopback")
		case !e.known:
			return errors.New("no user has that name")
		case err != nil || !e.conversation.Valid():
			return errors.New("the password is wrong")
		case e.client.User == User:
		case !slices.Contains(reader.Databases, e.client.Database):
			return errors.New("the user may not read that database")
		default:
			login = &access.Login{Reader: reader}
		}
		signature = []byte(proof)
		return nil
	})
	if err != nil {
		return nil, nil, e.refuse(err)
	}
	return signature, login, nil
}

// Forward has the source check a password, and returns who the client is.
func (e *Exchange) Forward(ctx context.Context, password string) (login *access.Login, err error) {
	err = e.login.throttle.try(ctx, e.client.From, e.client.User, func() (err error) {
		login, err = e.sources.LogIn(ctx, e.client.Database, e.client.User, password)
		return err
	})
	if err != nil {
		return nil, e.refuse(err)
	}
	return login, nil
}
