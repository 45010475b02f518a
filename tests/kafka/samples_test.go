//go:build samples

package kafka

import (
	"os"
	"strings"
	"testing"

	"pilaster/tests/harness"
)

// TestSampleChinook compares the snapshot, and again after each row was deleted and inserted anew.
func TestSampleChinook(t *testing.T) {
	l := newLab(t)
	if os.Getenv("PILASTER_SAMPLES") == "" {
		t.Fatal("set PILASTER_SAMPLES to the directory that holds chinook/")
	}
	_, script, _ := strings.Cut(readFile(t, os.Getenv("PILASTER_SAMPLES"), "chinook/postgres.sql"), `\c chinook;`)
	r := relayPostgres(l, newDatabase(t, script), nil)
	r.start()
	pair := &harness.Pair{Source: r.source, Replica: r.strong}
	for range 2 {
		t.Logf("%d rows are equal", pair.CompareTables(t))
		r.compare(
			`SELECT g.name, count(*), sum(l.unit_price * l.quantity), avg(t.milliseconds) FROM invoice_line l JOIN track t USING (track_id) JOIN genre g USING (genre_id) GROUP BY 1`,
			`SELECT c.country, date_trunc('year', i.invoice_date), sum(i.total) FROM invoice i JOIN customer c USING (customer_id) GROUP BY ROLLUP (1, 2)`,
			`SELECT a.name, count(DISTINCT p.playlist_id) FROM artist a LEFT JOIN album USING (artist_id) LEFT JOIN track USING (album_id)
				LEFT JOIN playlist_track p USING (track_id) GROUP BY a.artist_id ORDER BY 2 DESC, 1`,
			`SELECT e.last_name, boss.last_name, count(c.*) FROM employee e LEFT JOIN employee boss ON boss.employee_id = e.reports_to
				LEFT JOIN customer c ON c.support_rep_id = e.employee_id GROUP BY 1, 2`)
		statements := []string{"SET session_replication_role = replica"} // no foreign keys
		for _, table := range pair.Tables(t) {
			statements = append(statements, "WITH gone AS (DELETE FROM "+table+" RETURNING *) INSERT INTO "+table+" SELECT * FROM gone")
		}
		r.write(statements...)
	}
}
