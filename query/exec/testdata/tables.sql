SELECT setseed(0.5);
CREATE TABLE facts AS SELECT
  id, (random() * 30000)::int AS dim, date '2020-01-01' + id / 100 AS day, (random() * 9e18)::bigint AS wide,
  CASE WHEN random() < 0.9 THEN (random() * 1000 - 200) END::numeric(10,2) AS amount,
  round((random() * 50)::numeric, (random() * 3)::int) AS loose, (random() * 400)::int / 4::float8 AS ratio,
  CASE WHEN random() < 0.95 THEN 'kind ' || (random() * 12)::int END AS kind, md5((id % 70000)::text) AS code,
  nullif((random() * 5)::int, 0) AS few, random() < 0.3 AS flag
FROM generate_series(1, 100000) id;
ALTER TABLE facts ADD PRIMARY KEY (id);
CREATE TABLE dims AS SELECT
  id, nullif(id % 20000, 7) AS parent, md5(id::text) AS code, id::numeric / 4 AS quarter, repeat('x', id % 40) AS filler
FROM generate_series(5000, 45000) id;
ALTER TABLE dims ADD PRIMARY KEY (id);
ANALYZE;
