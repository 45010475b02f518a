//go:build spark

package iceberg

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pilaster/internal/s3test"
	"pilaster/tests/harness"
	"pilaster/tests/launch"
	"pilaster/tests/localspark"
)

// filters are written alike for all three engines. They try the bounds that files are skipped by.
var filters = []string{
	"id > 0", "i8 < 0", "n9 > 1.25", "n18 < 0.0000", "n20 >= 1", "n38 < 1.0000000000", "f8 > 1", "c = 'ab'", "s >= 'long'", "v = ''", "t > '23:00:00'",
	"d < '2000-01-01'", "d > '2024-02-29'", "ts = '2024-02-29T12:34:56.789012'", "tz > '2024-01-01T00:00:00+00:00'", "yes IS NULL",
	"u = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "u = '00000000-0000-0000-0000-000000000000'",
}

func TestSparkAndPyiceberg(t *testing.T) {
	const wide = `
		CREATE TABLE wide (id int PRIMARY KEY, n numeric(7, 2), s text, gone int);
		INSERT INTO wide SELECT i, i % 1000, md5(i::text), i FROM generate_series(1, 100000) i;`
	server := s3test.Shared(t)
	onDisk, inS3 := newLake(t, directory(t), everyType+oddTables+wide), newLake(t, s3test.NewURL(t), everyType+oddTables+wide)
	rest := map[string]string{
		"type": "rest", "uri": inS3.Process.HTTP + "/iceberg", "token": launch.Password, "warehouse": inS3.database,
		"s3.endpoint": server.Endpoint(), "s3.path-style-access": "true", "client.region": "us-east-1",
		"s3.access-key-id": os.Getenv("AWS_ACCESS_KEY_ID"), "s3.secret-access-key": os.Getenv("AWS_SECRET_ACCESS_KEY"),
	}
	viaS3 := localspark.Catalog("rest", rest)
	viaS3["spark.sql.catalog.rest.io-impl"] = "org.apache.iceberg.aws.s3.S3FileIO"
	spark := localspark.Start(t, viaS3, localspark.Catalog("hadoop", map[string]string{"type": "hadoop", "warehouse": onDisk.bucket.String() + "/" + onDisk.database}))

	for catalog, l := range map[string]*lake{"hadoop": onDisk, "rest": inS3} {
		scan := func(t *testing.T, table, ref, filter string) [][]string {
			if l == inS3 {
				return spark.Scan(t, rest, table, ref, filter)
			}
			return spark.Scan(t, nil, l.bucket.String()+"/"+l.database+"/"+strings.ReplaceAll(table, ".", "/"), ref, filter)
		}
		expect := func(t *testing.T, table, tag, query string) {
			t.Helper()
			expectRows(t, l.Source, query, spark.SQL(t, fmt.Sprintf("SELECT * FROM %s.%s VERSION AS OF '%s'", catalog, table, tag)))
			expectRows(t, l.Source, query, scan(t, table, tag, "true"))
		}
		t.Run(catalog+" tables", func(t *testing.T) {
			tag := l.publish(t)
			for _, row := range spark.SQL(t, "SELECT tag, namespace || '.' || name, source_schema, source_table FROM "+catalog+".pilaster.cut WHERE included") {
				if expect(t, row[1], row[0], fmt.Sprintf(`TABLE "%s"."%s"`, row[2], row[3])); row[0] != tag {
					t.Errorf("the newest tag is %s, want %s", row[0], tag)
				}
			}
			if tables := spark.SQL(t, "SHOW TABLES IN "+catalog+".public"); len(tables) != 10 {
				t.Errorf("Spark lists %v", tables)
			}
		})
		for _, filter := range filters {
			t.Run(catalog+" "+filter, func(t *testing.T) {
				query := "SELECT * FROM every_type WHERE " + filter
				expectRows(t, l.Source, query, spark.SQL(t, "SELECT * FROM "+catalog+".public.every_type WHERE "+filter))
				if !strings.HasPrefix(filter, "f8") { // Arrow does not sort NaN last
					expectRows(t, l.Source, query, scan(t, "public.every_type", "main", filter))
				}
			})
		}
		t.Run(catalog+" changes", func(t *testing.T) {
			before := l.publish(t)
			l.Write(t, "CREATE TEMP TABLE was AS TABLE wide")
			for _, sql := range []string{
				"UPDATE wide SET s = 'x' WHERE id % 50 = 0; DELETE FROM wide WHERE id % 51 = 0",
				"ALTER TABLE wide DROP gone, ADD note text, ALTER n TYPE numeric(9, 2); ALTER TABLE wide RENAME s TO t; UPDATE wide SET note = 'n' WHERE id % 52 = 0",
			} {
				l.Write(t, sql)
				l.publish(t)
			}
			expect(t, "public.wide", l.publish(t), "TABLE wide")
			expect(t, "public.wide", before, "TABLE was")
			const totals = "SELECT count(*), count(note), min(id), max(n), count(*) FILTER (WHERE t = 'x') AS x FROM %swide"
			expectRows(t, l.Source, fmt.Sprintf(strings.Replace(totals, "count(note)", "count(note) AS notes", 1), ""), spark.SQL(t, fmt.Sprintf(totals, catalog+".public.")))
			last := "SELECT id FROM %swide WHERE t = md5('99998')"
			expectRows(t, l.Source, fmt.Sprintf(last, ""), spark.SQL(t, fmt.Sprintf(last, catalog+".public.")))
			for _, view := range []string{"files", "manifests", "snapshots", "history", "refs", "position_deletes"} {
				if rows := spark.SQL(t, "SELECT count(hash(to_json(struct(*)))) FROM "+catalog+".public.wide."+view); rows[0][0] == "0" {
					t.Errorf("the metadata table %s is empty", view)
				}
			}
		})
	}

	t.Run("a write by Spark is undone", func(t *testing.T) {
		spark.SQL(t, "INSERT INTO hadoop.public.orders VALUES (99)")
		expectRows(t, onDisk.Source, "TABLE orders", spark.SQL(t, "SELECT * FROM hadoop.public.orders VERSION AS OF '"+onDisk.publish(t)+"'"))
	})
	t.Run("COPY", func(t *testing.T) {
		for i, query := range []string{"SELECT * FROM every_type", "SELECT * FROM every_type WHERE false", "SELECT i, md5(i::text) FROM generate_series(1, 100000) i"} {
			path := filepath.Join(t.TempDir(), fmt.Sprint(i, ".parquet"))
			harness.Check(t, os.WriteFile(path, export(t, onDisk.Replica, "("+query+")"), 0o644))
			expectRows(t, onDisk.Source, query, spark.Parquet(t, path))
			expectRows(t, onDisk.Source, query, spark.SQL(t, "SELECT * FROM parquet.`"+path+"`"))
		}
	})
}
