package builtin_test

import (
	"strings"
	"testing"

	"pilaster/internal/pgtest"
	"pilaster/tests/answer"
	"pilaster/tests/twin"
)

// The other tests call kernels directly. This one has the engine call them, on columns
// with NULLs, where a total function also sees the words beneath.
func TestFunctionsOverColumns(t *testing.T) {
	both := twin.New(t, `
		create type mood as enum ('sad', 'ok', 'happy');
		create table t as select i,
			nullif(i % 7, 3) as n, (nullif(i % 11, 5) * 1.25)::numeric(12,2) as price, nullif(i % 5, 2) / 3.0 as ratio, nullif(i % 13, 1)::float8 / 4 as x,
			nullif(repeat('ab', i % 4) || 'é' || i % 9, 'é0') as s, nullif(i % 3, 0)::char(4) as c, date '1999-12-01' + nullif(i % 400, 7) as d,
			timestamptz '2024-03-01' + nullif(i % 900, 9) * interval '97 minutes' as at, nullif(i % 6, 4) * interval '1 month -20 hours' as span,
			(enum_range(null::mood))[i % 4] as m
		from generate_series(1, 5000) i`)
	postgres, pilaster := pgtest.Connect(t, both.PostgresURL), pgtest.Connect(t, both.PilasterURL)
	for list := range strings.SplitSeq(`n + i, n * 1000000, i / 7, i % 7, -n, n & 5, n < i % 5, n::bool, n::text
		price * (1 - price) * (1 + n), price / 7, price + ratio, price > ratio, price >= 2.5, round(price, 1), ratio::numeric(4,2), price::float8, price::int
		x < any(array[price, n, i % 3]::float8[]), x >= all(array[1, i % 4, '-0']::float8[]), nullif(x, 1) + 'NaN' > any(array[x, 'NaN']), n <= all(array[i % 5, 4]), n > any(array[i % 9, nullif(i % 2, 0)])
		x * x - n, x / 3, x > price, sqrt(x), power(x, 1.5), floor(x), x::numeric
		s like '%ab%é%', s like 'ab%', s not ilike '%AB_1', s ~ 'b(é)[1-3]', s similar to '%(1|2)', substring(s from 2 for 3), substring(s from '(b.)\d')
		upper(s), length(s), s || n, concat(s, c, d), trim(both 'a' from s), position('é' in s), format('%s/%L', s, n), s < 'abé5', c = '1', c::text, c || s
		d + 30, d - date '2000-01-01', d + interval '1 month', d < timestamp '2000-02-01 12:00', d > at, extract(year from d), date_part('dow', d), to_char(d, 'Mon DD')
		date_trunc('day', at), at at time zone 'Asia/Kolkata', at + span, age(at, d), extract(epoch from at), at::date, date_bin('15 minutes', at, '2000-01-01')
		span * x, span > interval '25 days', make_interval(days => n), (d, span) overlaps (date '2000-01-01', date '2000-03-01'), m > 'sad', m = 'ok', m::text`, "\n") {
		sql := "select i, " + list + " from t order by i"
		want, err := answer.Fetch(t.Context(), postgres, sql)
		if err != nil || want.Error != nil {
			t.Fatal(sql, err, want.Error)
		}
		got, err := answer.Fetch(t.Context(), pilaster, sql)
		if err == nil {
			err = answer.Compare(sql, want, got)
		}
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
