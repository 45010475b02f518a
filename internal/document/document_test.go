package document

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
)

func FuzzParser(f *testing.F) {
	for _, seed := range []string{`{"b": [1, -2.50e1, {"\u00e9\n": null}], "a": "x\"\\", "a": true}`, ` [ [ ] , { } , "\ud83d\ude00" ] `, `{"a": {"b": 1}, "b": ["c", ", "], "c": {"\"c": 2}, ", ": 3}`, `-0`, `{"a"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var p Parser
		if valid := p.Check(text) == nil; valid != json.Valid(text) {
			t.Fatalf("valid is %t", valid)
		}
		value, err := p.AppendCanonical(nil, text)
		if err != nil || !utf8.Valid(text) {
			return
		}
		if again, err := p.AppendCanonical(nil, value); err != nil || !bytes.Equal(again, value) {
			t.Fatalf("%s became %s, %v", value, again, err)
		}
		layout := Layout{Comma: ", ", Colon: ": ", Limit: len(value)}
		if printed := layout.Append(nil, value); !bytes.Equal(printed, value) || !Contains(value, value) {
			t.Fatalf("%s is walked as %s", value, printed)
		}
		for c := Walk(value); KindOf(value) == Object && c.Next(); {
			last, _ := p.AppendCanonical(nil, LastMember(Trim(text), c.Key))
			if !bytes.Equal(Member(value, c.Key), c.Value) || !bytes.Equal(last, c.Value) {
				t.Fatalf("key %s of %s is not found", c.Key, value)
			}
		}
	})
}

func TestDepthIsLimited(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat(`[`, depth) + strings.Repeat(`]`, depth)) }
	var p Parser
	if err := p.Check(nested(MaxDepth)); err != nil {
		t.Error(err)
	}
	if err := p.Check(nested(1_000_000)); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
		t.Errorf("a million levels gave %v", err)
	}
}

var event = []byte(`{"at": "2024-03-01T10:00:00Z", "id": 123456, "url": "https://example.com/shop/items?page=2", "kind": "click", "tags": ["a", "b"], ` +
	`"user": {"id": 17, "name": "Ada Lovelace"}, "price": 12.50, "country": "NL"}`)

func TestExtractionDoesNotAllocate(t *testing.T) {
	path, part := make([]Step, 2), []byte(`{"tags": ["b"], "user": {"id": 17.0}}`)
	path[0].Set([]byte("user"))
	path[1].Set([]byte("id"))
	if allocations := testing.AllocsPerRun(10, func() {
		if string(Follow(event, path, true)) != "17" || string(Follow(event, path, false)) != "17" || !Contains(event, part) {
			t.Error("the user is not found")
		}
	}); allocations > 0 {
		t.Errorf("%g allocations", allocations)
	}
}

func BenchmarkMember(b *testing.B) {
	for _, key := range []string{`"id"`, `"kind"`, `"country"`} {
		b.Run(key, func(b *testing.B) {
			for quoted := []byte(key); b.Loop(); {
				Member(event, quoted)
			}
		})
	}
}
