package history

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
)

var (
	moments = flag.Int("moments", 200, "how many moments to record")
	seed    = flag.Uint64("seed", 1, "the seed of what is done between them")
)

const library = `
CREATE TABLE accounts (id int PRIMARY KEY, balance numeric(12,2), note text);
INSERT INTO accounts SELECT i, i, 'account ' || i FROM generate_series(1, 200) i;
CREATE TABLE documents (id uuid PRIMARY KEY, version int, body text, tags jsonb);
ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
INSERT INTO documents SELECT md5(i::text)::uuid, 0, repeat(md5(i::text), 100), jsonb_build_object('n', i) FROM generate_series(1, 5) i;
CREATE TABLE visits (page int, source text);
ALTER TABLE visits REPLICA IDENTITY FULL;
CREATE TABLE events (id int, kind int, amount int, PRIMARY KEY (id, kind)) PARTITION BY LIST (kind);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
CREATE TABLE scratch (id int PRIMARY KEY, n int);
CREATE VIEW totals AS SELECT count(*) AS accounts, sum(balance) FROM accounts`

// moment is what the source answered at some time.
type moment struct {
	at      string
	answers map[string]*answer.Answer
	// unknown lists the relations of which the replica cannot know the rows: DDL had been made that it had yet to deal with.
	unknown []string
}

// chronicler changes a source at random, and records it.
type chronicler struct {
	rig
	*rand.Rand
	moments []moment
	unknown []string
	serial  int
	scratch string // that table's name
	kinds   int    // of events
	extras  []string
}

func (c *chronicler) record() {
	m := moment{answers: map[string]*answer.Answer{}, unknown: c.unknown}
	for _, name := range []string{"accounts", "documents", "visits", "events", "totals", "scratch", "sketch"} {
		m.answers[name] = c.fetch(c.Source, "SELECT * FROM "+name)
	}
	m.at = c.now()
	c.moments = append(c.moments, m)
}

func (c *chronicler) statement() string {
	c.serial++
	n, hot := c.serial, 1+c.IntN(1+c.IntN(200))
	choices := []string{
		fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id <= 3", n),
		fmt.Sprintf("UPDATE accounts SET balance = -balance, note = 'step %d' WHERE id %% 17 = %d", n, hot%17),
		fmt.Sprintf("INSERT INTO accounts VALUES (%d, 0.5)", 1000+n),
		fmt.Sprintf("DELETE FROM accounts WHERE id IN (%d, %d)", 3+hot, 999+n),
		"UPDATE documents SET version = version + 1",
		fmt.Sprintf("UPDATE documents SET body = repeat(md5('%d'), 100), tags = tags || '{\"m\": %[1]d}' WHERE id = md5('%d')::uuid", n, 1+hot%5),
		fmt.Sprintf("INSERT INTO visits SELECT %d, 'link' FROM generate_series(1, 3)", hot%4),
		fmt.Sprintf("DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits WHERE page = %d)", hot%4),
		fmt.Sprintf("INSERT INTO events VALUES (%d, %d, %[1]d)", n, hot%c.kinds),
		fmt.Sprintf("UPDATE events SET amount = amount + 1, kind = %d WHERE id %% 5 = %d", hot%c.kinds, n%5),
		fmt.Sprintf("INSERT INTO %s VALUES (%d, 1); UPDATE %[1]s SET n = n + 1", c.scratch, n),
	}
	if c.IntN(30) == 0 {
		return []string{"TRUNCATE visits", "TRUNCATE " + c.scratch, "TRUNCATE events"}[c.IntN(3)]
	}
	return choices[c.IntN(len(choices))]
}

// trade records a moment after each of some transactions.
func (c *chronicler) trade(transactions int) {
	for range transactions {
		c.Write(c.t, c.statement()+";"+c.statement()+";"+c.statement())
		c.record()
	}
}

