// Package auth holds the server's secrets: the built-in login, which clients prove by
// SCRAM-SHA-256, and the TLS certificate.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/xdg-go/scram"
)

// User is the name of the built-in login.
const User = "pilaster"

// iterations is Postgres's default for scram_iterations.
const iterations = 4096

// Login verifies clients. It keeps a SCRAM verifier and not the password.
type Login struct {
	verifier *scram.Server
	// salt and digest are for the status page, whose browser sends the password itself.
	salt   string
	digest [sha256.Size]byte
}

// NewLogin returns the built-in login with the given password, which must not be empty.
func NewLogin(password string) (*Login, error) {
	if password == "" {
		return nil, fmt.Errorf("the password of %q must not be empty", User)
	}
	client, err := scram.SHA256.NewClient(User, password, "")
	if err != nil {
		// Like libpq, use the bytes as they are if SASLprep rejects them.
		client, err = scram.SHA256.NewClientUnprepped(User, password, "")
	}
	if err != nil {
		return nil, err
	}
	credentials, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: iterations})
	if err != nil {
		return nil, err
	}
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	login := &Login{verifier: verifier, salt: rand.Text()}
	login.digest = sha256.Sum256([]byte(login.salt + password))
	return login, err
}

// Accepts reports whether a user and a password are the login's.
func (l *Login) Accepts(user, password string) bool {
	digest := sha256.Sum256([]byte(l.salt + password))
	return subtle.ConstantTimeCompare(digest[:], l.digest[:]) == 1 && user == User
}

// PasswordFile returns where a data directory keeps its generated password.
func PasswordFile(dir string) string { return filepath.Join(dir, "password") }

// PasswordIn returns the password in a file's content, without what an editor adds around it.
func PasswordIn(content []byte) string {
	return strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
}

// StoredPassword returns the password kept in a data directory, generating it on first use.
func StoredPassword(dir string) (string, error) {
	path := PasswordFile(dir)
	content, err := loadOrCreate(path, func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	if err != nil {
		return "", err
	}
	password := PasswordIn(content)
	if password == "" {
		return "", fmt.Errorf("%s is empty: write a password in it, or delete it to have one generated", path)
	}
	return password, nil
}
