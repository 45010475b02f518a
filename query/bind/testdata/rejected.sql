-- Names
select nope
select t.nope from t
select nope.a from t
select t.a from t as q
select a from t, u
select * from nope
select * from other.nope
select * from far.public.t
select a.b.c.d.e from t
select *
select * from t, t
select * from t as x, u as x
select t.a from public.t, other.t
select * from t as q (a, b, c, d, e)
select x from (select 1 as x, 2 as x) s
select * from t, (select t.a) s
select * from t right join lateral (select t.a) s on true
select * from t, u join nothing on t.a = 1
select t.a from (t join u using (a)) j
select * from t join u using (c)
select * from t join u using (a, a)
select * from t join nothing using (b)
select * from (t cross join u) join nothing using (a)
with w as (select 1), w as (select 2) select
with w (a, b) as (select 1) select
with v as (table w), w as (select 1) select
-- Types
select 1::nope
select 'x'::int
select a + 'x' from t
select '99999999999'::int
select '2020-13-01'::date
select 'meh'::mood
select 1::uuid
select cast(da as int) from kinds
select 1::numeric(0)
select 1::numeric(5, 2000)
select 'a'::varchar(0)
select 'a'::text(3)
select 1::numeric(1 + 1)
select a + c from t
select '1' + '2'
select - c from t
select nope(1, 'a')
select length(1)
select date_trunc('day', '2020-01-01')
select sum('1')
select make_date(year => 1, year => 2)
select make_date(year => 1, 2, 3)
select make_date(1, 2, nope => 3)
select a from t where a
select a from t where a + 1 and true
select not 1
select 1 is true
select case when 1 then 1 end
select case a when c then 1 end from t
select case when true then a else c end from t
select coalesce(a, c) from t
select coalesce(da, ti) from kinds
select greatest(a, c) from t
select a in (1, c) from t
select a in ('x', 'y') from t
select * from t join u on 1
select 1 from t having 1
select count(*) filter (where 1) from t
select a from t union select c from t
select 1 union select 1, 2
select null union select null union select 1
values (1), (1, 2)
values (1), (true)
values (default)
select (1, 2) = (1, 2, 3)
select (a, b) = (1, c) from t
select 1 collate "C"
select 'a' collate "nope"
select 1 limit true
select 1 limit 'x'
-- Clauses
select a from t order by 2
select a from t order by 'a'
select a from t group by 0
select a as x, b as x from t order by x
select a from t order by a using =
select distinct a from t order by b
select distinct on (a) a from t order by b
select a from t union select a from u order by a + 1
select a from t limit a
select a from t limit (select a)
select a from t order by a fetch first null rows with ties
-- Grouping
select a, count(*) from t
select b from t group by c
select b + 1 from t group by b + 2
select e from u group by a
select b from t group by b having a > 1
select b from t group by b order by a
select x from (select 1 as x, 2 as y) group by y
select c from t group by rollup (a)
select (select t.a) from t group by b
select (select t.b + 1) from t group by b + 1
select a, (select sum(t.b)) from t
select sum(a) over () from t group by b
select rank() over (order by a) from t group by b
select generate_series(1, a) from t group by b
select a from t where count(*) > 1
select a from t where (select sum(t.a)) > 1
select count(*) from t group by 1
select 1 from t group by sum(a)
select 1 from t join u on sum(t.a) > 1
select 1 from t limit count(*)
values (count(*))
select * from t, lateral (select sum(t.a)) s
select * from generate_series(1, count(*))
select sum(count(*)) from t
select sum(sum(a)) from t
select sum((select sum(t.a))) from t
select count(*) filter (where sum(a) > 1) from t
select sum(rank() over ()) from t
select sum(generate_series(1, 2))
select count()
select now(*)
select abs(distinct 1)
select abs(1 order by 1)
select abs(1) filter (where true)
select sum() within group (order by a) from t
select percentile_cont(0.5, 1.0::float8)
select string_agg(distinct c, ',' order by a) from t
select grouping(a) from t group by b
select grouping(a) from t
select 1 from t where grouping(a) = 0
select 1 from t group by cube (a, a, a, a, a, a, a, a, a, a, a, a, a)
-- Subqueries
select (select 1, 2)
select 1 in (select 1, 2)
select (1, 2) in (select 1)
select a in (select c from t) from t
-- Windows
select rank() from t
select abs(1) over ()
select rank() over w from t
select rank() over (w) from t
select 1 window w as (), w as ()
select rank() over (w partition by a) from t window w as ()
select rank() over (w order by a) from t window w as (order by b)
select rank() over (w order by a) from t window w as (rows 1 preceding)
select 1 from t where rank() over () = 1
select 1 from t having rank() over () = 1
select rank() over () from t group by 1
select sum(rank() over ()) over () from t
select rank() over (order by rank() over ()) from t
select count(distinct a) over () from t
select sum(a order by a) over () from t
select rank() filter (where true) over () from t
select sum(a) over (range 1 preceding) from t
select sum(a) over (groups 1 preceding) from t
select sum(a) over (order by c range 1 preceding) from t
select sum(a) over (order by a range 1.5 preceding) from t
select sum(a) over (rows a preceding) from t
select sum(a) over (rows true preceding) from t
select sum(a) over (rows between current row and 1 preceding) from t
select sum(a) over (rows unbounded following) from t
-- Set-returning functions
select 1 where generate_series(1, 2) = 1
select case when true then generate_series(1, 2) end
select coalesce(generate_series(1, 2), 1)
select not generate_series(1, 2) = 1
select 1 limit generate_series(1, 2)
select * from abs(generate_series(1, 2))
select * from generate_series(1, generate_series(1, 2))
select * from abs(1) as f (x int)
-- Parameters
select $0
select $2
select $1 is null
select $1 is null or $1 = 1
select concat($1)
select $1 + $2
select $1 = 1 and $1 = 'a'::text
select $1, $1 + 1
