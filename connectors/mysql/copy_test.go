package mysql

import (
	"errors"
	"testing"
	"time"

	"pilaster/capture"
	"pilaster/internal/catalog"
	"pilaster/internal/localmysql"
	"pilaster/internal/mysqltest"
	"pilaster/internal/vector"
)

// listed is a replica that has only listed the tables.
type listed struct{ catalog *catalog.Catalog }

func (l *listed) Catalog() *catalog.Catalog { return l.catalog }
func (l *listed) Applied() capture.Position { return nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// snapshotPart takes a snapshot of table t, and returns its first part.
func snapshotPart(t *testing.T, url string) capture.Part {
	address, err := ParseURL(url)
	check(t, err)
	source, err := address.Open(false, Options{SpoolDir: t.TempDir()})
	check(t, err)
	t.Cleanup(source.Close)
	replica := &listed{new(catalog.Catalog)}
	source.Bind(replica)
	schema, err := source.Inspect(t.Context(), nil)
	check(t, err)
	replica.catalog = schema.Catalog()
	table := replica.catalog.Lookup(address.Database, "t")
	snapshot, err := source.Snapshot(t.Context(), []catalog.TableID{table.ID}, true)
	check(t, err)
	t.Cleanup(func() { snapshot.Close(false) })
	parts, err := snapshot.Split(t.Context(), table, 1)
	check(t, err)
	return parts[0]
}

func TestDDLDuringACopy(t *testing.T) {
	for _, flavor := range []localmysql.Flavor{mysqltest.MySQL, mysqltest.MariaDB} {
		server := mysqltest.Start(t, flavor)
		url := server.NewDatabase(t)
		conn := mysqltest.Connect(t, url)
		mysqltest.Exec(t, conn, `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, a int, b longblob); CREATE TABLE u LIKE t;
			INSERT INTO t (a, b) SELECT 1, repeat('x', 1 << 20) FROM information_schema.collations LIMIT 40; SET lock_wait_timeout = 120`)
		discard := func(*vector.Batch) error { return nil }

		// The copy stands still in its first rows, and holds the table's lock until it finds that it is in the way.
		err := snapshotPart(t, url).Read(t.Context(), func(*vector.Batch) error {
			time.Sleep(2 * yieldInterval)
			return mysqltest.Try(conn, "ALTER TABLE t COMMENT 'waited', FORCE")
		})
		if !errors.Is(err, capture.ErrMoved) {
			t.Errorf("%s: a copy in the way of DDL ended with %v", flavor, err)
		}
		for _, ddl := range []string{"ALTER TABLE t DROP a, ADD a int", "RENAME TABLE t TO w, u TO t, w TO u", "TRUNCATE t", "DROP TABLE t; CREATE TABLE t LIKE u"} {
			part := snapshotPart(t, url)
			mysqltest.Exec(t, conn, "ALTER TABLE u COMMENT 'unrelated'")
			check(t, part.Read(t.Context(), discard))
			mysqltest.Exec(t, conn, ddl)
			if err := part.Read(t.Context(), discard); !errors.Is(err, capture.ErrMoved) {
				t.Errorf("%s: after %s, the copy ended with %v", flavor, ddl, err)
			}
		}
	}
}
