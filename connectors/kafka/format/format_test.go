package format

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/big"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/tests/localkafka"
)

// decode prints a message's fields as "type=value".
func decode(m Message) (string, error) {
	d := Dialect{Options: &Options{Placeholder: NewPlaceholder(DefaultPlaceholder)}, Debezium: true}
	fields, err := d.Describe(m)
	if err != nil {
		return "", err
	}
	var columns []catalog.Column
	for _, f := range fields {
		columns = append(columns, catalog.Column{Name: f.Name, Type: f.Type})
	}
	rows := d.NewRows(columns, nil)
	if err := rows.Decode(m, true, nil); err != nil {
		return "", err
	}
	var printed []string
	for i, column := range columns {
		text := "NULL"
		if cell := &rows.Cells[i]; cell.Kept {
			text = "kept"
		} else if !cell.Null {
			text = string(types.AppendText(nil, column.Type, cell.Value(column.Type), types.DefaultFormat))
		}
		printed = append(printed, column.Type.String()+"="+text)
	}
	return strings.Join(printed, " "), nil
}

func withSchema(field, value string) []byte {
	return fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"field":"v",%s}]},"payload":{"v":%s}}`, field, value)
}

func read(r *Reader, data, header []byte) string {
	m, err := r.Read(context.Background(), data, header)
	text := ""
	if err == nil {
		text, err = decode(m)
	}
	if err != nil {
		return err.Error()
	}
	return text
}

func named(kind, name string) string { return fmt.Sprintf(`"type":%q,"name":%q`, kind, name) }

// The modes of Debezium that the tests with a real one do not run in.
var spellings = []struct{ field, value, want string }{
	{named("int64", "io.debezium.time.Timestamp"), "1", "timestamp(3) without time zone=1970-01-01 00:00:00.001"},
	{named("int64", "io.debezium.time.MicroTimestamp"), "1", "=1970-01-01 00:00:00.000001"},
	{named("int64", "io.debezium.time.NanoTimestamp"), "-1000", "=1969-12-31 23:59:59.999999"},
	{named("int64", "io.debezium.time.NanoTimestamp"), "1", "nanoseconds"},
	{named("int64", "io.debezium.time.Timestamp"), "9223372036825200001", "out of range"},
	{named("int64", "io.debezium.time.MicroTimestamp"), "-9223372036854775807", "out of range"},
	{named("int32", "org.apache.kafka.connect.data.Date"), "-1", "date=1969-12-31"},
	{named("int32", "io.debezium.time.Date"), "-2147472692", "date=infinity"},
	{named("int32", "io.debezium.time.Date"), "-2147472690", "out of range"},
	{named("int64", "io.debezium.time.Timestamp"), "-9223372036832400", "=-infinity"},
	{named("int32", "org.apache.kafka.connect.data.Time"), "86400001", "not a time of day"},
	{named("string", "io.debezium.time.IsoDate"), `"0000-02-29Z"`, "date=0001-02-29 BC"},
	{named("string", "io.debezium.time.IsoTimestamp"), `"2024-02-29T01:02:03.5Z"`, "=2024-02-29 01:02:03.5"},
	{named("string", "io.debezium.time.ZonedTime"), `"22:02:00Z"`, "time with time zone=22:02:00+00"},
	{named("int64", "io.debezium.time.MicroDuration"), "-90000000", "interval=-00:01:30"},
	{named("bytes", decimalName) + `,"parameters":{"scale":"2"}`, "1.10", "numeric=1.10"},
	{named("bytes", decimalName) + `,"parameters":{"scale":"-2"}`, `"/w=="`, "numeric=-100"},
	{named("bytes", decimalName), `"!"`, "not base64"},
	{`"type":"string","parameters":{"__debezium.source.column.type":"NUMERIC"}`, `"NAN"`, "numeric=NaN"},
	{named("bytes", "io.debezium.data.Bits"), `"BQE="`, "bit varying=100000101"},
	{`"type":"int32"`, "2147483648", "out of range"},
	{`"type":"int64"`, "1.5", "invalid input"},
	{`"type":"map"`, `{"b":"1","a":null}`, `jsonb={"a": null, "b": "1"}`},
	{`"type":"map"`, `{"__debezium_unavailable_value": "__debezium_unavailable_value"}`, "kept"},
	{`"type":"array","items":{"type":"array"}`, "[[1]]", "jsonb=[[1]]"},
	{`"type":"string","default":"x"`, "null", "text=NULL"},
}

func TestSpellings(t *testing.T) {
	r := new(Reader)
	for _, s := range spellings {
		for range 2 { // the second finds its schema known
			if got := read(r, withSchema(s.field, s.value), nil); !strings.Contains(got, s.want) {
				t.Errorf("%s %s: got %s, want %s", s.field, s.value, got, s.want)
			}
		}
	}
}

func TestDecimalsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data, scale := rapid.SliceOfN(rapid.Byte(), 1, 24).Draw(t, "coefficient"), rapid.IntRange(0, 40).Draw(t, "scale")
		coefficient := big.NewInt(int64(int8(data[0])))
		for _, b := range data[1:] {
			coefficient.Add(coefficient.Lsh(coefficient, 8), big.NewInt(int64(b)))
		}
		want := new(big.Rat).SetFrac(coefficient, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		value := fmt.Sprintf(`{"scale":%d,"value":%q}`, scale, base64.StdEncoding.EncodeToString(data))
		if got := read(new(Reader), withSchema(named("struct", variableDecimalName), value), nil); got != "numeric="+want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestTransactionIDs(t *testing.T) {
	for _, ids := range [][2]string{
		{"900:5", "7:6"}, {"3e11fa47-71ca-11e1-9e33-c80aa9429562:9", "3e11fa47-71ca-11e1-9e33-c80aa9429562:10"},
		{"file=bin.000001,pos=900", "file=bin.000002,pos=4"}, {"0-2-9", "0-1-10"},
	} {
		if a, b := parseTransaction([]byte(ids[0])), parseTransaction([]byte(ids[1])); a.Era == 0 || a.Era != b.Era || a.Commit >= b.Commit {
			t.Errorf("%v are read as %v and %v", ids, a, b)
		}
	}
	if got := parseTransaction([]byte("00000025:00000d08:00a3")); got != (Transaction{}) {
		t.Errorf("an id of SQL Server's is read as %v", got)
	}
}

const plainAvro = `{"type":"record","name":"a.R","fields":[
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"n","type":{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":2,"scale":1}},
	{"name":"e","type":{"type":"enum","name":"E","symbols":["x","y"]}},
	{"name":"m","type":{"type":"map","values":["null","int","E"]}},
	{"name":"next","type":["null","R"]}]}`

var plainAvroRecord = []byte{2, 0xf1, 2, 1, 8, 2, 'k', 4, 0, 0, 0} // its map is a block with a size

func TestAvroFramings(t *testing.T) {
	registry := localkafka.StartRegistry()
	defer registry.Close()
	address, _ := url.Parse(registry.URL)
	r, id := &Reader{Registry: &Registry{URL: address, Client: registry.Client()}}, uint32(registry.Register(plainAvro))
	byNumber, byName := binary.BigEndian.AppendUint32([]byte{byID}, id), binary.BigEndian.AppendUint32(append([]byte{byGUID}, make([]byte, 12)...), id)
	label := registry.Register(`{"type":"enum","name":"b.Label","symbols":["x"]}`)
	part := registry.Register(`{"type":"record","name":"b.Part","fields":[{"name":"l","type":"Label"}]}`, label)
	whole := registry.Register(`{"type":"record","name":"W","fields":[{"name":"p","type":"b.Part"},{"name":"l","type":"b.Label"}]}`, part, label)
	const want = `timestamp with time zone=1970-01-01 00:00:00.001+00 numeric(2,1)=-1.5 text=y jsonb={"k": "x"} jsonb=NULL`
	for _, c := range []struct {
		data, header []byte
		want         string
	}{
		{append(byNumber[:5:5], plainAvroRecord...), nil, want},
		{plainAvroRecord, byNumber, want},
		{plainAvroRecord, byName, want},
		{[]byte{0, 0}, binary.BigEndian.AppendUint32([]byte{byID}, uint32(whole)), `jsonb={"l": "x"} text=x`},
		{plainAvroRecord[:9], byName, "does not match"},
		{append(plainAvroRecord[:11:11], 0), byName, "does not match"},
		{append([]byte{0, 0, 0, 0, 0, 0, 0, 0, 1}, plainAvroRecord...), nil, "Confluent's framing"},
		{[]byte{0xfe, 0xff, 0xff, 0xff, 0x7f, 0}, binary.BigEndian.AppendUint32([]byte{byID}, uint32(registry.Register(`{"type":"array","items":"null"}`))), "does not match"},
	} {
		if got := read(r, c.data, c.header); !strings.Contains(got, c.want) {
			t.Errorf("%x: got %s, want %s", c.data, got, c.want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, s := range spellings {
		f.Add(withSchema(s.field, s.value))
	}
	f.Add([]byte(`{"before":{"a":1},"after":{"a":"\u00e9"},"source":{"sequence":"[null,\"1\"]","file":"b.1","db":"d"},"transaction":{"id":"1:2"},"op":"u"}`))
	f.Add([]byte(`{"status":"END","id":"1:2","data_collections":[{"data_collection":"a","event_count":1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := new(Reader)
		if first, second := read(r, data, nil), read(r, data, nil); first != second {
			t.Fatalf("read as %s, and then as %s", first, second)
		}
		if key, err := r.ReadKey(context.Background(), data, nil); err == nil && key.JSON != nil && r.check(key.JSON) != nil {
			t.Fatalf("the key is %s", key.JSON)
		}
		m, _ := r.Read(context.Background(), data, nil)
		var e Event
		if e.Parse(m, true) == nil {
			_, _ = decode(e.After)
			e.Collection()
		}
		boundary, _ := ParseBoundary(m)
		boundary.Counts(func([]byte, int64) bool { return true })
	})
}

func FuzzAvro(f *testing.F) {
	f.Add(plainAvro, plainAvroRecord)
	f.Add(`{"type":"record","name":"R","fields":[{"name":"f","type":{"type":"array","items":"double"},"default":[1]},{"name":"b","type":"bytes","default":"\u00ff"}]}`, []byte{0, 0})
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		schema, err := parseAvroSchema(text)
		if err != nil {
			return
		}
		if out, err := (&transcoder{schema: schema}).transcode(data); err == nil {
			if err := new(Reader).check(out); err != nil {
				t.Fatalf("%s: %v", out, err)
			}
			_, _ = decode(Message{schema.connect, out})
		}
	})
}
