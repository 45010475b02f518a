package localmysql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"pilaster/internal/localpg"
)

// commonFlags keep a server from reading the machine's option files, and let it run as root.
func (in *Installation) commonFlags(data string) []string {
	flags := []string{"--no-defaults", "--basedir=" + in.base, "--datadir=" + data}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if in.Flavor == MySQL {
		return append(flags, "--innodb-redo-log-capacity=16M")
	}
	return append(flags, "--innodb-log-file-size=16M")
}

// template returns a cached data directory of a new server. Copying one is much faster than making one.
func (in *Installation) template(ctx context.Context) (string, error) {
	program, err := os.Stat(in.server)
	if err != nil {
		return "", err
	}
	dir, err := localpg.Cached(ctx, "template-"+string(in.Flavor), fmt.Sprint(in.server, program.Size()), func(dir string) error {
		data := filepath.Join(dir, "data")
		if in.Flavor == MariaDB {
			return in.bootstrap(ctx, data)
		}
		if err := run(Command(ctx, in.base, in.server, append(in.commonFlags(data), "--initialize-insecure")...)); err != nil {
			return err
		}
		return os.Remove(filepath.Join(data, "auto.cnf")) // so that each server draws its own UUID
	})
	return filepath.Join(dir, "data"), err
}

// bootstrap makes MariaDB's system tables. Its own script for that needs programs from the client's package.
func (in *Installation) bootstrap(ctx context.Context, data string) error {
	script := []byte("CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n")
	for _, name := range []string{"system_tables", "performance_tables", "system_tables_data"} {
		paths, _ := filepath.Glob(filepath.Join(in.base, "share", "m*", "m*_"+name+".sql")) // fails only on a malformed pattern
		if len(paths) == 0 {
			return fmt.Errorf("%s lacks the script for MariaDB's %s", in.base, name)
		}
		part, err := os.ReadFile(paths[0])
		if err != nil {
			return err
		}
		script = append(script, part...)
	}
	script = append(script, "DELETE FROM global_priv WHERE user = 'root';\n"...)
	if err := os.Mkdir(data, 0o700); err != nil {
		return err
	}
	cmd := Command(ctx, in.base, in.server, append(in.commonFlags(data), "--bootstrap")...)
	cmd.Stdin = bytes.NewReader(script)
	return run(cmd)
}

// initialize fills the server's directory. The script, which runs before any client gets in, leaves no login without a password.
func (s *Server) initialize(ctx context.Context) error {
	template, err := s.template(ctx)
	if err != nil {
		return err
	}
	script := fmt.Sprintf(`SET sql_log_bin = 0;
DROP USER IF EXISTS root@localhost;
CREATE USER IF NOT EXISTS %[1]s@'127.0.0.1' IDENTIFIED BY '%[2]s';
GRANT ALL ON *.* TO %[1]s@'127.0.0.1' WITH GRANT OPTION;
`, Superuser, s.Password)
	return errors.Join(os.CopyFS(s.path("data"), os.DirFS(template)), os.WriteFile(s.path("init.sql"), []byte(script), 0o600))
}
