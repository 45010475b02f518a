package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"pilaster/capture"
	"pilaster/internal/catalog"
)

// minVersion is the first with binary pgoutput and scans of a range of pages.
const minVersion = 14_00_00

const (
	reload  = " SELECT pg_reload_conf();"
	restart = " -- then restart the server"
)

// facts is what the preflight asks of the server.
type facts struct {
	Role, Database                             string // quoted
	Level, Encoding, Standbys                  string
	Standby, Replicates, Managed, MayCreate    bool
	Slotted, Published, Unbounded, BoundedTemp bool
	Slots, MaxSlots, Senders, MaxSenders       int
	StandbyNames                               []string
}

const factsSQL = `
	SELECT quote_ident(current_user), quote_ident(current_database()),
		current_setting('wal_level'), current_setting('server_encoding'), current_setting('synchronous_standby_names'),
		pg_is_in_recovery(),
		(SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user)
			OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
		to_regrole('rds_replication') IS NOT NULL, has_database_privilege(current_database(), 'CREATE'),
		EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1), EXISTS (SELECT FROM pg_publication WHERE pubname = $1),
		current_setting('max_slot_wal_keep_size') = '-1', current_setting('temp_file_limit') <> '-1' OR current_setting('is_superuser')::bool,
		(SELECT count(*) FROM pg_replication_slots), current_setting('max_replication_slots')::int,
		(SELECT count(*) FROM pg_stat_replication WHERE pid NOT IN (
			SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1 AND active)), current_setting('max_wal_senders')::int,
		ARRAY(SELECT DISTINCT application_name FROM pg_stat_replication WHERE application_name NOT IN ('', $2) ORDER BY 1)`

// Check says what the source lacks, and how to mend it. It changes nothing there.
func (s *Source) Check(ctx context.Context) (*capture.Report, error) {
	report := &capture.Report{Source: s.server.origin.String()}
	if s.server.Version < minVersion {
		report.Block("", "the server is PostgreSQL %d, and Pilaster needs %d or later", s.server.Version/10000, minVersion/10000)
		return report, nil
	}
	rows, _ := s.control.Query(ctx, factsSQL, s.name, s.applicationName())
	f, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[facts])
	if err != nil {
		return nil, s.server.explain(err)
	}
	s.checkServer(report, f)
	f.MayCreate = f.MayCreate || s.reading.Borrowed
	checkRole(report, f)
	if !report.Blocked() {
		if err := s.tryReplication(ctx); err != nil {
			report.Block("", "a replication connection fails, as it would through a pooler: %v", err)
		}
	}

	current, err := s.inspect(ctx, nil)
	if err != nil {
		return nil, err
	}
	s.checkBorrowed(report, current)
	report.Unmatched = current.Unmatched()
	for _, table := range current.Catalog().Tables() {
		switch {
		case table.Unlisted:
		case table.State == catalog.Excluded:
			report.Excluded = append(report.Excluded, table)
		default:
			report.Tables++
		}
	}
	return report, nil
}

func (s *Source) checkServer(report *capture.Report, f facts) {
	if f.Standby {
		report.Block("", "the server is a standby: give the URL of its primary")
	}
	if f.Encoding == "SQL_ASCII" {
		report.Block("", "the database's encoding is SQL_ASCII, so its text may be in any encoding: dump it, and restore it in a UTF8 database")
	}
	if f.Level != "logical" {
		report.Block("ALTER SYSTEM SET wal_level = logical;"+restart, "wal_level is %s, and must be logical", f.Level)
	}
	// The second slot is a temporary one, for a later copy or a long backlog.
	free, moreSlots := f.MaxSlots-f.Slots, fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;%s", f.Slots+4, restart)
	if !f.Slotted {
		free--
	}
	if free < 0 {
		report.Block(moreSlots, "no replication slot is free: max_replication_slots is %d", f.MaxSlots)
	} else if free == 0 {
		report.Advise(moreSlots, "no second replication slot is free, so a table cannot be copied again, and a backlog drains slowly")
	}
	if f.Senders >= f.MaxSenders {
		report.Block(fmt.Sprintf("ALTER SYSTEM SET max_wal_senders = %d;%s", f.Senders+4, restart),
			"no replication connection is free: max_wal_senders is %d", f.MaxSenders)
	}
	if f.Unbounded && !s.options.AllowUnboundedWAL {
		report.Block("ALTER SYSTEM SET max_slot_wal_keep_size = '10GB';"+reload,
			"max_slot_wal_keep_size is not set, so the source's disk could fill while Pilaster is down: set it to what the disk can spare, or pass --allow-unbounded-wal")
	}
	if err := s.refuseElection(f.Standbys); err != nil {
		report.Block(nameStandbys(f), "%v: name the real standbys there", err)
	}
}

// nameStandbys returns the SQL that puts the connected standbys in the place of a wildcard.
func nameStandbys(f facts) string {
	if !strings.Contains(f.Standbys, "*") {
		return ""
	}
	names := []string{"name_of_standby"}
	if len(f.StandbyNames) > 0 {
		names = nil
	}
	for _, name := range f.StandbyNames {
		names = append(names, pgx.Identifier{name}.Sanitize())
	}
	value := strings.NewReplacer(`"*"`, strings.Join(names, ", "), "*", strings.Join(names, ", ")).Replace(f.Standbys)
	return "ALTER SYSTEM SET synchronous_standby_names = " + literal(value) + ";" + reload
}

func checkRole(report *capture.Report, f facts) {
	if !f.Replicates {
		sql := "ALTER ROLE %s REPLICATION;"
		if f.Managed {
			sql = "GRANT rds_replication TO %s;"
		}
		report.Block(fmt.Sprintf(sql, f.Role), "role %s may not replicate", f.Role)
	}
	if !f.MayCreate && !f.Published {
		report.Block(fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s;", f.Database, f.Role),
			"role %s may not create a publication: allow it, or make one yourself and name it with --publication", f.Role)
	}
	if !f.BoundedTemp {
		report.Advise(fmt.Sprintf("ALTER ROLE %s SET temp_file_limit = '%s';", f.Role, tempFileLimit),
			"role %s has no temp_file_limit, without which a backlog is not read in bulk, and drains several times slower", f.Role)
	}
}

func (s *Source) tryReplication(ctx context.Context) error {
	conn, err := s.connectReplication(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	_, err = pglogrepl.IdentifySystem(ctx, conn)
	return err
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
