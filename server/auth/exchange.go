package auth

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"github.com/xdg-go/scram"

	"pilaster/internal/sqlerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// Exchange is one client's attempt to log in. Every way to fail gives the same error, and
// an unknown user gets as far as one with a wrong password.
type Exchange struct {
	// Mechanisms are the SASL mechanisms to offer, best first.
	Mechanisms []string

	user         string
	conversation *scram.ServerConversation
}

// Begin starts an exchange. certificate is the one that the connection's TLS uses, or nil.
func (l *Login) Begin(user string, certificate *x509.Certificate) *Exchange {
	exchange := &Exchange{Mechanisms: []string{plainMechanism}, user: user, conversation: l.verifier.NewConversation()}
	if certificate == nil {
		return exchange
	}
	// Channel binding is not defined for every signature algorithm: Ed25519 has none.
	binding, err := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate}})
	if err == nil {
		exchange.Mechanisms = []string{boundMechanism, plainMechanism}
		exchange.conversation = l.verifier.NewConversationWithChannelBinding(binding)
	}
	return exchange
}

// Challenge answers the client's first message.
func (e *Exchange) Challenge(mechanism string, message []byte) ([]byte, error) {
	binds := strings.HasPrefix(string(message), "p=")
	if !slices.Contains(e.Mechanisms, mechanism) || binds != (mechanism == boundMechanism) {
		return nil, e.Refusal()
	}
	challenge, err := e.conversation.Step(string(message))
	if err != nil {
		return nil, e.Refusal()
	}
	return []byte(challenge), nil
}

// Verify checks the client's proof and returns the server's.
func (e *Exchange) Verify(message []byte) ([]byte, error) {
	signature, err := e.conversation.Step(string(message))
	if err != nil || !e.conversation.Valid() || e.user != User {
		return nil, e.Refusal()
	}
	return []byte(signature), nil
}

// Refusal returns the error for a failed exchange.
func (e *Exchange) Refusal() error {
	return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, e.user)
}
