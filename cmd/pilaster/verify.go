package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pilaster/internal/sqlerr"
)

type verifyCommand struct {
	clientFlags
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
	running, err := c.find(in, c.Database)
	if err != nil {
		return err
	}
	var patterns []string
	for _, pattern := range c.Tables {
		patterns = append(patterns, strings.ReplaceAll(pattern, ",", `\,`))
	}
	var failure error
	passed := 0 // a source that cannot be compared is no failure beside one that can
	for _, database := range running.Databases {
		err := running.call(database, "CALL pilaster.verify($1, $2, $3)", strings.Join(patterns, ","), strconv.FormatBool(c.Repair), strconv.Itoa(c.Load))
		if report, ok := errors.AsType[*pgconn.PgError](err); ok {
			in.stderr.complain(errors.New(strings.TrimSpace(report.Message + ". " + report.Hint)))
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
	if passed == len(running.Databases) {
		return errReported
	}
	return failure
}
