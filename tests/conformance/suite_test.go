package conformance

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/harness"
)

var cases = []struct {
	name string
	run  func(*testing.T, subject)
}{
	{"Changes", testChanges},
	{"Downtime", testDowntime},
	{"LargeTransaction", testLargeTransaction},
	{"SchemaChanges", testSchemaChanges},
	{"Truncate", testTruncate},
	{"Recopy", testRecopy},
	{"History", testHistory},
	{"Store", testStore},
	{"Verify", testVerify},
	{"Transfers", testTransfers},
}

func runSuite(t *testing.T, s subject) {
	for _, c := range cases {
		if reason, lacking := s.lacks[c.name]; lacking {
			t.Logf("%s does not apply: %s", c.name, reason)
			continue
		}
		t.Run(c.name, func(t *testing.T) { c.run(t, s) })
	}
}

const items = `CREATE TABLE items (id int PRIMARY KEY, name varchar(100), amount decimal(12,2), day date, big bigint);`

// insertItems returns a statement that inserts the ids from..to-1.
func insertItems(from, to int) string {
	var rows []string
	for id := from; id < to; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 'item %[1]d', %[1]d.25, '2024-02-%02d', %d)", id, 1+id%29, int64(id)<<40))
	}
	return "INSERT INTO items (id, name, amount, day, big) VALUES " + strings.Join(rows, ", ") + ";"
}

func testChanges(t *testing.T, s subject) {
	const extremes = `(%d, 'Grüße, 世界 😀 ''"', -9999999999.99, '1000-01-01', -9223372036854775808), (%d, '', 0, '9999-12-31', 9223372036854775807),
		(%d, NULL, NULL, NULL, NULL)`
	p := newPair(t, s, items+insertItems(0, 100)+"INSERT INTO items VALUES "+fmt.Sprintf(extremes, -1, -2, -3))
	p.start()
	p.equal("items")
	for _, sql := range []string{
		"INSERT INTO items VALUES " + fmt.Sprintf(extremes, -4, -5, -6),
		"UPDATE items SET amount = amount + 1, name = NULL WHERE id BETWEEN 10 AND 30",
		"UPDATE items SET id = id + 1000 WHERE id BETWEEN 20 AND 40",
		"DELETE FROM items WHERE id BETWEEN 50 AND 60",
		"BEGIN; DELETE FROM items WHERE id = 1;" + insertItems(1, 2) + "UPDATE items SET big = 7 WHERE id = 1; COMMIT",
		"BEGIN; DELETE FROM items; ROLLBACK",
		"BEGIN; DELETE FROM items WHERE id = 2; SAVEPOINT s; DELETE FROM items; ROLLBACK TO SAVEPOINT s; COMMIT",
	} {
		p.write(sql)
		p.equal("items")
	}
}

func testDowntime(t *testing.T, s subject) {
	p := newPair(t, s, items+insertItems(0, 100))
	p.start()
	for round, stop := range []func() error{func() error { return p.process.Shutdown() }, func() error { return p.process.Kill() }} {
		p.write("UPDATE items SET big = big + 1")
		p.equal("items")
		harness.Check(t, stop())
		p.write(insertItems(100+10*round, 110+10*round), fmt.Sprintf("DELETE FROM items WHERE id = %d", round))
		p.start()
		if p.equal("items"); strings.Contains(p.process.Output(), "again") {
			t.Error("the replica did not resume where it was")
		}
	}
}

// testLargeTransaction has more changes than a batch holds, of which readers must see all or none.
func testLargeTransaction(t *testing.T, s subject) {
	const rows = 80_000
	p := newPair(t, s, items+insertItems(0, 1))
	p.start()
	p.equal("items")
	p.write("BEGIN", insertItems(1, rows/2), insertItems(rows/2, rows), "COMMIT")
	conn := p.dial()
	harness.Check(t, p.process.Await(harness.Patience(t), "the transaction", func() bool {
		n := pgtest.Value[int](t, conn, "SELECT count(*) FROM items")
		if n != 1 && n != rows {
			t.Fatalf("a reader saw %d rows", n)
		}
		return n == rows
	}))
	p.equal("items")
}

func testSchemaChanges(t *testing.T, s subject) {
	p := newPair(t, s, items+insertItems(0, 20))
	p.start()
	p.write("ALTER TABLE items ADD COLUMN note varchar(10)", insertItems(20, 22), "UPDATE items SET note = 'new' WHERE id > 18")
	p.equal("items")
	p.write("CREATE TABLE later (id int PRIMARY KEY, word varchar(10))", "INSERT INTO later VALUES (1, 'one'), (2, 'two')")
	p.equal("later")
	p.write("UPDATE later SET word = 'deux' WHERE id = 2", "DELETE FROM items WHERE id = 3")
	p.equal("later", "items")
}

func testTruncate(t *testing.T, s subject) {
	p := newPair(t, s, items+insertItems(0, 20))
	p.start()
	p.write(insertItems(20, 30), "TRUNCATE TABLE items", insertItems(5, 8))
	p.equal("items")
}

func testRecopy(t *testing.T, s subject) {
	p := newPair(t, s, bank)
	p.start()
	stop := p.transfer()
	for range 3 {
		pgtest.Exec(t, p.reader, "CALL pilaster.recopy('accounts')")
		harness.Check(t, checkBalance(t.Context(), p.reader))
	}
	stop()
	p.equal(bankTables...)
}

func testVerify(t *testing.T, s subject) {
	p := newPair(t, s, bank)
	p.start()
	defer p.transfer()()
	if status, output := harness.Command(t, "verify", "--data", p.dir, "--load", "100"); status != 0 || !strings.Contains(output, "equals its source") {
		t.Errorf("verify ended with status %d:\n%s", status, output)
	}
}
