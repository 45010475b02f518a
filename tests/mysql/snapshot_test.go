package mysql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pilaster/internal/localmysql"
	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
)

// keepWriting runs drawn statements in several sessions until it is stopped. Some may fail.
func (r *rig) keepWriting(sessions int, draw func(session int) string) (stop func()) {
	var writers sync.WaitGroup
	var stopped atomic.Bool
	for session := range sessions {
		conn := mysqltest.Connect(r, r.admin)
		writers.Go(func() {
			for !stopped.Load() {
				_ = mysqltest.Try(conn, draw(session))
			}
		})
	}
	stop = sync.OnceFunc(func() {
		stopped.Store(true)
		writers.Wait()
	})
	r.Cleanup(stop)
	return stop
}

// TestCopiesUnderWrites slows each commit down between the log and its becoming visible, so that some are always under way.
func TestCopiesUnderWrites(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flavor   localmysql.Flavor
		settings []string
	}{
		"GTIDs":   {mysqltest.MySQL, []string{"sync-binlog=1", "binlog-group-commit-sync-delay=5000"}},
		"Files":   {mysqltest.MySQL, []string{"sync-binlog=1", "binlog-group-commit-sync-delay=5000", "gtid-mode=OFF"}},
		"MariaDB": {mysqltest.MariaDB, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, mysqltest.Start(t, c.flavor, c.settings...), `CREATE TABLE hot (id int PRIMARY KEY, n int); CREATE TABLE log (n int);
				CREATE TABLE words (w varchar(20), i int, n int, PRIMARY KEY (w, i));
				INSERT INTO words SELECT concat(if(n % 2, 'a', 'B'), n % 1000), n * 2 + more, 0 FROM `+numbers+`, (SELECT 0 AS more UNION SELECT 1) AS twice; ANALYZE TABLE words`)
			r.url = r.account("locker", "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT, LOCK TABLES ON "+r.database()+".*") + "?snapshot-lock=true"
			stop := r.keepWriting(4, func(int) string {
				id := rand.IntN(20)
				return []string{
					fmt.Sprintf("INSERT INTO hot VALUES (%d, 0) ON DUPLICATE KEY UPDATE n = n + 1", id), fmt.Sprintf("DELETE FROM hot WHERE id = %d", id),
					fmt.Sprintf("UPDATE hot SET id = %d WHERE id = %d", rand.IntN(20), id), "INSERT INTO log VALUES (1)",
					fmt.Sprintf("UPDATE words SET n = n + 1 WHERE w = 'a%d' LIMIT 3", 2*id+1),
				}[rand.IntN(5)]
			})
			r.start()
			for range 10 {
				pgtest.Exec(t, r.replica, "CALL pilaster.recopy('hot')")
			}
			pgtest.Exec(t, r.replica, "CALL pilaster.recopy('log')")
			r.verify(0)
			stop()
			if r.equal("hot", "log"); strings.Contains(r.process.Output(), "does not have") {
				t.Error("a change named a row that a copy lacked")
			}
			r.same("SELECT count(*), sum(n), count(DISTINCT w) FROM words")
		})
	}
}
