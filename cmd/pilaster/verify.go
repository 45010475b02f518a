package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/sqlerr"
	"pilaster/replica"
	"pilaster/server/auth"
)

type verifyCommand struct {
	dataFlag
	Database string   `placeholder:"NAME" env:"-" help:"Compare only this source, if the replica has several."`
	Tables   []string `placeholder:"PATTERN" env:"-" help:"Compare only these tables."`
	Repair   bool     `env:"-" help:"Copy the tables that differ again, and compare them once more."`
	Load     int      `placeholder:"PERCENT" default:"${verify_load}" env:"-" help:"How much of the time to keep one connection to the source working (default: ${default})."`
}

// Validate refuses a load that is no percentage.
func (c *verifyCommand) Validate() error {
	if c.Load < 1 || c.Load > 100 {
		return errors.New("--load must be from 1 to 100")
	}
	return c.dataFlag.Validate()
}

// errDrift marks the failure of a replica that differs from its source.
var errDrift = errors.New("drift")

// Run has the running replica compare itself, and prints what it says.
func (c *verifyCommand) Run(in *invocation) error {
	listening, err := replica.FindListening(c.Data)
	if err != nil {
		return err
	}
	databases := listening.Databases
	if c.Database != "" {
		if !slices.Contains(databases, c.Database) {
			return fmt.Errorf("the replica has no database %q, only: %s", c.Database, strings.Join(databases, ", "))
		}
		databases = []string{c.Database}
	}
	var failure error
	passed := 0 // a source that cannot be compared is no failure beside one that can
	for _, database := range databases {
		err := c.verify(in, listening.Address, database)
		if report, ok := errors.AsType[*pgconn.PgError](err); ok {
			complain(in.stderr, errors.New(strings.TrimSpace(report.Message+". "+report.Hint)))
			if err = errReported; report.Code == string(sqlerr.DataCorrupted) {
				err = errors.Join(err, errDrift)
			} else if report.Code == string(sqlerr.FeatureNotSupported) {
				err, passed = nil, passed+1
			}
		} else if err != nil {
			return err
		}
		failure = errors.Join(failure, err)
	}
	if passed == len(databases) {
		return errReported
	}
	return failure
}

func (c *verifyCommand) verify(in *invocation, address, database string) error {
	conn, err := c.connect(in, address, database)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(in))
	var patterns []string
	for _, pattern := range c.Tables {
		patterns = append(patterns, strings.ReplaceAll(pattern, ",", `\,`))
	}
	args := [][]byte{[]byte(strings.Join(patterns, ",")), strconv.AppendBool(nil, c.Repair), []byte(strconv.Itoa(c.Load))}
	_, err = conn.ExecParams(in, "CALL pilaster.verify($1, $2, $3)", args, nil, nil, nil).Close()
	return err
}

func (c *verifyCommand) connect(in *invocation, address, database string) (*pgconn.PgConn, error) {
	password := os.Getenv(envPrefix + "_PASSWORD")
	if password == "" {
		if _, err := os.Stat(auth.PasswordFile(c.Data)); err != nil {
			return nil, errors.New("set PILASTER_PASSWORD as it is set for the replica")
		}
		var err error
		if password, err = auth.StoredPassword(c.Data); err != nil {
			return nil, err
		}
	}
	// After a crash, another program may have the address. SCRAM tells it nothing.
	target := url.URL{Scheme: "postgres", Host: address, RawQuery: "sslmode=prefer&require_auth=scram-sha-256&connect_timeout=30"}
	config, err := pgconn.ParseConfig(target.String())
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database, config.RuntimeParams = auth.User, password, database, map[string]string{}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { _, _ = fmt.Fprintln(in.stdout, notice.Message) }
	conn, err := pgconn.ConnectConfig(in, config)
	if _, refused := errors.AsType[*pgconn.PgError](err); err != nil && !refused {
		return nil, fmt.Errorf("the Pilaster of data directory %s does not answer at %s", c.Data, address)
	}
	return conn, err
}
