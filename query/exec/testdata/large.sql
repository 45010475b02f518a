SELECT dim, count(*), sum(amount), avg(amount), min(code), max(loose) + 0.000, sum(loose), sum(wide) FROM facts GROUP BY dim
SELECT code, kind, count(DISTINCT few), string_agg(id::text, ',' ORDER BY id DESC) FROM facts GROUP BY code, kind
SELECT wide, id % 3, ratio, count(*) FILTER (WHERE flag) FROM facts GROUP BY 1, 2, 3
SELECT count(*) FROM (SELECT DISTINCT loose, few, dim FROM facts) x
SELECT count(DISTINCT code) FROM facts
SELECT id, code FROM facts ORDER BY code DESC, amount NULLS FIRST, id
SELECT id FROM facts ORDER BY few, loose DESC, ratio, id
SELECT id, kind FROM facts ORDER BY id
SELECT id FROM facts ORDER BY wide, id LIMIT 10 OFFSET 90000
SELECT f.id, d.filler FROM facts f JOIN dims d ON f.dim = d.id
SELECT f.id, d.id, d.filler FROM facts f FULL JOIN dims d ON f.code = d.code AND f.few <> 2
SELECT f.id, d.filler FROM facts f LEFT JOIN dims d ON f.dim = d.parent AND f.amount > d.quarter / 100
SELECT a.id, b.code FROM facts a JOIN facts b ON a.wide = b.wide AND a.day = b.day
SELECT count(*), max(d.filler) FROM facts f JOIN dims d ON f.loose * 100 = d.quarter
SELECT id FROM facts f WHERE NOT EXISTS (SELECT FROM facts g WHERE g.code = f.code AND g.id <> f.id)
SELECT id, EXISTS (SELECT FROM facts g WHERE g.code = d.code AND g.flag) FROM dims d
SELECT id, (SELECT filler FROM dims d WHERE d.code = f.code) FROM facts f WHERE id % 100 = 0 AND id < 2000
SELECT count(*), max(a.code || b.code) FROM facts a JOIN (SELECT * FROM facts WHERE id < 9) b ON a.few = b.few AND a.wide > b.wide
SELECT count(*) FROM facts a WHERE few IN (SELECT few FROM facts b WHERE b.code > 'f' AND b.id > 99000)
SELECT code FROM facts EXCEPT SELECT code FROM dims
WITH w AS MATERIALIZED (SELECT id, code, dim FROM facts) SELECT a.code, b.code FROM w a JOIN w b ON a.id = b.dim
SELECT id, rank() OVER w, sum(amount) OVER w, lag(code) OVER w FROM facts WINDOW w AS (PARTITION BY dim ORDER BY id)
SELECT id, row_number() OVER w, ntile(9) OVER w, lag(code, 3) OVER w, lead(kind) OVER w, first_value(code) OVER w, sum(loose) OVER w FROM facts WINDOW w AS (ORDER BY wide, id)
SELECT id, rank() OVER w, dense_rank() OVER w, cume_dist() OVER w, percent_rank() OVER w, max(code) FILTER (WHERE flag) OVER w FROM facts WINDOW w AS (PARTITION BY id % 2 ORDER BY day DESC)
SELECT id, sum(amount) OVER (), count(*) OVER (PARTITION BY flag) FROM facts
SELECT id, sum(amount) OVER (w ROWS BETWEEN 30 PRECEDING AND 5 FOLLOWING EXCLUDE CURRENT ROW), min(dim) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 4 PRECEDING) FROM facts WINDOW w AS (ORDER BY id)
SELECT count(DISTINCT code), count(DISTINCT wide) FILTER (WHERE flag), sum(amount), md5(string_agg(DISTINCT left(code, 4), ',')) FROM facts
SELECT flag, percentile_cont(0.3) WITHIN GROUP (ORDER BY wide), count(DISTINCT code), md5(string_agg(kind, '' ORDER BY wide, id)) FROM facts GROUP BY flag
