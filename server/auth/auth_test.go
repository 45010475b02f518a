package auth

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestSecretsAreMadeOnceAndKeptPrivate(t *testing.T) {
	dir := t.TempDir()
	load := func() (string, []byte) {
		password, err := StoredPassword(dir)
		if err != nil {
			t.Fatal(err)
		}
		certificate, err := Certificate(dir, "", "")
		if err != nil {
			t.Fatal(err)
		}
		return password, certificate.Leaf.Raw
	}
	password, certificate := load()
	if again, certificateAgain := load(); again != password || !bytes.Equal(certificateAgain, certificate) {
		t.Error("a secret changed at the second start")
	}
	for _, name := range []string{"password", "tls.pem"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func TestThereIsNoEmptyPassword(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(PasswordFile(dir), []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := StoredPassword(dir); err == nil {
		t.Error("an empty password file was accepted")
	}
	if _, err := NewLogin(""); err == nil {
		t.Error("an empty password was accepted")
	}
}

func TestCertificateNeedsItsKey(t *testing.T) {
	if _, err := Certificate(t.TempDir(), "server.crt", ""); err == nil {
		t.Error("a certificate without a key was accepted")
	}
}
