package mysql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

func TestCollations(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		collations := []string{"utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_swedish_ci", "utf8mb3_czech_ci", "utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs"}
		r := newRig(t, server, "SET sql_mode = ''; CREATE TABLE k (word varchar(9) PRIMARY KEY); INSERT INTO k VALUES ('a')")
		if r.mariadb() {
			collations = append(collations[:5], "utf8mb4_uca1400_ai_ci", "utf8mb4_uca1400_as_cs", "utf8mb4_uca1400_as_ci", "utf8mb4_uca1400_nopad_ai_cs")
		}
		random := rand.New(rand.NewPCG(*seed, 6))
		letters := []string{"a", "A", "á", "Ä", "å", "b", "c", "h", "H", "s", "ß", "z", " ", " ", "\t", "-", "e\u0301", "é", "ø", "Ж", "ж", "й", "中", "😀", "😁"}
		words := make([]string, 400)
		for i := range words {
			word := ""
			for range random.IntN(4) {
				word += letters[random.IntN(len(letters))]
			}
			words[i] = fmt.Sprintf("(%d, '%s')", i, word)
		}
		for _, c := range collations {
			r.write(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, w varchar(20) COLLATE %[1]s); INSERT INTO %[1]s VALUES %s", c, strings.Join(words, ", ")))
		}
		r.start()
		for _, c := range collations {
			for _, sql := range []string{
				"SELECT min(id), count(*) FROM t GROUP BY w", "SELECT count(DISTINCT w) FROM t",
				"SELECT a.id, count(*) FROM t a JOIN t b ON a.w = b.w GROUP BY a.id", "SELECT a.id, count(*) FROM t a JOIN t b ON a.w < b.w GROUP BY a.id",
				"SELECT id FROM t WHERE w = 'A'", "SELECT id FROM t WHERE w IN ('ss', 'B ', 'é')", "SELECT id FROM t WHERE w BETWEEN 'b' AND 'I'",
				"SELECT id FROM t WHERE w LIKE 'B%'", "SELECT id FROM t WHERE w LIKE '%z%'", "SELECT id FROM t ORDER BY w, id",
			} {
				r.same(strings.NewReplacer("FROM t", "FROM "+c, "JOIN t", "JOIN "+c).Replace(sql))
			}
		}
		r.follows(false, "UPDATE k SET word = 'A' WHERE word = 'a'")
		if got := r.rows(`SELECT word ILIKE 'a', word ~ 'A', word COLLATE "C" = 'a', lower(word) FROM k`); strings.Join(got[0], " ") != "t t f a" {
			t.Errorf("got %q", got)
		}
	})
}

func TestCollationsWorkWhileTheSourceIsAway(t *testing.T) {
	t.Parallel()
	server := mysqltest.Start(t, mysqltest.MariaDB)
	r := newRig(t, server, `CREATE TABLE t (w varchar(9), odd varchar(9) COLLATE latin2_czech_cs); INSERT INTO t VALUES ('a', 'a'), ('A', 'A')`).start()
	r.refuses("SELECT odd FROM t ORDER BY 1", "0A000", "latin2_czech_cs")
	r.stop()
	harness.Check(t, server.Crash())
	process := harness.Launch(t, r.url, r.dir)
	harness.Check(t, process.AwaitServing(harness.Patience(t)))
	if n := pgtest.Value[int](t, pgtest.Connect(t, process.URL), "SELECT count(*) FROM t WHERE w = 'Á'"); n != 2 {
		t.Errorf("%d rows match, want 2", n)
	}
}

// TestLabelOrder has ENUM and SET sort by their labels' places, and be text in every other way.
func TestLabelOrder(t *testing.T) {
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, `SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, e enum('small', 'medium', 'large') NOT NULL, s set('z', 'y', 'x') NOT NULL);
			INSERT INTO t VALUES (1, 3, 3), (2, 1, 4), (3, 2, 0), (4, 'none', 1), (5, 1, 7), (6, 3, 2)`).start()
		r.follows(false, "ALTER TABLE t MODIFY e enum('small', 'medium', 'large', 'huge') NOT NULL; INSERT INTO t VALUES (7, 'huge', 'x')")
		for _, sql := range []string{
			"SELECT id FROM t ORDER BY e DESC, s", "SELECT s, id FROM t ORDER BY 1, 2 LIMIT 4", "SELECT e, count(*) FROM t GROUP BY e ORDER BY e",
			"SELECT DISTINCT e FROM t ORDER BY e", "SELECT u.size FROM (SELECT e AS size FROM t) AS u ORDER BY size",
			"WITH u AS (SELECT id, e FROM t) SELECT a.e FROM u a JOIN u b USING (id) ORDER BY a.e", "SELECT id, rank() OVER (ORDER BY e) FROM t ORDER BY id",
			"SELECT e, rank() OVER (ORDER BY e DESC) FROM t GROUP BY e ORDER BY 2", "SELECT e FROM t ORDER BY CAST(e AS char(9))", "SELECT e FROM t ORDER BY lower(e)",
			"SELECT min(e), max(e) FROM t", "SELECT id FROM t WHERE e > 'm' OR e = 'LARGE' OR s LIKE '%y%'",
		} {
			r.same(sql)
		}
		got := r.rows("SELECT string_agg(DISTINCT e, ' ' ORDER BY e), (SELECT e FROM t ORDER BY e::text DESC LIMIT 1) FROM t WHERE e <> ''")
		if strings.Join(got[0], "|") != "small medium large huge|small" {
			t.Errorf("got %q", got)
		}
	})
}
