package jsonpath

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pilaster/internal/sqlerr"
	"pilaster/internal/types"
	"pilaster/query/function"
)

// A path is held as its text, so that must mean the same.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{
		`strict $.a[0 to last, $x].**{1 to 2} ? (@.b like_regex "^a" flag "i" && !(exists(@.c)) || (@ > 0x1F) is unknown).keyvalue()`,
		`(-$.a[*] * 2).abs() + 1.5e1 % (1).decimal(3, -1)`, `$.d.datetime("yyyy-mm-dd").timestamp_tz(2) /* */ starts with "\u{1F600}"`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		printed := string(path.Append(nil))
		again, err := Parse(printed)
		if err != nil || string(again.Append(nil)) != printed {
			t.Fatalf("%s does not read back: %v", printed, err)
		}
		if got, want := results(again), results(path); got != want {
			t.Fatalf("%s gives %s, not %s", printed, got, want)
		}
	})
}

func results(path *Path) (all string) {
	call := &function.Call{Session: &function.Session{Format: *types.DefaultFormat}, Args: []types.Type{types.Text}}
	e := Evaluator{Call: call, UseZone: true, Object: []byte(`{"x": 1}`)}
	items, err := e.Query(path, []byte(`{"a": [1, -2.5, {"b": "ab", "c": null}], "d": "2020-01-02"}`))
	for _, item := range items {
		all += string(item.JSON) + " "
	}
	if err != nil {
		all += err.Error()
	}
	return all
}

func TestSizeIsLimited(t *testing.T) {
	for _, text := range []string{strings.Repeat("(", 5000), strings.Repeat("-", 5000) + "$", "$" + strings.Repeat(".a", maxTokens), strings.Repeat("$[", 5000)} {
		if _, err := Parse(text); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
			t.Errorf("%.10s... gave %v", text, err)
		}
	}
}
