SELECT id, sum(amount) OVER (ORDER BY id), row_number() OVER (ORDER BY id), count(*) OVER () FROM facts
SELECT id, avg(amount) OVER w, max(code) OVER w, sum(loose) OVER w FROM facts WINDOW w AS (PARTITION BY few ORDER BY id ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING)
SELECT id, count(*) OVER (PARTITION BY dim ORDER BY day RANGE BETWEEN '3 months' PRECEDING AND '1 day' PRECEDING) FROM facts
SELECT id, min(id) OVER (PARTITION BY dim % 5000 ORDER BY amount DESC RANGE BETWEEN 10.5 FOLLOWING AND 300 FOLLOWING) FROM facts
SELECT id, string_agg(kind, '/') FILTER (WHERE flag) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW) FROM facts
SELECT id, ntile(7) OVER w, percent_rank() OVER w, cume_dist() OVER w, lead(loose, few, 0) OVER w FROM facts WINDOW w AS (PARTITION BY kind ORDER BY wide, id)
SELECT id, sum(100 / (few - 3)) FILTER (WHERE few <> 3) OVER (PARTITION BY dim) FROM facts
SELECT sum(id) OVER (ORDER BY id ROWS -1 PRECEDING) FROM dims -- fails
SELECT sum(id) OVER (ORDER BY id ROWS NULL PRECEDING) FROM dims -- fails
SELECT ntile(0) OVER () FROM dims -- fails
SELECT nth_value(id, 0) OVER () FROM dims -- fails
