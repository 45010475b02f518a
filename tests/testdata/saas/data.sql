INSERT INTO accounts SELECT i, nullif(i / 3, 0), (ARRAY['Acme', 'Borg', 'Cyan', 'Dyne', 'Echo'])[i % 5 + 1] || ' ' || i, (enum_range(NULL::tier))[i % 4 + 1],
  (ARRAY['EU', 'US', 'APAC'])[i % 4], CASE WHEN i % 6 > 0 THEN ROW('City ' || i % 7, (ARRAY['DE', 'US'])[i % 3])::place END, nullif(i % 5, 4) / 20.0,
  (ARRAY['beta', 'vip', 'trial', 'churn risk'])[i % 3 + 1:i % 5],
  CASE WHEN i % 7 > 0 THEN jsonb_build_object('seats', i * 3 % 17, 'sso', i % 2 = 0, 'limits', jsonb_build_object('api', i * 100), 'flags', to_jsonb((ARRAY['a', 'b', 'c'])[1:i % 4])) END,
  timestamptz '2023-01-05 08:00+00' + i * interval '9 days 7 hours', CASE WHEN i % 9 = 0 THEN date '2024-03-01' + i END
FROM generate_series(1, 30) i;
INSERT INTO users SELECT i, i * 7 % 27 + 1, md5(i::text)::uuid, 'user' || i || '@' || (ARRAY['a.com', 'b.org', 'c.io'])[i % 3 + 1], CASE WHEN i % 11 > 0 THEN 'Name ' || chr(65 + i % 26) || ' ' || i END,
  CASE WHEN i % 13 > 0 THEN i < 20 OR i % 17 = 0 END, CASE WHEN i % 8 > 0 THEN (ARRAY[1, 2, 3, 5, 8])[i % 4 + 1:i % 6] END, date '1970-01-01' + i * 173,
  CASE WHEN i % 10 > 0 THEN timestamp '2024-01-01' + i * interval '49 hours 7.125 seconds' END, ('10.0.' || i % 4 || '.' || i)::inet, decode(left(md5(i::text), 8), 'hex'), nullif(i % 9, 0) / 4.0
FROM generate_series(1, 80) i;
INSERT INTO billing.invoices SELECT i, i * 11 % 25 + 1, (ARRAY['paid', 'paid', 'open', 'paid', 'void', 'draft', 'paid'])[i % 7 + 1]::billing.state, date '2023-11-01' + i * 2,
  daterange(date '2023-11-01' + i * 2, date '2023-12-01' + i * 2), (ARRAY['30 days', '1 mon', '14 days 12:00'])[i % 4]::interval, i * 7919 % 50000 * sign(i % 23), nullif(i % 6, 0) * 12.35,
  (ARRAY['USD', 'EUR'])[i % 2 + 1], CASE WHEN i % 5 = 0 THEN 'n/a' WHEN i % 5 < 4 THEN (i * 37)::text END
FROM generate_series(1, 120) i;
INSERT INTO billing.lines SELECT i, n, 'SKU-' || (i + n) % 9, (i * n) % 5, (i * 13 + n * 101) % 900 / 4.0 FROM generate_series(1, 110) i, generate_series(1, i % 4 + 1) n;
INSERT INTO events SELECT i, timestamptz '2024-01-01 00:00+00' + i * interval '8 hours 53 minutes', nullif(i * i % 83, 0), (ARRAY['view', 'view', 'click', 'signup', 'purchase'])[i * 3 % 7 % 5 + 1],
  nullif(i * 31 % 400, 0) / 8.0, jsonb_strip_nulls(jsonb_build_object('page', '/p/' || i % 6, 'value', CASE WHEN i % 4 = 0 THEN i % 50 * 1.5 END,
    'items', CASE WHEN i % 5 = 0 THEN jsonb_build_array(jsonb_build_object('sku', 'SKU-' || i % 9, 'n', i % 3), jsonb_build_object('sku', 'SKU-1', 'n', 1)) END))
FROM generate_series(1, 600) i;
