package decode

import (
	"bytes"
	"strings"
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/types"
	"pilaster/internal/vector"
)

// FuzzCells holds that a value of any type is refused, or becomes one row that can be printed.
func FuzzCells(f *testing.F) {
	names := strings.Fields("bool int2 int4 int8 float4 float8 numeric text bpchar name bytea uuid date time timestamp timestamptz interval json jsonb")
	for i := range names {
		for _, seed := range []string{"1", "\x00\x00\x00\x01", "\x00\x01\x00\x00\x00\x00\x00\x02\x00\x0c", "2024-02-03 04:05:06+00 BC", `\x00`} {
			f.Add(uint8(i), seed[0] == 0, []byte(seed))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, binary bool, data []byte) {
		typ, _ := types.Lookup(names[int(choice)%len(names)])
		v, value := vector.New(typ.Class()), cell{textCell, data}
		if binary {
			value.kind = binaryCell
		}
		if appendCell(v, &catalog.Column{Type: typ}, value) != nil {
			return
		}
		checkLengths(t, []*vector.Vector{v}, 1)
		types.AppendText(nil, typ, v.Value(0), types.DefaultFormat)
	})
}

func FuzzPosition(f *testing.F) {
	f.Add([]byte(At(7)))
	f.Add([]byte(Position{LSN: 7, Open: 9, Changes: 2}.Append(nil)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if p, err := ParsePosition(encoded); err == nil && !bytes.HasPrefix(encoded, p.Append(nil)) {
			t.Errorf("%x was read as %+v", encoded, p)
		}
	})
}
