package auth

import (
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// verifierForm is the one in which Postgres keeps a password.
var verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,6}):([^$]+)\$([^:]+):(.+)$`)

// Verifier returns what lets another server check the built-in login's password, without knowing it.
func (l *Login) Verifier() string {
	c, encode := l.credentials, base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", c.Iters, encode([]byte(c.Salt)), encode(c.StoredKey), encode(c.ServerKey))
}

// LoginFromVerifier returns the built-in login of the server that gave the verifier.
func LoginFromVerifier(verifier string) (*Login, error) {
	malformed := errors.New("the verifier of the login's password is malformed")
	match := verifierForm.FindStringSubmatch(verifier)
	if match == nil {
		return nil, malformed
	}
	var parts [3][]byte
	for i := range parts {
		var err error
		if parts[i], err = base64.StdEncoding.DecodeString(match[2+i]); err != nil {
			return nil, malformed
		}
	}
	rounds, _ := strconv.Atoi(match[1]) // the form has seen to it
	c := scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(parts[0]), Iters: rounds}, StoredKey: parts[1], ServerKey: parts[2]}
	return &Login{verifier: verifierWith(c), credentials: c}, nil
}

// verifies is how a login that never had the password checks one.
func (l *Login) verifies(password string) bool {
	c, err := newCredentials(User, password, l.credentials.KeyFactors)
	return err == nil && subtle.ConstantTimeCompare(c.StoredKey, l.credentials.StoredKey) == 1
}
