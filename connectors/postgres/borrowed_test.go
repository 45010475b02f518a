package postgres

import (
	"fmt"
	"strings"
	"testing"

	"pilaster/internal/catalog"
	"pilaster/internal/pgtest"
)

// borrowing returns a rig that reads the publication "given", which setup makes.
func borrowing(t *testing.T, server *pgtest.Server, setup string) *rig {
	r := rigOn(t, server, setup)
	r.open().Close()
	r.attachment.Publication = "given"
	r.start()
	r.await()
	return r
}

// atLeast returns a server that has a feature, whichever version the other tests run on.
func atLeast(t *testing.T, major int) *pgtest.Server {
	if server := pgtest.Shared(t); server.Major >= major {
		return server
	}
	return pgtest.StartVersion(t, major)
}

func TestBorrowedPublicationGivesTheSameRowsToCopyAndStream(t *testing.T) {
	r := borrowing(t, atLeast(t, 15), `
		CREATE TABLE some_rows (id int PRIMARY KEY, n int); CREATE TABLE some_columns (id int PRIMARY KEY, secret text, n int);
		CREATE TABLE bad_filter (LIKE some_rows INCLUDING ALL); CREATE TABLE bad_list (LIKE some_rows INCLUDING ALL);
		INSERT INTO some_rows VALUES (1, 1), (2, 2), (11, 11), (12, 12); INSERT INTO some_columns VALUES (1, 'x', 1);
		CREATE PUBLICATION given FOR TABLE some_rows WHERE (id > 10), some_columns (id, n), bad_filter WHERE (n > 0), bad_list (n)`)
	r.exec("UPDATE some_rows SET id = 21 WHERE id = 1; UPDATE some_rows SET id = 3 WHERE id = 12; INSERT INTO some_rows VALUES (4, 4)",
		"INSERT INTO some_columns VALUES (2, 'y', 2); UPDATE some_columns SET n = -n")
	r.idle("bad_list", catalog.Excluded, "do not cover its replica identity")
	for table, want := range map[string]string{"some_rows": "[[11 11] [21 1]]", "some_columns": "[[1 -1] [2 -2]]"} {
		if got := fmt.Sprint(r.sink.Rows("public." + table)); got != want {
			t.Errorf("%s holds %s, want %s", table, got, want)
		}
	}
	report := r.check().String()
	for _, want := range []string{
		"public.some_columns without columns secret.", "public.some_rows with only the rows that pass its filter.",
		"public.bad_filter with only the rows that pass its filter, and the source refuses to update it",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("%q is missing from:\n%s", want, report)
		}
	}
}

func TestGrantsOnThePublishedColumnsSuffice(t *testing.T) {
	r := rigOn(t, atLeast(t, 15), `
		CREATE TABLE t (id int PRIMARY KEY, secret text, pad char(1000)) WITH (fillfactor = 10); CREATE TABLE lacking (LIKE t INCLUDING ALL);
		INSERT INTO t SELECT i, 'x', '' FROM generate_series(1, 2100) i; INSERT INTO lacking VALUES (1, 'x', '');
		CREATE PUBLICATION given FOR TABLE t (id, pad), lacking (id, pad)`) // a page each, which would come in parts
	role := r.asRole("REPLICATION")
	r.exec("GRANT SELECT (id, pad) ON t TO "+role, "GRANT SELECT (id) ON lacking TO "+role)
	r.open().Close()
	r.attachment.Publication = "given"
	r.start()
	r.idle("lacking", catalog.Excluded, "may not read it")
	r.exec("DELETE FROM t WHERE id > 2000", strings.TrimPrefix(r.table("lacking").Remedy, "On the source: "))
	r.await()
	if n, m := len(r.sink.Rows("public.t")), len(r.sink.Rows("public.lacking")); n != 2000 || m != 1 {
		t.Errorf("the tables have %d and %d rows", n, m)
	}
	if r.is("has_column_privilege('" + role + "', 'lacking', 'secret', 'SELECT')") {
		t.Error("the remedy gave away a column that is not published")
	}
}

// Each of these takes a table out of the publication, writes to it, and puts it back.
func TestGapInABorrowedPublicationIsNoticed(t *testing.T) {
	const write = "UPDATE t SET n = n + 1"
	for publication, steps := range map[string][]string{
		"TABLE t":                 {"ALTER PUBLICATION given DROP TABLE t", write, "ALTER PUBLICATION given ADD TABLE t"},
		"TABLE parted":            {"ALTER TABLE parted DETACH PARTITION t", write, "ALTER TABLE parted ATTACH PARTITION t DEFAULT"},
		"TABLES IN SCHEMA public": {"ALTER TABLE parted DETACH PARTITION t; ALTER TABLE t SET SCHEMA aside", "UPDATE aside.t SET n = 7", "ALTER TABLE aside.t SET SCHEMA public"},
		"ALL TABLES":              {"ALTER TABLE t SET UNLOGGED", write, "ALTER TABLE t SET LOGGED"},
	} {
		t.Run(publication, func(t *testing.T) {
			r := borrowing(t, atLeast(t, 15), `CREATE SCHEMA aside;
				CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id); CREATE TABLE t PARTITION OF parted DEFAULT;
				INSERT INTO t VALUES (1, 1); CREATE PUBLICATION given FOR `+publication)
			r.exec(write)
			r.equal("t")
			r.pause()
			r.exec(steps...)
			r.start()
			r.equal("t")
		})
	}
}

func TestPartitionsPublishedAsTheirRootAreLeftOut(t *testing.T) {
	r := borrowing(t, pgtest.Shared(t), oneTable+`
		CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF parted DEFAULT;
		CREATE TABLE keyless (n int); CREATE PUBLICATION given FOR ALL TABLES WITH (publish_via_partition_root)`)
	r.exec("INSERT INTO parted VALUES (1); INSERT INTO keyless VALUES (1); UPDATE t SET n = 2")
	r.idle("leaf", catalog.Excluded, "as its parent's")
	r.idle("keyless", catalog.Excluded, "no primary key")
	r.equal("t")
}
