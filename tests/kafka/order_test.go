package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"pilaster/tests/harness"
)

func TestDeletesAndReplays(t *testing.T) {
	l := newLab(t)
	l.create("t", 1)
	history := []record{
		change("c", 1, "a", 10), change("c", 2, "a", 20), change("u", 1, "b", 30), change("d", 2, "", 40), tombstone(2),
		change("c", 3, "a", 50), change("d", 3, "", 60), tombstone(3), change("c", 3, "again", 70), change("d", 9, "", 80),
	}
	l.send("t", 0, history...)
	l.send("t", 0, history[:2]...)
	l.create("mysql", 1)
	binlog := func(v string, server, file, position int) record {
		return record{key: `{"id":1}`, value: fmt.Sprintf(
			`{"after":{"id":1,"v":%q},"source":{"server_id":%d,"file":"binlog.%06d","pos":%d,"row":0},"op":"u"}`, v, server, file, position)}
	}
	l.send("mysql", 0, binlog("a", 1, 7, 900), binlog("b", 1, 8, 4), binlog("a", 1, 7, 900))
	l.start()
	l.has("t", "1,b 3,again")
	l.has("mysql", "1,b")
	l.send("mysql", 0, binlog("failed over", 2, 1, 4))
	l.has("mysql", "1,failed over")

	l.stop() // the memory of keys goes
	l.send("t", 0, history[:8]...)
	l.send("t", 0, record{key: `{"id":1}`, value: `{"op":"m","source":{},"message":{}}`}, record{key: `{"id":1}`, value: `{"ts_ms":1}`})
	l.start()
	l.has("t", "1,b 3,again")

	// A change's own LSN may lie before that of one which committed earlier.
	l.send("t", 0, event{op: "u", id: 1, v: "long", commit: 90, lsn: 5}.record(), tombstone(3), tombstone(3), change("c", 3, "again", 70))
	l.has("t", "1,long")
}

func TestTableWithoutAKeyOrTransactions(t *testing.T) {
	l := newLab(t)
	l.create("t", 1)
	insert := func(id, lsn int) record {
		return record{key: `{"schema":null,"payload":null}`, value: change("c", id, "a", lsn).value}
	}
	remove := func(id, lsn int) record {
		return record{value: fmt.Sprintf(`{"before":{"id":%d,"v":"a"},"source":{"sequence":"[\"%d\",\"%[2]d\"]"},"op":"d"}`, id, lsn)}
	}
	copied := []record{insert(1, 10), insert(1, 20), insert(2, 20), insert(2, 20)} // the rows of a COPY share an LSN
	l.send("t", 0, copied[:3]...)
	l.send("t", 0, copied...)
	l.start()
	l.has("t", "1,a 1,a 2,a 2,a")
	l.send("t", 0, insert(1, 20))
	l.call(l.stopped("t", "offset 7", "tell it from a replay"))
	l.send("t", 0, remove(1, 30))
	l.has("t", "1,a 2,a 2,a")
	l.send("t", 0, remove(9, 40))
	l.await("SELECT state FROM pilaster.tables", "stopped")
	l.stopped("t", "lacks the record that made it")
}

func TestAddedPartitionsKeepEachKeysOrder(t *testing.T) {
	l := newLab(t)
	l.create("t", 1)
	l.send("t", 0, change("c", 1, "a", 10), change("c", 2, "a", 20))
	l.start()
	l.has("t", "1,a 2,a")
	grow := func(partitions int) {
		response, err := l.broker.Client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{
			Topics: []kafka.TopicPartitionsConfig{{Name: l.prefix + ".t", Count: int32(partitions)}},
		})
		harness.Check(t, err)
		harness.Check(t, response.Errors[l.prefix+".t"])
		harness.Check(t, l.broker.AwaitPartition(harness.Patience(t), l.prefix+".t", partitions-1))
	}
	grow(2)
	l.send("t", 1, change("u", 1, "c", 40))
	l.has("t", "1,c 2,a")
	l.send("t", 0, change("u", 1, "b", 30))
	l.has("t", "1,c 2,a")

	l.stop()
	l.send("t", 1, change("u", 2, "b", 50))
	grow(3)
	l.send("t", 0, change("u", 2, "c", 60), change("u", 1, "d", 70))
	l.send("t", 2, change("d", 1, "", 80), tombstone(1))
	l.start()
	l.has("t", "2,c")
	l.call("CALL pilaster.recopy('t')")
	l.has("t", "2,c")

	// A TRUNCATE goes to one partition, and must not take later rows of another, nor leave earlier ones.
	l.send("t", 0, change("t", 0, "", 100))
	l.has("t", "")
	l.send("t", 1, change("c", 4, "before", 90), change("c", 5, "after", 110), change("c", 6, "after", 130))
	l.has("t", "5,after 6,after")
	l.send("t", 0, change("t", 0, "", 100), change("t", 0, "", 120))
	l.await("SELECT count(*) FROM t", "1")
	l.has("t", "6,after")
}

const unavailable = "__debezium_unavailable_value"

func TestKeyChangesKeepUnavailableValues(t *testing.T) {
	l := newLab(t)
	l.create("t", 2)
	l.send("t", 0, change("c", 1, "large", 10))
	l.start()
	l.send("t", 0, change("u", 1, unavailable, 20))
	l.has("t", "1,large")
	halves := func(from, to, lsn int) (record, record) {
		return event{op: "d", id: from, commit: lsn, lsn: lsn, header: "__debezium.newkey"}.record(),
			event{op: "c", id: to, v: unavailable, commit: lsn, lsn: lsn, header: "__debezium.oldkey"}.record()
	}
	gone, come := halves(1, 2, 30)
	l.send("t", 0, gone, tombstone(1))
	expect(t, l.safe, "SELECT v FROM t", "large")
	l.send("t", 1, come)
	l.has("t", "2,large")

	gone, come = halves(2, 3, 40)
	l.send("t", 0, come)
	l.send("t", 1, gone, tombstone(2))
	l.has("t", "3,large")
	l.send("t", 1, gone, tombstone(2))
	l.send("t", 0, come)
	l.has("t", "3,large")

	l.send("t", 0, change("u", 8, unavailable, 50))
	l.await("SELECT state, reason, remedy FROM pilaster.tables", "stopped")
	l.stopped("t", "the row that had it is missing", "REPLICA IDENTITY FULL")
}

func TestRepeatedSnapshotReplacesTheRows(t *testing.T) {
	l := newLab(t)
	row := func(id int, v, phase string, lsn int) record {
		return event{op: "r", id: id, v: v, lsn: lsn, snapshot: phase}.record()
	}
	l.create("t", 2)
	l.send("t", 0, row(1, "a", "first", 10), row(2, "a", "true", 10))
	l.send("t", 1, row(3, "a", "last", 10), change("u", 3, "b", 20))
	l.start()
	l.has("t", "1,a 2,a 3,b")

	l.send("t", 1, row(4, "c", "true", 30))
	l.send("t", 0, row(1, "c", "first", 30))
	time.Sleep(time.Second) // for a replica that would show half of it
	expect(t, l.safe, "SELECT count(*) FROM t", "3")
	l.send("t", 1, row(3, "c", "last", 30))
	l.has("t", "1,c 3,c 4,c")

	l.send("t", 0, row(2, "d", "incremental", 1))
	l.has("t", "1,c 2,d 3,c 4,c")
}
