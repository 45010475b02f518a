package mysql

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/localmysql"
	"pilaster/internal/mysqltest"
	"pilaster/tests/harness"
)

const everyTable = "copying every table again"

// resumes starts the replica, and checks whether it had to begin anew.
func (r *rig) resumes(anew bool) {
	r.Helper()
	if r.start().equal(); strings.Contains(r.process.Output(), everyTable) != anew {
		r.Fatalf("beginning anew should be %v", anew)
	}
	r.stop()
}

// purge waits for the server to let go of all files but a new one.
func (r *rig) purge() {
	r.write("FLUSH BINARY LOGS")
	for patience := harness.Patience(r); ; harness.Check(r, patience.Err()) {
		files := mysqltest.Texts(r, r.source, "SHOW BINARY LOGS", "")
		if len(files) == 1 {
			return
		}
		r.write("PURGE BINARY LOGS TO '" + files[len(files)-1][0] + "'; DO sleep(0.05)")
	}
}

func TestPurgedAndResetLogs(t *testing.T) {
	eachFlavor(t, func(t *testing.T, shared *mysqltest.Server) {
		r := newRig(t, mysqltest.Start(t, shared.Flavor), plain)
		r.resumes(false)
		r.purge() // the replica has all that was in them
		r.write("INSERT INTO t VALUES (1, 'kept')")
		r.resumes(false)
		r.write("INSERT INTO t VALUES (2, 'purged')")
		r.purge()
		r.resumes(true)
		reset := map[bool]string{false: "RESET BINARY LOGS AND GTIDS", true: "RESET MASTER"}[r.mariadb() || strings.HasPrefix(mysqltest.Value(r, r.source, "SELECT @@version"), "8.0.")]
		r.write(reset, "INSERT INTO t VALUES (3, 'reset')")
		r.resumes(true)
		// The new log has the old one's name, and grows past the replica's position.
		r.write("DO sleep(1)", reset, "INSERT INTO t VALUES (4, 'reset')", "INSERT INTO t VALUES (5, 'reset')")
		r.resumes(true)
	})
}

// standby returns a native replica of the rig's server, and a function that waits until it has caught up.
func (r *rig) standby() (standby *rig, await func()) {
	server := mysqltest.Start(r.T, r.server.Flavor)
	conn := mysqltest.Connect(r, server.URL(""))
	follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s', SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1"
	executed, wait := "SELECT @@global.gtid_executed", "SELECT WAIT_FOR_EXECUTED_GTID_SET('%s', 170)"
	if r.mariadb() {
		follow = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = '%s', MASTER_PASSWORD = '%s', MASTER_USE_GTID = slave_pos"
		executed, wait = "SELECT @@gtid_binlog_pos", "SELECT MASTER_GTID_WAIT('%s', 170)"
	}
	mysqltest.Exec(r, conn, "FLUSH BINARY LOGS; "+fmt.Sprintf(follow, r.server.Port, localmysql.Superuser, r.server.Password)+"; START REPLICA")
	await = func() {
		if mysqltest.Value(r, conn, fmt.Sprintf(wait, mysqltest.Value(r, r.source, executed))) != "0" {
			r.Fatal("the standby does not catch up")
		}
	}
	await()
	standby = &rig{T: r.T, server: server, admin: server.URL(r.database()), dir: r.dir, url: strings.Replace(r.url, r.server.Address(), server.Address(), 1)}
	standby.source = mysqltest.Connect(r, standby.admin)
	return standby, await
}

func TestFailover(t *testing.T) {
	eachFlavor(t, func(t *testing.T, shared *mysqltest.Server) {
		old := newRig(t, mysqltest.Start(t, shared.Flavor), plain+"CREATE TABLE log (n int)")
		promoted, await := old.standby()
		apart := map[bool]string{false: "SET gtid_next = /*!80300 'AUTOMATIC:apart', @other = */ 'AUTOMATIC'", true: "SET gtid_domain_id = 9"}[old.mariadb()]
		old.start().follows(false, "INSERT INTO log VALUES (1)", apart, "INSERT INTO log VALUES (2)",
			"XA START 'x'; INSERT INTO log VALUES (3); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'")
		old.stop()
		old.write("INSERT INTO log VALUES (4); ALTER TABLE t ADD w int DEFAULT 1")
		await()
		promoted.write("STOP REPLICA; INSERT INTO log VALUES (5)")
		promoted.resumes(false)
		promoted.write("INSERT INTO log VALUES (6)")
		promoted.resumes(false)
		old.resumes(true) // it lacks what the other has done since
	})
}

func TestAnotherServerWithoutGTIDs(t *testing.T) {
	t.Parallel()
	first := newRig(t, mysqltest.Start(t, mysqltest.MySQL, "gtid-mode=OFF"), plain)
	first.resumes(false)
	second := newRig(t, mysqltest.Start(t, mysqltest.MySQL, "gtid-mode=OFF"), plain+"INSERT INTO t VALUES (1, 'other')")
	second.dir = first.dir
	second.resumes(true)
}

func TestTwoReplicasAndABadNetwork(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		direct := newRig(t, server, plain).start()
		relayed, relay := *direct, harness.NewRelay(t, direct.url)
		relayed.url, relayed.dir = relay.URL+"?ssl-mode=DISABLED", t.TempDir()
		relayed.start()
		mend := relay.Garble("right", "wrong")
		direct.write("INSERT INTO t VALUES (1, 'right')")
		harness.Check(t, relayed.process.Await(harness.Patience(t), "the checksum", func() bool { return strings.Contains(relayed.process.Output(), "checksum") }))
		mend()
		for id := 2; id < 10; id++ {
			direct.write(fmt.Sprintf("INSERT INTO t VALUES (%d, 'cut')", id))
			relay.Cut()
		}
		relayed.equal()
		if direct.equal(); strings.Contains(direct.process.Output(), "interrupted") || strings.Contains(relayed.process.Output(), "again") {
			t.Error("one replica disturbed the other, or a cut cost a copy")
		}
	})
}
