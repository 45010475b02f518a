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
		mysqltest.Exec(r, conn, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED") // so that they do not wait for each other's gaps
		writers.Go(func() {
			defer conn.Close()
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
			server := mysqltest.Start(t, c.flavor, c.settings...)
			t.Run("Keyed", func(t *testing.T) { copyKeyed(t, server) })
			t.Run("NeverAtRest", func(t *testing.T) { copyNeverAtRest(t, server) })
			t.Run("AllAlike", func(t *testing.T) { copyAllAlike(t, server) })
		})
	}
}

func copyKeyed(t *testing.T, server *mysqltest.Server) {
	r := newRig(t, server, `CREATE TABLE hot (id int PRIMARY KEY, n int); CREATE TABLE words (w varchar(20), i int, n int, PRIMARY KEY (w, i));
		INSERT INTO words SELECT concat(if(n % 2, 'a', 'B'), n % 1000), n * 2 + more, 0 FROM `+numbers+`, (SELECT 0 AS more UNION SELECT 1) AS twice; ANALYZE TABLE words`)
	stop := r.keepWriting(4, func(int) string {
		id := rand.IntN(20)
		return []string{
			fmt.Sprintf("INSERT INTO hot VALUES (%d, 0) ON DUPLICATE KEY UPDATE n = n + 1", id), fmt.Sprintf("DELETE FROM hot WHERE id = %d", id),
			fmt.Sprintf("UPDATE hot SET id = %d WHERE id = %d", rand.IntN(20), id), fmt.Sprintf("UPDATE words SET n = n + 1 WHERE w = 'a%d' LIMIT 3", 2*id+1),
		}[rand.IntN(4)]
	})
	r.start()
	for range 10 {
		pgtest.Exec(t, r.replica, "CALL pilaster.recopy('hot')")
	}
	r.verify(0)
	stop()
	r.equalUnaided("hot")
	r.same("SELECT count(*), sum(n), count(DISTINCT w) FROM words")
}

// equalUnaided also checks that no table was put right by a copy that the stream asked for.
func (r *rig) equalUnaided(tables ...string) {
	r.Helper()
	if r.equal(tables...); strings.Contains(r.process.Output(), "does not have") {
		r.Error("a change named a row that a copy lacked")
	}
}

// copyNeverAtRest has every commit under way write to a table without a key, or cascade. The account can lock nothing.
func copyNeverAtRest(t *testing.T, server *mysqltest.Server) {
	const writers = 6
	r := newRig(t, server, `CREATE TABLE log (n int, word varchar(9)); CREATE TABLE counters (writer int, n int, INDEX (writer));
		CREATE TABLE shops (code varchar(20) PRIMARY KEY);
		CREATE TABLE orders (shop varchar(20), id int, PRIMARY KEY (shop, id), FOREIGN KEY (shop) REFERENCES shops (code) ON UPDATE CASCADE);
		CREATE TABLE items (shop varchar(20), orderid int, FOREIGN KEY (shop, orderid) REFERENCES orders (shop, id) ON UPDATE CASCADE);
		CREATE TABLE tree (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES tree (id) ON DELETE CASCADE)`)
	for w := range writers {
		r.write(fmt.Sprintf(`INSERT INTO counters VALUES (%d, 0), (%[1]d, 0); INSERT INTO shops VALUES ('é%[1]d-0'); INSERT INTO orders VALUES ('é%[1]d-0', 1);
			INSERT INTO items VALUES ('é%[1]d-0', 1), ('é%[1]d-0', 1)`, w))
	}
	var turns [writers]int
	loads := map[string]func(w int) string{
		"log":      func(int) string { return fmt.Sprintf("INSERT INTO log VALUES (%d, 'x')", rand.IntN(200)) },
		"counters": func(w int) string { return fmt.Sprintf("UPDATE counters SET n = n + 1 WHERE writer = %d", w) },
		"items": func(w int) string { // a name comes round again, so a cascade that is applied twice shows too
			return fmt.Sprintf("UPDATE shops SET code = 'é%d-%d' WHERE code = 'é%[1]d-%[3]d'", w, (turns[w]+1)%5, turns[w]%5)
		},
		"tree": func(w int) string {
			id := 2 * (turns[w]*writers + w)
			return fmt.Sprintf("BEGIN; DELETE FROM tree WHERE id = %d; INSERT INTO tree VALUES (%d, NULL), (%d, %[2]d); COMMIT", id-2*writers, id, id+1)
		},
	}
	r.write("SET GLOBAL sync_binlog = 0") // commits are still delayed, and nothing tells which
	r.start()
	for table, load := range loads {
		for round := range *rounds / 2 {
			stop := r.keepWriting(writers, func(w int) string {
				defer func() { turns[w]++ }()
				return load(w)
			})
			if pgtest.Exec(t, r.replica, "CALL pilaster.recopy('"+table+"')"); round == 0 {
				r.verify(0)
			}
			stop()
			r.equalUnaided(table)
		}
		clear(turns[:])
	}
}

// copyAllAlike writes rows that nothing tells apart. Only if the commits wait for something else than the disk does that take a lock.
func copyAllAlike(t *testing.T, server *mysqltest.Server) {
	r := newRig(t, server, "CREATE TABLE log (n int)")
	locker := r.account("locker", "REPLICATION SLAVE, REPLICATION CLIENT ON *.*", "SELECT, LOCK TABLES ON "+r.database()+".*") + "?snapshot-lock=true"
	for syncs, url := range []string{locker, r.url} {
		r.write(fmt.Sprint("SET GLOBAL sync_binlog = ", syncs))
		r.url = url
		r.start()
		for range *rounds / 2 {
			stop := r.keepWriting(6, func(int) string { return "INSERT INTO log VALUES (1)" })
			pgtest.Exec(t, r.replica, "CALL pilaster.recopy('log')")
			stop()
			r.same("SELECT count(*) FROM log")
		}
		r.stop()
	}
}
