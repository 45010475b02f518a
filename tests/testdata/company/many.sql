WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT percentile_disc(ARRAY[0, 0.001, 0.5, NULL, 0.97, 1]) WITHIN GROUP (ORDER BY wide), percentile_disc(0.3) WITHIN GROUP (ORDER BY few DESC), percentile_cont(0.333) WITHIN GROUP (ORDER BY i DESC), percentile_disc(1) WITHIN GROUP (ORDER BY f), percentile_disc(0) WITHIN GROUP (ORDER BY f) FROM t;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT g, percentile_cont(ARRAY[0.01, 0.5, 0.51, 0.9]) WITHIN GROUP (ORDER BY i), percentile_cont(0.75) WITHIN GROUP (ORDER BY f DESC), percentile_disc(g / 4.0) WITHIN GROUP (ORDER BY date '2020-01-01' + few) FILTER (WHERE g > 0) FROM t GROUP BY g;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT many, percentile_cont(0.5) WITHIN GROUP (ORDER BY few), percentile_disc(0.5) WITHIN GROUP (ORDER BY round(d, 2)), percentile_disc(0.5) WITHIN GROUP (ORDER BY s) FROM t GROUP BY many;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER (PARTITION BY g ORDER BY few DESC) AS r FROM t) x WHERE r = 1;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER w AS r, row_number() OVER w FROM t WINDOW w AS (PARTITION BY many ORDER BY few, n)) x WHERE r <= 3;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER (PARTITION BY s ORDER BY f DESC NULLS LAST) AS r FROM t) x WHERE 3 > r;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER (PARTITION BY few, g ORDER BY d) AS r FROM t) x WHERE r BETWEEN 2 AND 7;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, row_number() OVER (ORDER BY wide DESC) AS r FROM t) x WHERE r < 40;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER (PARTITION BY g ORDER BY n DESC) AS r, count(*) OVER (PARTITION BY g ORDER BY n DESC ROWS 9 PRECEDING), lead(i, 20) OVER (PARTITION BY g ORDER BY n DESC) FROM t) x WHERE r <= 2;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT * FROM (SELECT n, rank() OVER (PARTITION BY g ORDER BY n DESC) AS r, sum(i) OVER (PARTITION BY many) FROM t) x WHERE r <= 2;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT DISTINCT ON (many) many, n FROM t ORDER BY many, few NULLS FIRST, n;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT few, count(DISTINCT s), count(*), sum(wide), avg(i), min(s), max(d), count(f) FILTER (WHERE g = 9) FROM t GROUP BY 1;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT count(DISTINCT few), count(*), sum(i), bool_or(g > 3) FROM t WHERE n < 0;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT g, few, sum(DISTINCT i), count(*) FROM t GROUP BY ROLLUP (1, 2);
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT nullif(s, 'k7'), wide % 3, count(*) FROM t GROUP BY 1, 2;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT wide, count(*) FROM t GROUP BY 1;
WITH t AS (SELECT n, n * 7919 % 1009 AS i, CASE WHEN n % 17 > 0 THEN n * 31 % 53 - 20 END AS few, n % 5 AS g, n * 13 % 1500 AS many, 'k' || n * 7 % 4001 AS s,
  CASE n % 997 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' WHEN 2 THEN NULL ELSE tan(n) ^ 3 END::float8 AS f, round(n * 37 % 1000 / 7.0, 2 + n / 6000) AS d,
  (n * 2654435761 % 4000000007 - 2e9)::bigint * 4000000000 AS wide FROM generate_series(1, 9000) n)
SELECT n, floor((d - 70) / 3), floor(wide::numeric / 300), floor(few::numeric / 7), floor((n * 300 - 0.000001) / 300), floor((wide + 0.0) / -2.5), floor((n::bigint * 10000000000000 - 1)::numeric / 10000000000000) FROM t;
WITH p AS (SELECT id, team, pay * 2 AS twice FROM people WHERE pay > 0) SELECT a.id, b.id FROM p a JOIN p b USING (team) WHERE a.twice > 500 AND b.id < 5;
WITH s AS (SELECT team, boss, sum(pay) AS pay FROM people GROUP BY 1, 2) SELECT * FROM s a, s b WHERE a.team = 1 AND b.team IS NULL AND a.pay > 10;
WITH s AS (SELECT team, count(*) AS n FROM people GROUP BY 1) SELECT * FROM s WHERE team = 1 UNION ALL SELECT * FROM s WHERE n > 1 UNION ALL SELECT * FROM s WHERE team = 2;
WITH s AS (SELECT team, rank() OVER (ORDER BY id) AS r FROM people) SELECT * FROM s a LEFT JOIN s b ON a.r < b.r AND b.team = 2 WHERE a.team = 1;
WITH r AS (SELECT id, random() AS x FROM people) SELECT count(*) FROM r a JOIN r b USING (id, x);
SELECT count(*), sum(a), sum(b), sum(c), sum(d), sum(e), sum(length(f)) FROM (SELECT sum(n) OVER (ORDER BY n ROWS 20 PRECEDING) a, count(*) OVER (ORDER BY n / 7 RANGE BETWEEN 3 PRECEDING AND 4 FOLLOWING EXCLUDE TIES) b, max(n % 9973) OVER (PARTITION BY n / 30000 ORDER BY n) c, sum(round(n, 2)) OVER (ORDER BY n ROWS BETWEEN 25000 PRECEDING AND 20000 PRECEDING) d, count(n) OVER (ORDER BY n / 3 GROUPS BETWEEN 2 FOLLOWING AND 4 FOLLOWING) e, string_agg(n::text, ',') OVER (ORDER BY n ROWS 2 PRECEDING) f FROM generate_series(1, 50000) n) w;
SELECT count(*), sum(s), sum(c), max(k) FROM (SELECT k, sum(n) s, count(DISTINCT n % 3) * k c FROM (SELECT n, CASE WHEN n / 4096 % 4 = 3 THEN n * 7 % 20000 ELSE n / 2 END k FROM generate_series(0, 60000) n) t GROUP BY k) g;
SELECT z, count(DISTINCT date_trunc('day', t, z)), sum(extract(epoch FROM date_trunc('hour', t, z))), sum(extract(epoch FROM date_trunc('month', t, z))) FROM unnest('{Australia/Lord_Howe,America/Sao_Paulo,Asia/Kathmandu}'::text[]) z, generate_series(timestamptz '2017-09-29 00:00+00', '2017-10-17 00:00+00', '97 seconds') t GROUP BY 1;
WITH t AS (SELECT generate_series(timestamptz '2018-02-16 00:00+00', '2018-04-02 00:00+00', '97 seconds') t) SELECT sum(extract(epoch FROM date_trunc('day', t, 'America/Sao_Paulo'))), sum(extract(epoch FROM date_trunc('hour', t, 'Australia/Lord_Howe'))), sum(extract(hour FROM t)), sum(extract(minute FROM t)), sum(extract(doy FROM t)) FROM t;
