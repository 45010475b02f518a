package builtin

import (
	"bytes"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/internal/types"
)

var codecSamples = [][2]string{
	{"json", ` {"b": 1, "a": [] }`}, {"jsonb", `{"b": 1e1, "a": "\u00e9"}`}, {"jsonpath", `strict $.a ? (@ > 1)`},
	{"inet", "10.1.2.3/8"}, {"inet", "::1.2.3.4"}, {"cidr", "10.1"}, {"cidr", "2001:db8::/32"}, {"timetz", "24:00-03:30"},
	{"int4range", "(1,5]"}, {"int8range", "empty"}, {"numrange", "(,-1.50]"}, {"daterange", "[2020-01-01,infinity]"},
	{"tsrange", `["0044-03-15 BC",)`}, {"tstzrange", "[2020-01-01 00:00+02,2020-02-01 00:00Z)"},
	{"int4multirange", "{}"}, {"nummultirange", "{[3,4.5),(,1]}"}, {"varbit", "101000001"}, {"varbit", ""}, {"money", "-1234.5"}, {"pg_lsn", "16/b374d848"},
	{"macaddr", "0800.2b01.0203"}, {"macaddr8", "08:00:2b:01:02:03"},
}

func TestBinaryForms(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.Shared(t).NewDatabase(t))
	for _, sample := range codecSamples {
		typ, _ := types.Builtin(sample[0])
		result := conn.PgConn().ExecParams(t.Context(), "select $1", [][]byte{[]byte(sample[1])}, []uint32{uint32(typ.OID)}, nil, []int16{1}).Read()
		value, err := types.ParseText(typ, []byte(sample[1]), types.DefaultFormat)
		if err != nil || result.Err != nil {
			t.Fatal(sample, err, result.Err)
		}
		want := result.Rows[0][0]
		if sent, err := types.AppendBinary(nil, typ, value); err != nil || !bytes.Equal(sent, want) {
			t.Errorf("%s is sent as %x, %v; want %x", sample, sent, err, want)
		}
		if received, err := types.ParseBinary(typ, want); err != nil || !bytes.Equal(received.Bytes, value.Bytes) {
			t.Errorf("%s is received as %s, %v", sample, received.Bytes, err)
		}
	}
}

// Whatever an input function accepts, in either form, must come back the same from both.
func FuzzCodecs(f *testing.F) {
	for i, sample := range codecSamples {
		typ, _ := types.Builtin(sample[0])
		value, _ := types.ParseText(typ, []byte(sample[1]), types.DefaultFormat)
		sent, _ := types.AppendBinary(nil, typ, value)
		f.Add(uint8(i), []byte(sample[1]))
		f.Add(uint8(i), sent)
	}
	f.Fuzz(func(t *testing.T, which uint8, input []byte) {
		typ, _ := types.Builtin(codecSamples[int(which)%len(codecSamples)][0])
		value, err := types.ParseText(typ, input, types.DefaultFormat)
		if err != nil {
			if value, err = types.ParseBinary(typ, input); err != nil {
				return
			}
		}
		if again, err := types.ParseText(typ, value.Bytes, types.DefaultFormat); err != nil || !bytes.Equal(again.Bytes, value.Bytes) {
			t.Fatalf("%s %s reads as %s, %v", typ, value.Bytes, again.Bytes, err)
		}
		sent, _ := types.AppendBinary(nil, typ, value)
		if again, err := types.ParseBinary(typ, sent); err != nil || !bytes.Equal(again.Bytes, value.Bytes) {
			t.Fatalf("%s %s is received as %s, %v", typ, value.Bytes, again.Bytes, err)
		}
	})
}
