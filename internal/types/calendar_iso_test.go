package types

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestISOFormsParseAsTheGeneralParserDoes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	r, f, taken := rand.New(rand.NewPCG(1, 2)), &Format{Zone: berlin}, 0
	choose := func(options ...string) string { return options[r.IntN(len(options))] }
	for range 20000 {
		text := []byte(choose("2024-03-31", "2024-10-27", "0001-01-01", "1890-02-28", "9999-12-31") +
			choose("", " 02:30:00", "T02:30:00", "T23:59:59.999999", " 00:00:00.5") + choose("", "", "Z", "+00", "-08", "+05:30", "-15:59", "+16"))
		if r.IntN(3) == 0 {
			text[r.IntN(len(text))] = "0123456789 :-+.TZ"[r.IntN(17)]
		}
		oid := []OID{DateOID, TimestampOID, TimestamptzOID}[r.IntN(3)]
		if got, ok := parseISO(oid, text, f); ok {
			taken++
			if want, err := parseDateTime(oid, string(text), f); err != nil || got != want {
				t.Fatalf("%s as %s is %d, want %d, %v", text, Of(oid), got, want, err)
			}
		}
	}
	if taken < 5000 {
		t.Errorf("only %d texts were in an ISO form", taken)
	}
}
