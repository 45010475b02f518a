package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/segmentio/kafka-go"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
	"pilaster/tests/localkafka"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The broker and the worker end with the process.
var (
	sharedBroker  = sync.OnceValues(func() (*localkafka.Broker, error) { return localkafka.Start(context.Background()) })
	sharedConnect = sync.OnceValues(func() (*localkafka.Connect, error) {
		broker, err := sharedBroker()
		if err != nil {
			return nil, err
		}
		return broker.StartConnect()
	})
	prefixes atomic.Int64
)

// lab is the topics with one prefix, and a replica of them.
type lab struct {
	*testing.T
	broker      *localkafka.Broker
	prefix, dir string
	options     string // the query of its URL
	process     *launch.Replica
	// strong waits for the end offsets, and safe does not.
	strong, safe *pgx.Conn
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	broker, err := sharedBroker()
	harness.Check(t, err)
	return &lab{T: t, broker: broker, prefix: fmt.Sprint("p", prefixes.Add(1)), dir: t.TempDir()}
}

func (l *lab) url() string { return l.broker.URL(l.prefix) + l.options }

func (l *lab) start(flags ...string) {
	l.Helper()
	l.process = harness.Launch(l, l.url(), l.dir, flags...)
	harness.Check(l, l.process.AwaitReady(harness.Patience(l)))
	l.strong, l.safe = pgtest.Connect(l, l.process.URL), pgtest.Connect(l, l.process.URL)
	pgtest.Exec(l, l.strong, "SET pilaster.read = 'strong'")
}

func (l *lab) stop() { harness.Check(l, l.process.Shutdown()) }

func (l *lab) create(topic string, partitions int, settings ...string) {
	l.Helper()
	harness.Check(l, l.broker.CreateTopic(harness.Patience(l), l.prefix+"."+topic, partitions, settings...))
}

// record has a null key or value where that is empty.
type record struct {
	key, value string
	headers    []kafka.Header
}

func orNull(text string) kafka.Bytes {
	if text == "" {
		return nil
	}
	return kafka.NewBytes([]byte(text))
}

func readerOf(records []record) kafka.RecordReader {
	var list []kafka.Record
	for _, r := range records {
		list = append(list, kafka.Record{Key: orNull(r.key), Value: orNull(r.value), Headers: r.headers})
	}
	return kafka.NewRecordReader(list...)
}

func (l *lab) send(topic string, partition int, records ...record) {
	l.Helper()
	l.sendCompressed(0, topic, partition, records...)
}

func (l *lab) sendCompressed(codec kafka.Compression, topic string, partition int, records ...record) {
	l.Helper()
	response, err := l.broker.Client.Produce(harness.Patience(l), &kafka.ProduceRequest{
		Topic: l.prefix + "." + topic, Partition: partition, RequiredAcks: kafka.RequireAll, Compression: codec, Records: readerOf(records),
	})
	harness.Check(l, err)
	harness.Check(l, response.Error)
}

// ask returns the rows as "a,b c,d", or the error with its hint.
func ask(t testing.TB, conn *pgx.Conn, sql string) string {
	t.Helper()
	got, err := answer.Fetch(harness.Patience(t), conn, sql)
	if harness.Check(t, err); got.Error != nil {
		return got.Error.Error() + " " + got.Error.Hint
	}
	var rows []string
	for _, row := range got.Rows {
		rows = append(rows, strings.ReplaceAll(strings.Join(row, ","), answer.Null, "NULL"))
	}
	return strings.Join(rows, " ")
}

func expect(t testing.TB, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := ask(t, conn, sql); got != want {
		t.Fatalf("%s\n got %s\nwant %s", sql, got, want)
	}
}

// has checks a table's rows, in the order of its first column.
func (l *lab) has(table, want string) {
	l.Helper()
	expect(l, l.strong, "SELECT * FROM "+table+" ORDER BY 1", want)
}

// await polls a safe read until its answer holds the text, and returns that answer.
func (l *lab) await(sql, text string) (got string) {
	l.Helper()
	if err := l.process.Await(harness.Patience(l), text, func() bool { got = ask(l, l.safe, sql); return strings.Contains(got, text) }); err != nil {
		l.Fatalf("%s gives %s: %v", sql, got, err)
	}
	return got
}

// stopped checks that a table has stopped, and returns the last call in its remedy.
func (l *lab) stopped(table string, texts ...string) (call string) {
	l.Helper()
	harness.Says(l, ask(l, l.strong, "SELECT * FROM "+table), append(texts, "55000")...)
	expect(l, l.strong, "SELECT state FROM pilaster.tables WHERE table_name = '"+table+"'", "stopped")
	return callIn(ask(l, l.strong, "SELECT remedy FROM pilaster.tables WHERE table_name = '"+table+"'"))
}

func callIn(text string) string {
	call, _, _ := strings.Cut(text[max(strings.LastIndex(text, "CALL "), 0):], ";")
	return call
}

func (l *lab) call(sql string) {
	l.Helper()
	pgtest.Exec(l, l.safe, sql)
}

// event is what Debezium's Postgres connector writes without schemas, for a table (id, v).
type event struct {
	table    string
	op       string
	id       int
	v        string
	commit   int // the LSN of the commit before
	lsn      int
	snapshot string
	xid      int // if it names its transaction
	order    int
	header   string
	time     int // of its commit
}

func (e event) record() record {
	key, before, after, transaction := fmt.Sprintf(`{"id":%d}`, e.id), "null", fmt.Sprintf(`{"id":%d,"v":%q}`, e.id, e.v), "null"
	switch e.op {
	case "d":
		after = "null"
	case "t":
		key, after = "", "null"
	}
	if e.xid != 0 {
		transaction = fmt.Sprintf(`{"id":"%d:%d","total_order":%d,"data_collection_order":%[3]d}`, e.xid, e.lsn, e.order)
	}
	r := record{key: key, value: fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","snapshot":%q,"sequence":"[\"%d\",\"%d\"]",`+
		`"schema":"public","table":%q,"lsn":%[5]d,"ts_ms":%[9]d},"transaction":%[7]s,"op":%q}`, before, after, e.snapshot, e.commit, e.lsn, e.table, transaction, e.op, e.time)}
	if e.header != "" {
		r.headers = []kafka.Header{{Key: e.header, Value: []byte(key)}}
	}
	return r
}

// change is an event outside any transaction.
func change(op string, id int, v string, lsn int) record {
	return event{op: op, id: id, v: v, commit: lsn, lsn: lsn}.record()
}

// sentBy gives records the header with which Debezium names the connector's run.
func sentBy(run string, records ...record) []record {
	records = slices.Clone(records)
	for i := range records {
		records[i].headers = []kafka.Header{{Key: "__debezium.context.runId", Value: []byte(run)}}
	}
	return records
}

func tombstone(id int) record { return record{key: fmt.Sprintf(`{"id":%d}`, id)} }