// migration returns DDL. If the replica is sure to see it before the next transaction, it also returns what it concerns.
func (c *chronicler) migration() (sql string, concerned []string) {
	c.serial++
	const touch = "; UPDATE accounts SET balance = balance + 1 WHERE id = 1"
	accounts := []string{"accounts", "totals"}
	switch n := c.IntN(9); {
	case n == 0 && len(c.extras) > 0:
		gone := c.extras[0]
		c.extras = c.extras[1:]
		return "ALTER TABLE accounts DROP COLUMN " + gone + touch, accounts
	case n == 1 && len(c.extras) > 0:
		c.extras[0] += "r"
		return fmt.Sprintf("ALTER TABLE accounts RENAME %s TO %s", strings.TrimSuffix(c.extras[0], "r"), c.extras[0]) + touch, accounts
	case n <= 2:
		c.extras = append(c.extras, fmt.Sprint("extra", c.serial))
		return fmt.Sprintf("ALTER TABLE accounts ADD extra%d int DEFAULT %[1]d; UPDATE accounts SET extra%[1]d = id WHERE id %% 3 = 0", c.serial), accounts
	case n == 3:
		return fmt.Sprintf("ALTER TABLE documents ALTER version TYPE %s USING version + 1; UPDATE documents SET version = version + 1", []string{"int", "bigint"}[c.serial%2]) + touch,
			[]string{"documents"}
	case n == 4:
		old := c.scratch
		c.scratch = map[string]string{"scratch": "sketch", "sketch": "scratch"}[old]
		return fmt.Sprintf("ALTER TABLE %s RENAME TO %s", old, c.scratch), nil
	case n == 5:
		return fmt.Sprintf("DROP TABLE %s; CREATE TABLE %[1]s (id int PRIMARY KEY, n int, made%d text); INSERT INTO %[1]s VALUES (0, 0)", c.scratch, c.serial), nil
	case n == 6:
		c.kinds++
		return fmt.Sprintf("CREATE TABLE events_%d PARTITION OF events FOR VALUES IN (%[1]d)", c.kinds-1), nil
	case n == 7:
		return fmt.Sprintf("CREATE OR REPLACE VIEW totals AS SELECT count(*) AS accounts, sum(balance) FROM accounts WHERE id > %d", c.serial%50), nil
	}
	return "VACUUM FULL documents", nil
}

// migrate records a moment before the replica is known to have dealt with some DDL, if that is to be told from one before it.
func (c *chronicler) migrate() {
	sql, concerned := c.migration()
	c.sync() // or the DDL might be seen before the last transactions, and put those in its gap too
	if c.Write(c.t, sql); concerned != nil {
		c.unknown = concerned
		c.record()
	}
	c.sync()
	c.unknown = nil
	c.record()
}

// interrupt leaves the replica a backlog, whose transactions it applies together.
func (c *chronicler) interrupt() {
	if c.IntN(2) == 0 {
		harness.Check(c.t, c.Process.Shutdown())
	} else {
		c.Call(c.t, "moveout") // a kill may otherwise undo when DDL was seen
		harness.Check(c.t, c.Process.Kill())
	}
	c.trade(8)
	c.Start(c.t)
	c.sync()
}

// check reads every moment back, and returns how many of the answers were gaps.
func (c *chronicler) check() (gaps int) {
	for i, m := range c.moments {
		c.at(m.at)
		for name, want := range m.answers {
			sql := "SELECT * FROM " + name
			got := c.fetch(c.Replica, sql)
			if e := got.Error; e != nil && e.Code == "55000" && strings.Contains(e.Message, "cannot be read at that moment") && slices.Contains(m.unknown, name) {
				gaps++
			} else if err := answer.Compare(sql, want, got); err != nil {
				c.t.Fatalf("moment %d, %s: %s\n%v", i, m.at, sql, err)
			}
		}
	}
	c.at("")
	return gaps
}

// Every moment reads back exactly. A gap is accepted only for a table between its DDL and the replica's dealing with that.
func TestMomentsReadBackExactly(t *testing.T) {
	c := &chronicler{rig: newRig(t, library), Rand: rand.New(rand.NewPCG(*seed, 9)), scratch: "scratch", kinds: 1}
	for c.sync(); len(c.moments) < *moments; {
		switch c.trade(1 + c.IntN(4)); c.IntN(14) {
		case 0, 1, 2, 3, 4:
			c.migrate()
		case 5, 6:
			c.Call(t, "moveout")
		case 7, 8, 9:
			c.Call(t, "mergeout")
		case 10:
			pgtest.Exec(t, c.Replica, "CALL pilaster.recopy($1)", []string{"accounts", "visits", "events_0"}[c.IntN(3)])
			c.sync()
		case 11:
			c.interrupt()
		}
	}
	c.check()
	c.Call(t, "mergeout")
	c.restart()
	t.Logf("of %d moments, %d relations lay in a gap", len(c.moments), c.check())
}
