select $1::tsvector
select xmlelement(name a)
select to_tsvector('a')
select ctid from t
select * from pg_stat_bgwriter
