-- Literals and names
select
select from t
select 1, 2147483648, -2147483648, 9223372036854775808, 1.50, 1e3, 0x10, 1_000, -0.0, .5, 'a', null, true
select 1::int8, 'a'::text::varchar(3), a::text, (a + 1)::text, cast(1 as numeric(4, 1)), date '2020-01-01', 'abcdef'::char(3) from t
select case when true then 1 end, case when true then 1 else a end, (case when true then 1 end)::text, coalesce(1), nullif(1, 2), greatest(1), least(2) from t
select (select 1), (select a from t limit 1) is null, (select max(a) as top from t), exists (select), (select 1)::text, (values (1)), (select * from (select 1 as q) s)
select c collate "C", -a, +a, @ a, a is null, not true, trim(c), position('x' in c), substring(c from 1 for 1), extract(year from date '2020-01-01') from t
select interval '1' day, interval '1:30' hour to minute, interval '90' minute, interval(1) '1.26 s', '1 day 02:03:04'::interval hour, interval '1-2' year to month
select '1.555'::numeric(4, 2), 15::numeric(2, -1), '12:00:00.55'::time(1), '2020-01-01 00:00:00.5'::timestamp(0), 1::float(10), 1::float(30), 'a '::char(3)::text
select int4(1.5), text(1), date('2020-01-02'), date(ts), float8(i4), int8('5'), bool(1), name(tx), text(vc), "numeric"(i4) from kinds
select pg_typeof(1), pg_typeof(1.0), pg_typeof('a'), pg_typeof(vc), pg_typeof(en), pg_typeof(ts)::text, pg_typeof(ar), pg_typeof(null) from kinds
select pg_typeof(sum(i4)), pg_typeof(avg(i2)), pg_typeof(max(vc)) from kinds
select current_date = now()::date, current_timestamp = now(), localtimestamp = now()::timestamp, 'now'::timestamptz = now(), 'today'::date = current_date
select current_date, current_timestamp(2), localtime, localtime(1), localtimestamp, current_user, user, session_user, current_role, current_catalog, current_schema where false
select current_schema, current_catalog, pg_catalog.length('abc'), 1 operator(pg_catalog.+) 2, 'x'::pg_catalog.text
select make_interval(days => 2, hours => 3), make_interval(1, secs => 1.5), make_date(year => 2020, day => 2, month => 3), make_interval()
select concat('a', 1, null, 2.5), format('%s-%s', 'a', 2), 'a' || 1, 1 || 'a', true || 'x', ch || '|', ch || ch, da || tx from kinds
select * from kinds
select vc::varchar, vc::varchar(10), n2::numeric, n2 + 0, coalesce(vc, vc), coalesce(vc, 'x'), nullif(n2, 0), case when bo then ch else ch end, greatest(n2, n2), (select n2) from kinds
select en, en = 'glad', en < 'fine', en in ('sad', 'fine'), 'sad'::mood, en::text, 'fine'::text::mood, coalesce(en, 'fine') from kinds order by 1
select js is null, ar::text, coalesce(js, js), null::jsonb, case when bo then ip end from kinds
select ch = vc, ch = tx, ch = 'ch   ', vc = 'ch', ch like 'ch', ch in ('ch ', 'x'), vc in ('ch', 'vary'), nm = tx, nm > 'a' from kinds
select da = ts, da < tz, ts > tz, i2 + i8, f4 * f8, f4 * i4, i4 / n2, da + 1, da - da, da + iv, da + ti, f4 in (1.5, 2), i2 in (1, 70000), da in (ts, tz) from kinds
-- Predicates
select b is distinct from 10, b is not distinct from null, null is distinct from b, b is distinct from d, (b > 10) is true, (b > 10) is not false, (b > 10) is unknown from t
select b between 10 and 20, b not between 10 and 15, b between symmetric 20 and 10, b not between symmetric a * 10 and 15, a + b between d and 22 from t
select b in (10), b in (10, null), b not in (10, 20), b not in (10, null), b in (a * 10, 20, 30), b in (1.5, 10), '10' in (b, 5), c in ('x', 'y'), 1 in ((select 1), 2) from t
select a = any (array[1, 2]), a <> all (array[1, null]), a > all (array[1, b]), c like any (array['x%', 'z']), a = any (array[1.0, 2.5]) from t
select (a, b) = (1, 10), (a, b) <> (2, 10), (b, a) < (20, 5), (b, c, a) >= (10, 'y', 2), (a, b) in ((1, 10), (3, 5)), (a, b) not in ((1, 10), (3, 5)) from t
select (b, c) is null, (b, c) is not null, (b, c) is distinct from (10, 'x'), row(t.*) is not null, (a, b) between (2, 0) and (4, 20), row(a) = row(1) from t
select case b when 10 then 'ten' when 20 then 'twenty' end, case a + 1 when 2.0 then 1 else 2.5 end, case 'x' when c then 1 end, case when b = 10 then 0 else 1 / (b - 10) end from t
select greatest(a, b, d), least(a, b, d, null), greatest(c, 'y'), greatest(null, null), least(1.0, 1.00), nullif(b, 10), nullif(a, 1.0), nullif(c, 'x') from t
select c like 'x%', c not ilike 'X', c like 'x!%' escape '!' from t where 't' and not 'f'
-- FROM
select * from t, u
select t.*, u.e, public.t.a, public.u.* from t cross join u
select * from t join u using (a)
select * from t left join u using (a, b)
select * from t right join u using (a)
select a, t.a, u.a, * from t full join u using (a)
select * from t natural join u
select * from t natural full join u natural left join other.t as o
select j.a, j.*, t.c from t join u using (a) as j
select j.*, x from (t join u using (b)) as j (x, y)
select * from t as q (x, y) where x > 4
select public.t.a, other.t.a from public.t, other.t
select * from (select 1, 'a', null) as s (x)
select * from (select a from t), (select 2 as b)
select * from t, lateral (select a + 1 as n, e from u where u.a = t.a) s
select * from t left join lateral (select max(e) from u where u.b = t.b) s on a > 2
select * from t left join (select a, 5 as five from u) s using (a)
select * from generate_series(1, 3)
select g, g.g from generate_series(1, 3) g
select * from generate_series(1, 3) with ordinality as g (x)
select * from t, generate_series(1, a) g where a < 4
select * from rows from (generate_series(1, 2), generate_series(5, 8)) with ordinality
select * from abs(-1), lower('A') as l, coalesce(null, 2) with ordinality
select * from generate_series(1, (select count(*) from t))
select * from parts
select * from only parts
table t
values (1, 'a'), (2.5, null) order by 1 desc limit 1
values ((select max(a) from t)), (2)
select * from (values (1, 'a'::varchar(2)), (2, 'b'::varchar(2))) v order by column2 desc
-- WITH and set operations
with w as (select a, b from t), v (x) as (select a from w) select * from w, v where x = a
with t as (select 1 as a) select * from t, public.t as real
with w as materialized (select * from t) select (select count(*) from w where w.b = u.b) from u
with recursive v as (select * from w), w as (select 1 as a) table v
select a, (with w as (select t.a + 1 as n) select x.n + y.n from w x, w y) from t
select a, c from t union select a, e from u order by 1, c
select 1 union all select 2.5 union all select null order by 1
select null union select 'a'
select '1' union select 2
select b from t intersect select b from u
select b from t intersect all select b from u
select b from t except select b from u
select b from t except all select b from u
(select a from t order by a limit 2) union all (select a from t order by a desc limit 1) order by a offset 1
select e from u union select e from u
select from t union select from u
-- ORDER BY, DISTINCT and LIMIT
select a as b, b as a from t order by a, b desc
select a from t order by b desc nulls last, c nulls first, -a
select a from t order by a using > limit all offset 1
select a, a from t order by a limit null offset null
select b from t order by b fetch first 1 row with ties
select a from t order by 1 limit 1.5 offset (select 1)
select distinct b, c is null from t order by c is null, 1
select distinct on (b) b, a from t order by b, a desc
select distinct on (b, c) a from t order by c, b, a
select distinct b + 1 between 1 and 15 from t order by b + 1 between 1 and 15
select distinct (select max(e) from u where u.b = t.b) from t order by (select max(e) from u where u.b = t.b)
-- Grouping
select count(*), count(b), count(distinct b), sum(a), avg(d), min(c), count(*) filter (where b > 10), count('x'), count(null), bool_and(a > 0) from t
select count(*), sum(a), max(b) from nothing
select 1 from t having count(*) > 1
select 1 from nothing having true
select 1 from t order by count(*)
select from t group by ()
select b + 1, (b + 1) * 2, count(*) from t group by b + 1 having b + 1 > 11 order by count(*), 1
select b as x, sum(a) from t group by x
select a as b, count(*) from t group by a, b
select *, count(*) from t group by a
select t.c, count(e) from t left join u using (b) group by t.a
select a, count(*) from t full join u using (a) group by a
select case b when 10 then 1 end, nullif(b + 1, 11), greatest(b + 1, 15), count(*) from t group by 1, 2, greatest(b + 1, 15)
select case b + 1 when 11 then 1 end from t group by case b + 1 when 11 then 1 end
select 'k', null, count(*) from t group by 1, 2
select e, e || '!', length(e) from u group by e
select b, (select count(*) from u where u.b = t.b) from t group by b
select a, (select count(*) from u where u.b = t.b) from t group by a
select b in (select b from u), count(*) from t group by b in (select b from u)
select b in (select b from u), b + 1 in (select b from u) from t group by b
select (select sum(t.a)) from t
select b, (select max(u.a) + min(t.a) from u) from t group by b
select b from t group by b having exists (select from u where u.a = min(t.a))
select (select sum(t.a + u.a) from u) from t
select (select (select sum(t.a) + sum(u.b)) from u) from t
select sum((select max(u.a) from u where u.b = t.b)) from t
select string_agg(c, ',' order by a desc), string_agg(distinct c, '' order by c) from t
select string_agg(distinct e, ',' order by e desc) from u
select b, c, count(*), grouping(b, c), grouping(c) from t group by rollup (b, c)
select b, c, sum(a) filter (where a > 1) from t group by cube (b, c) having grouping(b) = 0 or c = 'x'
select b, c, count(*) from t group by grouping sets (b, c, (b, c), b)
select b, c, count(*) from t group by distinct rollup (b), rollup (b, c)
select a, c, b + 1, count(*) from t group by a, rollup (b + 1)
select a, count(*), count(1), sum(1) from nothing group by grouping sets (a, (), ())
select b, grouping(b), sum(b) from t group by (b)
select b, (select grouping(t.b)), (select t.b) from t group by rollup (b)
select b, c from t group by (b, c)
-- Subqueries
select a from t where a in (select a from u) or b not in (select b from u where b is not null)
select a > all (select a from u where a < 4), a = some (select a from u), c like any (select e from u), a <> all (select a from u) from t
select (a, b) in (select a, b from u), (a, b) not in (select a, b from u), (a, b) < any (select a, b from u) from t
select (a, b) = (select a, b from u where e = 'y'), (a, b) < (select 3, 5), (a, b) = (select 1, 2 where false) from t
select a from t where exists (select from u where u.a = t.a and exists (select from t as i where i.b = u.b and i.a > t.a))
select '1' in (select a from t), 'x' in (select e from u), null in (select 1)
select a + random() * 0 in (select a from u) from t
select (select a from u)
-- Windows
select a, row_number() over (order by a desc), rank() over w, sum(a) over w, count(*) over () from t window w as (order by b)
select a, sum(a) over (w order by a rows between 1 preceding and 1 following), max(a) over w from t window w as (partition by b)
select b, sum(sum(a)) over (order by b), rank() over (order by count(*), b) from t group by b
select a, lag(a) over w, lead(c, 2, '-') over w, lag(a, 1, 0.5) over w, first_value(d) over w, ntile(2) over w from t window w as (order by a)
select a, sum(a) over (order by b range between 10 preceding and current row), sum(a) over (order by d desc range between 1 preceding and 0.75 following) from t
select a, sum(a) over (order by b groups between 1 preceding and 1 following exclude group), count(*) filter (where a > 2) over (order by a) from t
select da, count(*) over (order by da range '30 years' preceding), count(*) over (order by ti range between '13 hours' preceding and '13 hours' following) from kinds
select b, count(*) over (order by b range 10 preceding) from t group by b
select distinct sum(a) over (partition by b) from t order by sum(a) over (partition by b)
-- Set-returning functions
select a, generate_series(1, a) from t where a < 3 order by 1, 2 desc
select generate_series(1, 2), generate_series(1, 3) + 1, generate_series(1, generate_series(1, 2))
select generate_series(1, count(*)) from t
select generate_series(1, a) % 2, count(*) from t group by 1
-- Parameters
select $1
select $1::int, $2 + 1, $3 || 'a', $4 = 1.5, $5 = $6, not $7
select a from t where a = $1 and c like $2 and d between $3 and $4 limit $5 offset $6
select $1 = a, $1 + 1.5 from t
select coalesce($1, a), case when $2 then $3 else d end, a in ($4, $5), nullif($6, c), greatest($7, 1::int8) from t
select $1 union select 1
select $1 from t group by 1 order by $2
values ($1, 1), (2, $2)
select en = $1, vc = $2, ch = $3, ts > $4, da + $5::int, date_trunc($6, tz), $7::varchar(3), $8::numeric(4, 1) from kinds
select $1 in (select a from u), $2 between 1 and 2.5, round($3), substr($4, $5), sum(a) over (rows $6 preceding) from t
select $1::int is null or a = $1 from t
select * from generate_series($1, $2::int8)
