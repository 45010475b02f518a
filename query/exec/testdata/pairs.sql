SELECT count(*), sum(d.id) FROM (SELECT * FROM facts WHERE id < 4000) f JOIN dims d ON d.id BETWEEN f.dim AND f.dim + f.few
SELECT s, count(f.id), sum(amount) FROM generate_series(timestamptz '2020-01-01', '2020-03-01', '1 day') s LEFT JOIN facts f ON day >= s - interval '6 days' AND day < s AND id < 9000 GROUP BY s
SELECT count(*), count(a.id), count(b.id) FROM (SELECT * FROM facts WHERE id < 3000) a FULL JOIN (SELECT * FROM facts WHERE id > 98000) b ON a.few = b.few AND a.amount <= b.amount + 1 AND a.amount + a.loose > b.amount
SELECT count(*) FROM facts a WHERE id < 1500 AND NOT EXISTS (SELECT FROM facts b WHERE b.id < 2000 AND b.ratio - 50 > a.ratio - 50 AND b.ratio - 50 < a.ratio::real - 49.7 AND b.flag)
SELECT id, (SELECT count(*) FROM facts b WHERE b.id < 1200 AND b.amount > a.amount) FROM facts a WHERE id < 900
SELECT count(*) FROM (SELECT nullif(id % 9, 0) * CASE id % 50 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' ELSE ratio - 50 END x FROM facts WHERE id < 700) a JOIN (SELECT CASE id % 40 WHEN 0 THEN 'NaN' WHEN 1 THEN 0 ELSE ratio END y FROM facts WHERE id < 800) b ON x >= y
SELECT count(*) FROM (SELECT * FROM facts WHERE id < 900) a JOIN (SELECT * FROM facts WHERE id < 1000) b ON a.id % 2 + 1 = b.id % 3 AND 1000 / (b.id % 3) < a.id
SELECT count(*), sum(f.id) FROM (SELECT * FROM facts WHERE id < 1500) f LEFT JOIN (SELECT * FROM dims WHERE id < 7000) d ON d.id = f.dim OR d.parent = f.dim OR d.code = f.code
SELECT count(*) FROM facts f WHERE id < 1500 AND NOT EXISTS (SELECT FROM dims d WHERE d.id < 7000 AND (d.id = f.dim AND flag OR d.quarter = f.loose * 100))
SELECT g.few, count(d.id) FROM (SELECT few, array_agg(nullif(dim, 5001)) dims FROM facts WHERE id < 4000 GROUP BY few) g LEFT JOIN dims d ON d.id = ANY (dims) AND d.id < 9000 GROUP BY 1
SELECT count(*), count(v) FROM (SELECT ARRAY[kind, kind, NULL, few::text] l FROM facts WHERE id < 9000) f LEFT JOIN (VALUES ('kind 3'), ('kind 3'), ('2'), (NULL)) v(v) ON v = ANY (l)
SELECT count(*) FROM (SELECT ARRAY[dim, few + id] l FROM facts WHERE id < 700) a JOIN (SELECT ARRAY[id, parent, NULL] l FROM dims WHERE id < 6000) b ON a.l && b.l
SELECT count(*) FILTER (WHERE id = ANY (ARRAY(SELECT parent FROM dims WHERE id < 5100))), count(id <> ALL (ARRAY(SELECT few FROM facts WHERE id < 50))) FROM facts WHERE id < 6000
SELECT f.id, d.* FROM facts f LEFT JOIN LATERAL (SELECT count(*), min(code) FROM dims WHERE id = f.dim) d ON true LEFT JOIN dims p ON p.parent = f.dim ORDER BY f.amount + 1 DESC NULLS LAST, f.id LIMIT 9 OFFSET 4
SELECT count(*) FROM (SELECT FROM facts f LEFT JOIN dims d ON d.parent = f.dim AND flag LIMIT 70 OFFSET 5) s
SELECT (few, dim) IN (SELECT nullif(id % 6, 0), nullif(parent, 5003) FROM dims WHERE id < 8000), count(*) FROM facts WHERE id < 3000 GROUP BY 1
SELECT count(*) FROM (SELECT * FROM facts WHERE id < 900) a JOIN (SELECT * FROM facts WHERE id < 1000) b ON a.dim = b.id OR b.few IS NULL AND b.flag OR a.amount > 790
SELECT count(*), count(b.id) FROM (SELECT * FROM facts WHERE id < 900) a LEFT JOIN (SELECT * FROM facts WHERE id < 1000) b ON a.amount IS NULL AND b.amount IS NULL OR a.amount = b.amount
SELECT id, (SELECT max(dim) FROM facts b WHERE b.id < 1500 AND b.dim < a.dim), (SELECT min(amount) FROM facts b WHERE b.id < 1500 AND b.amount >= a.loose AND b.amount < a.loose + 2) FROM facts a WHERE id < 800
SELECT a.id, x.* FROM facts a LEFT JOIN LATERAL (SELECT id, ratio FROM facts b WHERE b.id < 2000 AND b.few = a.few AND b.ratio < a.ratio ORDER BY ratio DESC, id LIMIT 3) x ON true WHERE a.id < 800
SELECT a.id, x.* FROM facts a, LATERAL (SELECT id FROM facts b WHERE b.id < 2000 AND b.day > a.day + interval '1 hour' ORDER BY day, dim, id LIMIT 2) x WHERE a.id < 800
SELECT a.id, x.* FROM facts a, LATERAL (SELECT id FROM facts b WHERE b.id < 2000 AND b.dim > a.dim AND b.few <> a.few ORDER BY dim, id LIMIT 1) x WHERE a.id < 800
SELECT DISTINCT ON (a.id) a.id, b.id FROM facts a LEFT JOIN facts b ON b.id < 1500 AND b.amount <= a.amount WHERE a.id < 800 ORDER BY a.id, b.amount DESC, b.id
SELECT a.few, min(b.dim) FROM facts a JOIN facts b ON b.id < 1500 AND b.dim <= a.dim WHERE a.id < 800 GROUP BY 1
