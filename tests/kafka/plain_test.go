package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/segmentio/kafka-go"

	"pilaster/tests/harness"
)

func TestPlainTopicsAreUpsertsAndAppends(t *testing.T) {
	l := newLab(t)
	l.create("users", 2)
	l.create("clicks", 2, "compression.type=zstd")
	l.create("codecs", 1)
	l.create("empty", 1)
	l.send("users", 0, record{key: `{"id":9007199254740993}`, value: `{"name":"Ann \u00e9\"","tags":[1, 2],"later":null}`}, record{key: `{"id":2}`, value: `{"id":2,"name":"Bo"}`})
	for codec := range kafka.Zstd + 1 {
		l.sendCompressed(codec, "clicks", int(codec)%2, record{value: `{"n":1.50}`}, record{value: `{"n":1.50}`})
		l.sendCompressed(codec, "codecs", 0, record{value: `{"n":1}`})
	}
	l.start()
	l.has("users", `2,Bo,NULL,NULL 9007199254740993,Ann é",[1, 2],NULL`)
	expect(t, l.strong, "SELECT count(*), sum(n) FROM clicks", "10,15.00")
	l.has("codecs", "1 1 1 1 1")
	expect(t, l.strong, "SELECT kind, consistency FROM pilaster.sources", "kafka,per-key order only")
	harness.Says(t, ask(t, l.strong, "SELECT * FROM empty"), "has no row yet")

	l.send("users", 0, record{key: `{ "id": 2 }`, value: `{"later":true,"name":"Bob","more":1e2}`}, record{key: `{"id":9007199254740993}`}, record{key: `{"id":77}`})
	l.has("users", "2,Bob,NULL,t,100")
	l.send("empty", 0, record{key: "a'b", value: `{"op":"add","after":1}`}, record{key: `"a'b"`, value: `{"op":"sub"}`}, record{key: "7", value: `{}`})
	l.has("empty", "7,NULL,NULL a'b,sub,NULL")
	l.send("empty", 0, record{key: "\x00\x00\x00\xff", value: `{"op":"large"}`}, record{key: "\x00\x00\x00\xff", value: `{"op":"` + unavailable + `","after":2}`})
	l.has("empty", `7,NULL,NULL \x000000ff,large,2 a'b,sub,NULL`)

	// Appends are not idempotent, so only offsets that commit with the rows keep them right.
	for round := range 2 {
		l.send("clicks", round, record{value: `{"n":1}`})
		harness.Check(t, l.process.Kill())
		l.send("clicks", round, record{value: `{"n":1}`})
		l.start()
		expect(t, l.strong, "SELECT count(*) FROM clicks", fmt.Sprint(12+2*round))
	}
	status, output := harness.Command(t, "verify", "--data", l.dir)
	if harness.Says(t, output, "cannot be verified"); status != 1 {
		t.Errorf("verify ended with status %d", status)
	}
	l.stop()
	_, output = harness.Command(t, "detach", l.url(), "--data", l.dir)
	if stores, _ := filepath.Glob(filepath.Join(l.dir, "pilaster_*")); len(stores) > 0 {
		t.Errorf("detach left %v: %s", stores, output)
	}
}

func TestBadRecordStopsItsTableUntilItIsSkipped(t *testing.T) {
	l := newLab(t)
	l.create("a", 2)
	l.create("b", 1)
	l.send("a", 1, record{value: `{"n":1}`})
	l.send("b", 0, record{value: `{"n":1,"at":"2024-02-29 12:00+01"}`})
	l.start()
	for offset, bad := range []struct{ value, says string }{
		{`{"n":`, "not valid JSON"}, {`{"n":"x"}`, "a JSON string is not a value of type numeric"}, {"\x00\x00\x00\x00\x01a", "?registry="},
		{`[1]`, "not an object"}, {"{\"s\":\"\xff\"}", "UTF-8"}, {`{"s":"\u0000"}`, "NUL"},
	} {
		l.send("a", 1, record{value: bad.value}, record{value: `{"n":1}`})
		call := l.stopped("a", fmt.Sprintf("topic %s.a, partition 1, offset %d", l.prefix, 1+2*offset), bad.says)
		l.send("b", 0, record{value: `{"n":1}`})
		expect(t, l.strong, "SELECT count(*) FROM b", fmt.Sprint(2+offset))
		if offset == 0 {
			harness.Says(t, ask(t, l.safe, "CALL pilaster.skip('"+l.prefix+".a', 1, 2)"), "nothing is stopped")
			l.stop()
			l.start()
			l.stopped("a", "offset 1")
		}
		l.call(call)
		expect(t, l.strong, "SELECT count(*) FROM a", fmt.Sprint(2+offset))
	}

	// The skips outlast a restart, and the reading anew that declared types bring.
	l.stop()
	file := filepath.Join(t.TempDir(), "types.toml")
	harness.Check(t, os.WriteFile(file, []byte("[a]\nn = 'integer'\n[public.b]\nat = 'timestamptz'"), 0o600))
	l.options = "?types=" + file
	l.start()
	expect(t, l.strong, "SELECT pg_typeof(n), count(*) FROM a GROUP BY 1", "integer,7")
	expect(t, l.strong, "SELECT max(at) FROM b", "2024-02-29 11:00:00+00")
}
