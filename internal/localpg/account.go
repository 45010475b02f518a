package localpg

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// serverAccount is who runs the server: nil for the current user, or "nobody" for root, as Postgres refuses root.
var serverAccount = sync.OnceValue(func() *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	account := &syscall.Credential{Uid: 65534, Gid: 65534}
	if nobody, err := user.Lookup("nobody"); err == nil {
		uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64) // -2 on macOS
		gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
		if uidErr == nil && gidErr == nil {
			account.Uid, account.Gid = uint32(uid), uint32(gid)
		}
	}
	return account
})

// serverCommand prepares a program to run as the server's account, unaffected by the user's PG* and locale settings.
func serverCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: serverAccount()}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") }),
		"LC_ALL=C", "TZ=UTC")
	return cmd
}

// output runs cmd and returns what it printed, which is also part of any error.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	out = bytes.TrimSpace(out)
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd.Path, err, out)
	}
	return string(out), nil
}

// checkReachable fails if the server's account cannot enter dir, as happens under root's home.
func checkReachable(dir string) error {
	account := serverAccount()
	if account == nil {
		return nil
	}
	dir, err := resolve(dir)
	if err != nil {
		return err
	}
	for at := dir; at != "/"; at = filepath.Dir(at) {
		info, err := os.Stat(at)
		if err != nil {
			return err
		}
		if owner, ok := info.Sys().(*syscall.Stat_t); info.Mode()&0o001 == 0 && (!ok || owner.Uid != account.Uid) {
			return fmt.Errorf("PostgreSQL cannot run as root, and other users cannot enter %s: choose a directory outside it", at)
		}
	}
	return nil
}

// handOver gives a tree to the server's account.
func handOver(dir string) error {
	account := serverAccount()
	if account == nil {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	// Children go first: once a directory is the account's, the account could swap what is in it.
	for _, path := range slices.Backward(paths) {
		if err == nil {
			err = os.Lchown(path, int(account.Uid), int(account.Gid))
		}
	}
	return err
}

// tempDir makes a temporary directory on a path that the server's account can follow.
func tempDir() (string, error) {
	parent := os.TempDir()
	if checkReachable(parent) != nil {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "pilaster-postgres-")
}
