select array[1, 2]
select ar[1] from kinds
select array(select 1)
select a = any ($1) from t
select a = any ('{1}') from t
select (1, 2)
select t from t
select count(t.*) from t
select js -> 'a' from kinds
select '{}'::jsonb
select $1::jsonb
select b'101'
select current_time
select json_object('a': 1)
select xmlelement(name a)
select to_tsvector('a')
select concat(variadic ar) from kinds
select ctid from t
select * from pg_class
select * from information_schema.tables
