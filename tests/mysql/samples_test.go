//go:build samples

package mysql

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/mysqltest"
	"pilaster/tests/harness"
)

var chinookQueries = []string{
	"SELECT g.`Name`, count(*), sum(l.`UnitPrice` * l.`Quantity`) FROM `InvoiceLine` l JOIN `Track` t USING (`TrackId`) JOIN `Genre` g USING (`GenreId`) GROUP BY g.`Name` ORDER BY g.`Name`",
	"SELECT `BillingCountry`, extract(year FROM `InvoiceDate`), sum(`Total`) FROM `Invoice` GROUP BY 1, 2",
	"SELECT a.`ArtistId`, count(t.`TrackId`), max(t.`Milliseconds`) FROM `Artist` a LEFT JOIN `Album` b USING (`ArtistId`) LEFT JOIN `Track` t USING (`AlbumId`) GROUP BY 1",
	"SELECT e.`LastName`, m.`LastName`, count(c.`CustomerId`) FROM `Employee` e LEFT JOIN `Employee` m ON m.`EmployeeId` = e.`ReportsTo` LEFT JOIN `Customer` c ON c.`SupportRepId` = e.`EmployeeId` GROUP BY 1, 2",
	"SELECT min(`TrackId`), count(*) FROM `Track` GROUP BY `Name`",
	"SELECT t.`TrackId`, b.`AlbumId` FROM `Track` t JOIN `Album` b ON t.`Name` = b.`Title`",
	"SELECT `TrackId` FROM `Track` ORDER BY `Name`, `TrackId`",
	"SELECT `CustomerId` FROM `Customer` WHERE `City` = 'SAO PAULO' OR `Country` LIKE 'united%'",
	"SELECT `PlaylistId`, count(DISTINCT `Composer`) FROM `PlaylistTrack` JOIN `Track` USING (`TrackId`) GROUP BY 1",
}

// TestSampleChinook compares after the copy, and again after each row has come by the stream.
func TestSampleChinook(t *testing.T) {
	script, err := os.ReadFile(filepath.Join(os.Getenv("PILASTER_SAMPLES"), "chinook", "mysql.sql"))
	harness.Check(t, err)
	// The script begins by making a database of its own.
	_, tables, _ := strings.Cut(string(script), "USE `Chinook`;")
	eachFlavor(t, func(t *testing.T, server *mysqltest.Server) {
		r := newRig(t, server, strings.TrimSpace(tables)).start()
		compare := func() int {
			for _, sql := range chinookQueries {
				if r.same(sql) == 0 {
					t.Errorf("no rows from %s", sql)
				}
			}
			return r.equal()
		}
		copied := compare()
		r.write("SET foreign_key_checks = 0")
		for _, table := range mysqltest.Texts(t, r.source, "SHOW TABLES", "") {
			r.write(strings.ReplaceAll("CREATE TEMPORARY TABLE aside AS SELECT * FROM X; DELETE FROM X; INSERT INTO X SELECT * FROM aside; DROP TABLE aside", "X", table[0]))
		}
		if streamed := compare(); streamed != copied || strings.Contains(r.process.Output(), "again") {
			t.Errorf("compared %d and %d rows, or a table was copied again", copied, streamed)
		}
		t.Logf("%d rows and %d queries are equal", copied, len(chinookQueries))
	})
}
