package iceberg

import (
	"bytes"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"pilaster/connectors/iceberg/icebergtest"
	"pilaster/tests/harness"
)

func export(t *testing.T, replica *pgx.Conn, what string) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := replica.PgConn().CopyTo(t.Context(), &file, "COPY "+what+" TO STDOUT (FORMAT parquet)")
	harness.Check(t, err)
	return file.Bytes()
}

func TestCopyAsParquet(t *testing.T) {
	t.Parallel()
	pair := harness.NewPair(t, everyType)
	for _, query := range []string{
		"TABLE every_type",
		"SELECT * FROM every_type WHERE false",
		"SELECT sum(n9), avg(i2), 'x' AS x, NULL AS nothing, array_agg(c ORDER BY id), 'every_type'::regclass AS name FROM every_type",
		"SELECT i, 'text ' || i % 50000 AS s, (i / 7.0)::numeric(25, 3) AS n, nullif(i % 5, 0) AS few FROM generate_series(1, 70000) i",
	} {
		expectRows(t, pair.Source, query, icebergtest.ReadParquet(t, export(t, pair.Replica, "("+query+")")).Rows)
	}
	if file := icebergtest.ReadParquet(t, export(t, pair.Replica, "every_type (s, id)")); !slices.Equal(file.Names, []string{"s", "id"}) {
		t.Errorf("the columns are %q", file.Names)
	}
	if file := icebergtest.ReadParquet(t, export(t, pair.Replica, `(SELECT 1 a, 2 "A", 3 a_2, 4 a)`)); !slices.Equal(file.Names, []string{"a", "A_3", "a_2", "a_4"}) {
		t.Errorf("the columns are %q", file.Names)
	}
	for sql, says := range map[string]string{
		"COPY (SELECT 'NaN'::numeric(5, 2) AS n) TO STDOUT (FORMAT parquet)": `column "n" has the numeric NaN`,
		"COPY (SELECT '{{1}}'::int[] AS a) TO STDOUT (FORMAT parquet)":       "several dimensions",
		"COPY (SELECT) TO STDOUT (FORMAT parquet)":                           "must have a column",
		"COPY every_type TO STDOUT (FORMAT parquet, HEADER)":                 "other options",
		"CALL pilaster.publish()":                                            "nowhere to publish",
	} {
		if _, err := pair.Replica.PgConn().CopyTo(t.Context(), new(bytes.Buffer), sql); err == nil {
			t.Errorf("%s has no error", sql)
		} else {
			harness.Says(t, err.Error(), says)
		}
	}
}
