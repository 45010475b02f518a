package replica

import (
	"strings"
	"testing"
)

const firstVersion = `{"version": 1, "postgres": [{"address": "db:5432", "database": "shop", "system_identifier": 7590000000000000001,
	"database_oid": 5, "name": "pilaster_abc", "lc_monetary": "C", "tables": ["orders"]}]}`

func TestRosterOfTheFirstVersionOpensAndStaysThat(t *testing.T) {
	entries, err := decodeRoster([]byte(firstVersion))
	if err != nil || len(entries) != 1 || entries[0].kind != postgresKind || entries[0].Name != "pilaster_abc" || entries[0].Tables[0] != "orders" {
		t.Fatalf("got %+v, %v", entries, err)
	}
	content, err := encodeRoster(entries)
	if text := string(content); err != nil || !strings.Contains(text, `"version": 1`) || !strings.Contains(text, "7590000000000000001") {
		t.Errorf("got %s, %v", content, err)
	}
	entries[0].kind = &kind{name: "other"}
	if content, _ = encodeRoster(entries); !strings.Contains(string(content), `"version": 2`) {
		t.Errorf("an older Pilaster would take this for empty: %s", content)
	}
}

func TestRosterThatCannotBeTrustedIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"version": 3}`:                "format version 3",
		`{"version": 2, "oracle": []}`:  `"oracle"`,
		`{"version": 2, "postgres": 1}`: "damaged",
		`{`:                             "damaged",
		`{"version": 1, "postgres": [{"name": "../x"}]}`: "not the name of a store",
	} {
		if _, err := decodeRoster([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestARosterIsReadInOneOrder(t *testing.T) {
	content := []byte(`{"version": 2, "postgres": [{"name": "p"}], "mysql": [{"name": "m"}], "kafka": [{"name": "k"}]}`)
	for range 100 {
		if entries, err := decodeRoster(content); err != nil || entries[0].Name+entries[1].Name+entries[2].Name != "kmp" {
			t.Fatalf("it has %v (%v)", entries, err)
		}
	}
}
