SELECT count(*) FROM facts WHERE amount > 99.995 AND amount <= 500.001
SELECT count(*) FROM facts WHERE amount = 100.001 OR amount < -1e30
SELECT count(*) FROM facts WHERE amount >= -100.005 AND amount < 'Infinity' AND loose = 25
SELECT count(*) FROM facts WHERE wide > 9223372036854775807 OR wide < -9223372036854775808
SELECT count(*) FROM facts WHERE dim IN (5, 17, 29999, 100000) AND NOT flag
SELECT count(*) FROM facts WHERE wide IN (1, 9000000000000000000) OR few IS NULL
SELECT count(*) FROM facts WHERE kind IN ('kind 3', 'kind 11') AND few IS NOT NULL AND flag
SELECT count(*) FROM facts WHERE coalesce(kind, 'none') LIKE '%n%e'
SELECT count(*) FROM facts WHERE kind > 'kind 5' AND code < '1' AND ratio >= 50
SELECT count(*) FROM facts WHERE kind <> 'kind 0' AND 12 / substr(kind, 6)::int > 2
SELECT count(*) FROM facts WHERE 12 / substr(kind, 6)::int > 2 -- fails
SELECT to_char(day, 'YYYY-MM'), date_trunc('week', day), extract(dow FROM day), count(*) FROM facts GROUP BY 1, 2, 3
SELECT few::text, sum(CASE WHEN few <> 3 THEN 100 / (few - 3) END), sum(100 / (2 * few - 5)) FROM facts GROUP BY 1
SELECT kind, sum(CASE WHEN flag THEN amount ELSE 0 END), sum(CASE WHEN id < 0 THEN amount ELSE 0 END), sum(CASE WHEN few > 2 THEN 1 WHEN flag THEN few END) FROM facts GROUP BY kind
SELECT sum(CASE WHEN flag THEN amount ELSE 0 END) FROM facts WHERE id < 0
SELECT sum(CASE WHEN flag THEN amount ELSE 0 END) FROM facts WHERE flag AND amount IS NULL
SELECT few, stddev(amount), var_pop(wide), variance(loose), stddev_pop(ratio), avg(ratio), bit_xor(id), bit_and(dim), bool_or(flag) FROM facts GROUP BY few
SELECT avg(day - timestamp '2020-01-01'), sum(day - timestamp '2021-01-01'), min(ratio), max(amount), min(day) FROM facts
SELECT amount, id FROM facts ORDER BY amount DESC, id LIMIT 20
SELECT amount, id FROM facts ORDER BY amount DESC NULLS LAST, id LIMIT 20
SELECT day, id FROM facts WHERE flag ORDER BY day DESC, wide LIMIT 3000
SELECT f.dim, d.id FROM facts f RIGHT JOIN dims d ON f.dim = d.id ORDER BY f.dim NULLS FIRST, d.id LIMIT 20
SELECT id FROM (SELECT id FROM facts UNION ALL SELECT parent FROM dims) x ORDER BY id DESC NULLS LAST LIMIT 5
SELECT count(*) FROM facts WHERE day >= (SELECT max(day) - 7 FROM facts) AND (SELECT min(id) FROM dims) < dim
SELECT kind, few, ratio > 9, grouping(kind, few), count(*), count(amount), avg(amount), sum(id), sum(wide), min(code), bool_or(flag) FILTER (WHERE id > 9) FROM facts GROUP BY CUBE (1, 2, 3)
SELECT extract(year FROM day), count(*), sum(ratio), max(day) FROM facts WHERE id < 0 GROUP BY ROLLUP (1)
SELECT k, few + k, count(*), sum(100 / (few - 2)) FROM facts, (VALUES (1), (2)) v(k) WHERE few + k > 4 GROUP BY 1, 2
