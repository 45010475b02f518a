package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"

	"pilaster/internal/pgtest"
)

// backlog stops the replica, and commits entries for it to catch up on in many small windows.
func (r *rig) backlog(entries int) {
	r.pause()
	r.exec(fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP %s; COMMIT; END LOOP; END $$", entries, entry))
	r.bulk = bulkLimits{behind: 4 << 10, minWindow: 16 << 10, maxWindow: 64 << 10, maxReread: 1 << 30, memory: "1MB"}
	r.auditLedger()
}

func (r *rig) isReadingInBulk() bool {
	return r.is("EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND temporary)")
}

func TestBacklogIsReadInBulkAndThenStreamed(t *testing.T) {
	r := follow(t, ledger)
	r.backlog(2000)
	r.exec("INSERT INTO entries SELECT repeat('x', 1000000) FROM generate_series(1, 20); UPDATE total SET n = n + 20")
	gate := r.gate(false)
	open := gate.shut()
	stop := r.keepWriting(entry)
	r.start()
	r.eventually("the backlog is read in bulk", r.isReadingInBulk)
	open()
	r.await()
	stop()
	r.eventually("the stream is live", func() bool { return r.is("count(*) = 1 FROM pg_stat_replication") && !r.isReadingInBulk() })
	r.exec(entry)
	r.equal("total", "entries")
	r.copiedOnce()
}

func TestStreamThatFallsBehindTurnsToBulk(t *testing.T) {
	r := newRig(t, "CREATE TABLE t (id int PRIMARY KEY, pad text)")
	r.bulk = bulkLimits{behind: 64 << 10, minWindow: 1 << 20, maxWindow: 1 << 20, maxReread: 1 << 30, memory: "1MB"}
	gate := r.gate(false)
	r.start()
	r.await()
	open := gate.shut()
	r.exec("DO $$ BEGIN FOR i IN 1..400 LOOP INSERT INTO t SELECT i * 100 + j, repeat('x', 1000) FROM generate_series(0, 99) j; COMMIT; END LOOP; END $$")
	written := pgtest.Value[pglogrepl.LSN](t, r.conn, "SELECT pg_current_wal_flush_lsn()")
	r.eventually("the guard has seen the distance", func() bool { return r.source.flushed.Load() >= uint64(written) })
	time.Sleep(liveDelay)
	open()
	r.eventually("the backlog is read in bulk", r.isReadingInBulk)
	r.equal("t")
}

func TestBacklogIsStreamedWhenBulkWouldCostTheSource(t *testing.T) {
	for cause, prepare := range map[string]func(r *rig, role string){
		"has no temp_file_limit": func(*rig, string) {},
		"temporary file size exceeds": func(r *rig, role string) {
			r.exec("ALTER ROLE " + role + " SET temp_file_limit = '64kB'")
			r.exec("INSERT INTO entries SELECT repeat('x', 2000000) FROM generate_series(1, 3); UPDATE total SET n = n + 3")
			r.bulk.memory = "64kB"
		},
		"an old transaction": func(r *rig, role string) {
			r.exec("ALTER ROLE " + role + " SET temp_file_limit = '1GB'")
			r.bulk.maxReread = 32 << 10
		},
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, ledger)
			role := r.asRole("REPLICATION")
			r.exec(r.check().String())
			r.exec("ALTER ROLE " + role + " RESET temp_file_limit")
			r.start()
			r.await()
			r.backlog(1000)
			prepare(r, role)
			r.start()
			r.awaitLog(cause)
			r.equal("total", "entries")
			r.copiedOnce()
		})
	}
}
