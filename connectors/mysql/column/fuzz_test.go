package column

import (
	"testing"

	"pilaster/connectors/mysql/wire"
	"pilaster/internal/vector"
)

var sampleTypes = []Type{
	{Kind: "mediumint"}, {Kind: "bigint", Unsigned: true}, {Kind: "decimal", Size: 30, Scale: 11}, {Kind: "decimal", Size: 2, Scale: 2},
	{Kind: "float"}, {Kind: "double"}, {Kind: "bit", Size: 9}, {Kind: "year"}, {Kind: "date"}, {Kind: "datetime", Size: 3}, {Kind: "datetime", AsText: true},
	{Kind: "timestamp", Size: 6}, {Kind: "time", Size: 1}, {Kind: "varchar", Size: 9, Charset: "utf16"}, {Kind: "binary", Size: 4}, {Kind: "blob"},
	{Kind: "enum", Labels: []string{"a"}}, {Kind: "set", Labels: []string{"a", "b"}}, {Kind: "json"}, {Kind: "uuid"}, {Kind: "inet6"},
}

// FuzzDecoder checks that any bytes give one row or an error, as a value of the log and as text.
func FuzzDecoder(f *testing.F) {
	f.Add(uint8(245), []byte{4}, []byte{0, 1, 0, 12, 0, 11, 0, 1, 0, 5, 7, 0, 'a'})
	f.Add(uint8(245), []byte{4}, []byte{2, 2, 0, 10, 0, 2, 0, 0, 2, 0, 0})
	f.Add(uint8(245), []byte{4}, []byte{15, 246, 4, 3, 2, 0x81, 5})
	f.Add(uint8(246), []byte{30, 11}, []byte("0123456789abcd"))
	f.Add(uint8(18), []byte{3}, []byte("2024-01-02 03:04:05.678"))
	f.Add(uint8(254), []byte{248, 8}, []byte{3, 0, 0, 0, 0, 0, 0, 0x80})
	f.Add(uint8(140), []byte{2}, []byte{0x89, 3, 1, 2})
	f.Fuzz(func(t *testing.T, code uint8, metadata, cell []byte) {
		layout := ReadLayout(code, &wire.Cursor{Rest: metadata})
		for _, sample := range sampleTypes {
			charset, _ := Unicode(sample.Charset)
			d, v := NewDecoder(sample, charset), vector.New(sample.Postgres().Class())
			if d.AppendSelected(v, cell) == nil && v.Len() != 1 {
				t.Errorf("text gave %d rows of %s", v.Len(), sample.Kind)
			}
			if !layout.Fits(sample) || layout.Prefix == 0 && len(cell) < layout.Size {
				continue
			}
			logged := cell
			if v.Reset(v.Class); layout.Prefix == 0 {
				logged = cell[:layout.Size]
			}
			if d.AppendLogged(v, &layout, logged) == nil && v.Len() != 1 {
				t.Errorf("the log gave %d rows of %s", v.Len(), sample.Kind)
			}
		}
	})
}

func TestDecodingAllocatesNothing(t *testing.T) {
	for _, c := range []struct {
		Type
		cell, text string
	}{
		{Type{Kind: "int"}, "\x01\x02\x03\x04", "67305985"},
		{Type{Kind: "decimal", Size: 4, Scale: 2}, "\x8c\x22", "12.34"},
		{Type{Kind: "double"}, "\x00\x00\x00\x00\x00\x00\xf8\x3f", "1.5"},
		{Type{Kind: "datetime"}, "\x99\xb2\x44\x31\x05", "2024-01-02 03:04:05"},
		{Type{Kind: "varchar", Size: 9}, "Grüße", "Grüße"},
		{Type{Kind: "enum", Labels: []string{"a", "b"}}, "\x02", "b"},
	} {
		d, v, cell, text := NewDecoder(c.Type, nil), vector.New(c.Postgres().Class()), []byte(c.cell), []byte(c.text)
		allocations := testing.AllocsPerRun(10, func() {
			if v.Reset(v.Class); d.AppendLogged(v, &Layout{}, cell) != nil || d.AppendSelected(v, text) != nil {
				t.Errorf("%s does not decode", c.Kind)
			}
		})
		if a, b := v.Value(0), v.Value(1); allocations > 0 || a.Word != b.Word || string(a.Bytes) != string(b.Bytes) {
			t.Errorf("%s takes %v allocations, and gives %v and %v", c.Kind, allocations, a, b)
		}
	}
}
