package localpg

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
)

// initdbFlags make clusters that behave the same on every machine.
var initdbFlags = []string{"--username=" + Superuser, "--encoding=UTF8", "--locale=C", "--auth=trust", "--no-sync"}

// hostRules admit the loopback address only, and nobody without a password.
const hostRules = `host all all 127.0.0.1/32 scram-sha-256
host replication all 127.0.0.1/32 scram-sha-256
`

// template returns a cached data directory as initdb leaves it. Copying one is several times faster than initdb.
func (in *Installation) template(ctx context.Context) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	identity := fnv.New64a()
	_, _ = fmt.Fprint(identity, in.Bin, in.version, initdbFlags)
	path := filepath.Join(cache, fmt.Sprintf("template-%d-%x", in.Major, identity.Sum64()))
	return path, buildOnce(ctx, path, func() error {
		draft := path + ".draft"
		if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700), handOver(draft)); err != nil {
			return err
		}
		if _, err := output(serverCommand(ctx, in.Program("initdb"), append([]string{"-D", draft}, initdbFlags...)...)); err != nil {
			return err
		}
		return os.Rename(draft, path)
	})
}

// initialize fills an empty directory with a new cluster. The password file comes last and marks it as whole.
func (in *Installation) initialize(ctx context.Context, dir, password string) error {
	if entries, err := os.ReadDir(dir); err != nil {
		return err
	} else if len(entries) > 0 {
		return fmt.Errorf("%s is neither empty nor a whole cluster: remove it, or choose another directory", dir)
	}
	template, err := in.template(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(os.Chmod(dir, 0o700), os.CopyFS(dir, os.DirFS(template)),
		os.WriteFile(filepath.Join(dir, "pg_hba.conf"), []byte(hostRules), 0o600), handOver(dir))
	if err != nil {
		return err
	}
	single := serverCommand(ctx, in.Program("postgres"), "--single", "-F", "-D", dir,
		"-c", "exit_on_error=on", "-c", "shared_buffers=1MB", "postgres")
	single.Stdin = strings.NewReader(fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'\n", Superuser, password))
	if _, err := output(single); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(passwordFile(dir), []byte(password), 0o600), handOver(passwordFile(dir)))
}

func passwordFile(dir string) string { return filepath.Join(dir, "superuser-password") }
