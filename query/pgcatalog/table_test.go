package pgcatalog

import "testing"

// FuzzMirroredRows holds that whatever a source gives as a catalog's rows leaves its columns level.
func FuzzMirroredRows(f *testing.F) {
	f.Add("oid\trelname\trelpages\treltuples\trelacl\n16384\ta\\tb\t3\t1.5\t\\N\n")
	f.Add("relpages\trelname\nmany\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows := newTable(layouts()["pg_class"])
		rows.addCopy(text)
		for i, v := range rows.vectors {
			if v.Len() != rows.vectors[0].Len() {
				t.Fatalf("column %s has %d rows of %d", rows.columns[i].Name, v.Len(), rows.vectors[0].Len())
			}
		}
	})
}
