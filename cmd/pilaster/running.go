package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/replica"
	"pilaster/server/auth"
)

// clientFlags find a running replica, and log in to it.
type clientFlags struct {
	dataFlag
	passwordFlag
}

// running is the replica that has a data directory open.
type running struct {
	replica.Listening
	in *invocation
	clientFlags
}

// find keeps only the given database, unless that is empty.
func (f clientFlags) find(in *invocation, database string) (*running, error) {
	listening, err := replica.FindListening(f.Data)
	if err != nil {
		return nil, err
	}
	if database != "" {
		if !slices.Contains(listening.Databases, database) {
			return nil, fmt.Errorf("the replica has no database %q, only: %s", database, strings.Join(listening.Databases, ", "))
		}
		listening.Databases = []string{database}
	}
	return &running{listening, in, f}, nil
}

// call runs a procedure, and prints its notices.
func (r *running) call(database, sql string, args ...string) error {
	conn, err := r.connect(database, r.in.stdout)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(r.in))
	var values [][]byte
	for _, arg := range args {
		values = append(values, []byte(arg))
	}
	_, err = conn.ExecParams(r.in, sql, values, nil, nil, nil).Close()
	return err
}

func (r *running) connect(database string, notices io.Writer) (*pgconn.PgConn, error) {
	password, err := r.password()
	if err != nil {
		return nil, err
	}
	if password == "" {
		if _, err := os.Stat(auth.PasswordFile(r.Data)); err != nil {
			return nil, errors.New("set PILASTER_PASSWORD or --password-file as it is set for the replica")
		}
		if password, err = auth.StoredPassword(r.Data); err != nil {
			return nil, err
		}
	}
	// After a crash, another program may have the address. SCRAM tells it nothing.
	const options = "sslmode=prefer&require_auth=scram-sha-256&connect_timeout=30"
	// The PG* variables describe the source, and must not apply here.
	const unset = "&sslrootcert=&sslcert=&sslkey=&sslnegotiation=postgres&channel_binding=prefer&target_session_attrs=any"
	target := url.URL{Scheme: "postgres", Host: r.Address, RawQuery: options + unset}
	config, err := pgconn.ParseConfig(target.String())
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database, config.RuntimeParams = auth.User, password, database, map[string]string{"pilaster.read": "safe"}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { _, _ = fmt.Fprintln(notices, notice.Message) }
	conn, err := pgconn.ConnectConfig(r.in, config)
	if _, refused := errors.AsType[*pgconn.PgError](err); err != nil && !refused {
		return nil, fmt.Errorf("the Pilaster of data directory %s does not answer at %s", r.Data, r.Address)
	}
	return conn, err
}
