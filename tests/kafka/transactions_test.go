package kafka

import (
	"fmt"
	"testing"

	"pilaster/tests/harness"
)

// Transaction n commits at LSN 100n, and its changes lie just before that.
func inTransaction(n, order int, table string, id int) record {
	return event{table: table, op: "u", id: id, v: fmt.Sprint(n), commit: 100 * (n - 1), lsn: 100*n - 50 + id, xid: n, order: order}.record()
}

func begin(n int) record {
	return record{value: fmt.Sprintf(`{"status":"BEGIN","id":"%d:%d"}`, n, 100*n-60)}
}

func end(n, inA, inB int) record {
	return record{value: fmt.Sprintf(`{"status":"END","id":"%d:%d","data_collections":[{"data_collection":"public.a","event_count":%d},`+
		`{"data_collection":"public.b","event_count":%d},{"data_collection":"public.unread","event_count":5}]}`, n, 100*n, inA, inB)}
}

const bothTables = "SELECT (SELECT string_agg(v, '' ORDER BY id) FROM a), (SELECT string_agg(v, '' ORDER BY id) FROM b)"

func TestTransactionsShowWhole(t *testing.T) {
	l := newLab(t)
	l.create("public.a", 2)
	l.create("public.b", 1)
	l.create("transaction", 1)
	l.send("public.a", 0, inTransaction(1, 1, "a", 1))
	l.send("public.a", 1, inTransaction(1, 2, "a", 2))
	l.send("public.b", 0, inTransaction(1, 3, "b", 3))
	l.send("transaction", 0, begin(1), end(1, 2, 1))
	l.start()
	expect(t, l.strong, bothTables, "11,1")
	expect(t, l.strong, "SELECT consistency FROM pilaster.sources", "whole transactions")

	// A replay is no second event, and the END of a later transaction waits its turn.
	l.send("public.a", 0, inTransaction(2, 1, "a", 1), inTransaction(2, 1, "a", 1))
	l.send("public.b", 0, inTransaction(2, 3, "b", 3), inTransaction(3, 1, "b", 3))
	l.send("transaction", 0, begin(2), end(2, 2, 1), begin(3), end(3, 0, 1))
	stalled := l.await("SELECT state, error FROM pilaster.sources", "retrying")
	harness.Says(t, stalled, "offset 3", "has 2 events in "+l.prefix+".public.a, of which 1 have come")
	expect(t, l.safe, bothTables, "11,1")
	harness.Check(t, l.process.Kill())
	l.send("public.a", 1, inTransaction(2, 2, "a", 2))
	l.start()
	expect(t, l.strong, bothTables, "22,3")

	// A connector that restarts repeats whole transactions, and may count only what follows.
	l.send("transaction", 0, begin(3), end(3, 0, 1), begin(4), begin(4), end(4, 1, 0), begin(5), end(5, 0, 0))
	l.send("public.a", 0, inTransaction(4, 1, "a", 1))
	l.send("public.a", 1, inTransaction(4, 1, "a", 2))
	l.send("public.b", 0, inTransaction(3, 1, "b", 3), inTransaction(4, 1, "b", 3))
	expect(t, l.strong, bothTables, "44,4")

	l.send("transaction", 0, record{value: "?"}, begin(6), end(6, 0, 1))
	l.send("public.b", 0, inTransaction(6, 1, "b", 3))
	l.call(callIn(l.await("SELECT error FROM pilaster.sources", "not valid JSON")))
	expect(t, l.strong, bothTables, "44,6")
}

func TestEventsThatNeverComeCanBeGivenUp(t *testing.T) {
	l := newLab(t)
	for _, topic := range []string{"public.a", "public.b", "public.c", "transaction"} {
		l.create(topic, 1)
	}
	l.send("public.c", 0, change("c", 1, "1", 10))
	l.send("public.a", 0, inTransaction(1, 1, "a", 1))
	l.send("public.b", 0, inTransaction(1, 2, "b", 2))
	l.send("transaction", 0, begin(1), end(1, 1, 1))
	l.start()
	l.has("c", "1,1")
	l.stop()
	l.send("public.a", 0, inTransaction(2, 1, "a", 1))
	l.send("transaction", 0, begin(2), end(2, 1, 1))
	l.send("public.c", 0, event{op: "t", commit: 200, lsn: 210, time: 1}.record()) // MySQL's is in no transaction, and still waits its turn
	l.start()
	stalled := l.await("SELECT error FROM pilaster.sources", "of which 0 have come")
	expect(t, l.safe, "SELECT count(*) FROM c", "1")
	l.call(callIn(stalled))
	expect(t, l.strong, bothTables, "2,1")
	l.has("c", "")

	// A table that stops holds up no other, and comes level with them again.
	l.send("public.b", 0, record{key: "{}", value: "{"}, inTransaction(3, 2, "b", 2))
	l.send("public.a", 0, inTransaction(3, 1, "a", 1))
	l.send("transaction", 0, begin(3), end(3, 1, 1))
	call := l.stopped("b", "offset 1")
	l.has("a", "1,3")
	l.call(call)
	expect(t, l.strong, bothTables, "3,3")
}

func TestEventsWhoseEndsHaveExpired(t *testing.T) {
	l := newLab(t)
	for _, topic := range []string{"public.a", "public.b", "transaction"} {
		l.create(topic, 1)
	}
	for n := 1; n <= 2; n++ { // before the first start, and between two
		l.send("public.a", 0, inTransaction(n, 1, "a", 1))
		l.send("public.b", 0, inTransaction(n, 2, "b", 2))
		l.send("transaction", 0, begin(n), end(n, 1, 1))
		l.trim("transaction", int64(2*n))
		l.start()
		if got := ask(t, l.safe, bothTables); got != "1,1" && got != "2,2" {
			t.Errorf("a reader saw %s", got)
		}
		expect(t, l.strong, bothTables, fmt.Sprintf("%d,%[1]d", n))
		l.stop()
	}
}
