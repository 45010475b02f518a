WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5000) SELECT sum(n), count(*) FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r LIMIT 7
WITH RECURSIVE r(n, t) AS (VALUES (1, 'a'), (2, NULL) UNION SELECT (n * 3) % 17, t FROM r) SELECT * FROM r a JOIN r b USING (n)
WITH RECURSIVE up AS (SELECT id, dim, 0 AS depth FROM facts WHERE id % 9 = 0 UNION ALL SELECT f.id, f.dim, depth + 1 FROM up JOIN facts f ON f.id = up.dim WHERE depth < 4) SELECT depth, count(*), sum(id) FROM up WHERE id > 10 GROUP BY 1
WITH RECURSIVE reach AS (SELECT id FROM facts WHERE flag UNION SELECT f.dim FROM facts f JOIN reach USING (id)) SELECT count(*) FROM reach
SELECT id, (WITH RECURSIVE r(n) AS (SELECT few UNION SELECT n + 1 FROM r WHERE n < f.id % 9) SELECT sum(n) FROM r) FROM facts f WHERE id < 300
SELECT id, (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < few) SELECT count(*) FROM r) FROM facts WHERE id < 300
WITH RECURSIVE r(n) AS (SELECT min(dim) FROM facts UNION ALL SELECT (SELECT dim FROM facts WHERE dim > n AND flag ORDER BY 1 LIMIT 1) FROM r WHERE n < 40) TABLE r
WITH RECURSIVE a AS (SELECT n FROM b UNION ALL SELECT n + 10 FROM a WHERE n < 30), b(n) AS (SELECT 1 UNION SELECT 2 UNION ALL (WITH c AS (TABLE b) SELECT x.n + y.n + 1 FROM c x, c y WHERE x.n = y.n AND x.n < 9)) TABLE a
WITH RECURSIVE r AS (SELECT 1 UNION SELECT 2) TABLE r
WITH RECURSIVE r(n) AS (SELECT n FROM r UNION SELECT 1) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT n FROM r) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT a.n FROM r a, r b) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT (SELECT n FROM r)) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT max(n) FROM r) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM dims LEFT JOIN r ON true) TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 0.5 FROM r) TABLE r -- fails
WITH RECURSIVE a(n) AS (SELECT 1 UNION TABLE b), b(n) AS (SELECT 1 UNION TABLE a) TABLE a -- fails
SELECT kind, percentile_cont(0.37) WITHIN GROUP (ORDER BY amount), percentile_disc(0.9) WITHIN GROUP (ORDER BY code DESC), mode() WITHIN GROUP (ORDER BY ratio) FROM facts GROUP BY kind
SELECT few, percentile_disc(few / 5.0) WITHIN GROUP (ORDER BY day), mode() WITHIN GROUP (ORDER BY kind DESC) FILTER (WHERE flag) FROM facts GROUP BY few
SELECT percentile_cont('{{0,0.25},{NULL,1}}'::float8[]) WITHIN GROUP (ORDER BY day - timestamp '2020-01-01'), percentile_disc('{0.5,0.1}'::float8[]) WITHIN GROUP (ORDER BY kind) FROM facts
SELECT percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY id), percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FILTER (WHERE false) FROM dims
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY id) FROM dims -- fails
SELECT percentile_cont(id) WITHIN GROUP (ORDER BY id) FROM dims -- fails
SELECT flag, rank(3, 'kind 4') WITHIN GROUP (ORDER BY few DESC, kind), dense_rank(3, 'kind 4') WITHIN GROUP (ORDER BY few NULLS FIRST, kind) FROM facts GROUP BY flag
SELECT percent_rank(10) WITHIN GROUP (ORDER BY amount), cume_dist(NULL) WITHIN GROUP (ORDER BY few) FILTER (WHERE flag), percent_rank(1) WITHIN GROUP (ORDER BY id) FILTER (WHERE false) FROM facts
SELECT rank(1, 2) WITHIN GROUP (ORDER BY id) FROM dims -- fails
SELECT few, corr(id, dim + id), covar_pop(id, id * ratio), covar_samp(id, id), regr_slope(id, id * ratio), regr_intercept(dim, ratio), regr_r2(id, id * ratio) FROM facts GROUP BY few
SELECT regr_count(amount, few), regr_avgx(amount, few), regr_avgy(amount, few), regr_sxx(amount, few), regr_syy(amount, few), regr_sxy(id, id), corr(id, 1), regr_r2(1, id) FROM facts
SELECT count(*) BETWEEN 9000 AND 11000 FROM facts TABLESAMPLE BERNOULLI (10)
SELECT (SELECT count(*) FROM facts TABLESAMPLE SYSTEM (100)), (SELECT count(*) FROM facts TABLESAMPLE SYSTEM (0))
SELECT count(*) BETWEEN 29000 AND 31000, sum(id) = (SELECT sum(id) FROM facts TABLESAMPLE BERNOULLI (30) REPEATABLE (4)) FROM facts f TABLESAMPLE BERNOULLI (30) REPEATABLE (4)
SELECT * FROM dims TABLESAMPLE SYSTEM (101) -- fails
SELECT * FROM dims TABLESAMPLE SYSTEM (1) REPEATABLE (NULL) -- fails
SELECT * FROM dims TABLESAMPLE other (1) -- fails
WITH RECURSIVE r(n, t) AS (VALUES (1, 'a'), (5, 'b') UNION ALL SELECT n * k % 7, t FROM r, (VALUES (2), (3)) v(k)) CYCLE n, t SET looped USING path TABLE r
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n * 2 + k FROM r, (VALUES (0), (1)) v(k) WHERE n < 9) SEARCH DEPTH FIRST BY n SET place SELECT * FROM r ORDER BY place
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT (n + k) % 4 FROM r, (VALUES (1), (2)) v(k)) SEARCH BREADTH FIRST BY n SET place CYCLE n SET mark TO 'Y' DEFAULT 'N' USING path SELECT * FROM r ORDER BY place, path
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) CYCLE m SET looped USING path TABLE r -- fails
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 2 FROM r) CYCLE n SET n USING path TABLE r -- fails
SELECT few, (SELECT count(*) + few FROM dims WHERE id < 5003 GROUP BY parent HAVING parent > few LIMIT 1) FROM facts GROUP BY few
SELECT * FROM JSON_TABLE('[{"a": 1, "b": [1, 2], "c": "x"}, {"a": "no"}, 7]', '$[*]' COLUMNS (n FOR ORDINALITY, a int DEFAULT -1 ON ERROR, b jsonb, list int[] PATH '$.b', c varchar(3) DEFAULT 'e' ON EMPTY, has int EXISTS PATH '$.c', quoted text FORMAT JSON PATH '$.c'))
SELECT dims.id, j.* FROM dims, JSON_TABLE(jsonb_build_object('x', ARRAY[1, 2, id % 4], 'y', CASE WHEN id % 2 = 0 THEN '[{"z": [5, 6]}, {}]'::jsonb END), '$' PASSING id % 3 AS least COLUMNS (NESTED '$.x[*] ? (@ > $least)' COLUMNS (id int PATH '$'), whole json PATH '$.x', NESTED '$.y[*]' COLUMNS (k FOR ORDINALITY, NESTED '$.z[*]' COLUMNS (z text PATH '$')))) j (w, x) WHERE dims.id < 5012
SELECT * FROM JSON_TABLE('1', 'strict $.a' COLUMNS (a int))
SELECT * FROM JSON_TABLE('1', 'strict $.a' COLUMNS (a int) ERROR ON ERROR) -- fails
SELECT * FROM JSON_TABLE('1', '$' COLUMNS (a int, NESTED '$' COLUMNS (a int))) -- fails
WITH RECURSIVE w(p, v) AS (SELECT ARRAY[]::text[], '{"a": 1, "b": {"c": [2]}}'::jsonb UNION ALL SELECT p || k, x FROM w, jsonb_each(v) e(k, x) WHERE jsonb_typeof(v) = 'object') SELECT * FROM w
WITH RECURSIVE r(id, k) AS (SELECT 1, 0 UNION ALL SELECT dim + 1, k + 1 FROM r JOIN facts USING (id) WHERE k < 100000) SELECT sum(id), count(*) FROM r
