select js -> 'a' from kinds
select '{}'::jsonb
select $1::jsonb
select b'101'
select current_time
select json_object('a': 1)
select xmlelement(name a)
select to_tsvector('a')
select ctid from t
select * from pg_stat_bgwriter
