package schema

import (
	"encoding/json"
	"testing"
)

// FuzzDescription holds that a description is refused, or gives a table for each relation.
func FuzzDescription(f *testing.F) {
	const sample = `{"Publication": {"AllChanges": true, "Schemas": {"s": 3}}, "Relations": [
		{"OID": 1, "Schema": "s", "Name": "a", "Kind": "p", "Children": [2], "Membership": 4},
		{"OID": 2, "Name": "b", "Kind": "r", "Identity": "d", "Parent": 1, "SentColumns": [1], "FiltersRows": true, "FilterColumns": [2],
			"Columns": [{"ID": 1, "Name": "id", "Type": 23, "NotNull": true}, {"ID": 2, "Name": "v", "Type": 7, "Generated": "s"}],
			"Indexes": [{"OID": 5, "Columns": [1], "Primary": true}]}],
		"Types": {"23": {"Category": "N"}, "7": {"Category": "A", "Element": 8}, "8": {"Category": "C", "Fields": [{"Type": 9}], "Parts": [9, 0]},
			"9": {"Category": "N", "Base": 23}}}`
	f.Add([]byte(sample), true)
	f.Add([]byte(sample), false)
	f.Fuzz(func(t *testing.T, data []byte, borrowed bool) {
		var d description
		if json.Unmarshal(data, &d) != nil || d.validate() != nil {
			if string(data) == sample {
				t.Error("the sample is refused")
			}
			return
		}
		s := newSchema(&d, Options{Borrowed: borrowed, Selection: Selection{"*", "!c"}})
		for _, r := range d.Relations {
			if r.Narrowing(); s.Catalog().Table(r.OID) == nil {
				t.Errorf("relation %d has no table", r.OID)
			}
		}
	})
}
