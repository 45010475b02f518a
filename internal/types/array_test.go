package types

import (
	"bytes"
	"testing"
)

// nestedTypes have between them every kind of quoting, within every other.
func nestedTypes() []Type {
	row := Type{OID: 20000, Mod: -1, Opaque: &Definition{Name: "pair", Category: 'C', Array: 20001, Fields: []Field{
		{Name: "name", Type: Text}, {Name: "tags", Type: TextArray}, {Name: "n", Type: Numeric},
	}}}
	rows, _ := ArrayOf(row)
	return []Type{TextArray, Int4Array, row, rows, Int2Vector, ObjectID, Char}
}

var nestedSeeds = []string{
	`[0:1][2]={{a,"b\""},{NULL,c\ }}`, `{1, -2}`, `("a""b","{x,""y z""}",1.50)`, `{"(a,{b},)",NULL}`, `1 2`, `0x1f`, `\303`,
}

// checkStable demands that a value come back unchanged from its text and binary forms.
func checkStable(t *testing.T, typ Type, v Value) {
	again, err := ParseText(typ, AppendText(nil, typ, v, DefaultFormat), DefaultFormat)
	if err != nil || !bytes.Equal(again.Bytes, v.Bytes) {
		t.Fatalf("%s %q came back from text as %q: %v", typ, v.Bytes, again.Bytes, err)
	}
	sent, err := AppendBinary(nil, typ, v)
	if err == nil {
		again, err = ParseBinary(typ, sent)
	}
	// Postgres, too, refuses the empty vector that it sends.
	if emptyVector := typ.IsVector() && len(v.Bytes) == 0; !emptyVector && (err != nil || !bytes.Equal(again.Bytes, v.Bytes)) {
		t.Fatalf("%s %q came back from binary as %q: %v", typ, v.Bytes, again.Bytes, err)
	}
}

func FuzzNestedInput(f *testing.F) {
	all := nestedTypes()
	for i, seed := range nestedSeeds {
		v, err := ParseText(all[i], []byte(seed), DefaultFormat)
		if err != nil {
			f.Fatal(err)
		}
		sent, _ := AppendBinary(nil, all[i], v)
		f.Add([]byte(seed))
		f.Add(sent)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, typ := range all {
			if v, err := ParseText(typ, input, DefaultFormat); err == nil {
				checkStable(t, typ, v)
			}
			if v, err := ParseBinary(typ, input); err == nil {
				checkStable(t, typ, v)
			}
		}
	})
}
