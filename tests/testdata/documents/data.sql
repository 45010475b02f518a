INSERT INTO events
SELECT i, CASE WHEN i % 17 > 0 THEN raw::jsonb END, CASE WHEN i % 19 > 0 THEN raw END,
    CASE WHEN i % 5 > 1 THEN '10.0.0.0'::inet + i * 97 WHEN i % 5 = 1 THEN '2001:db8::/64'::inet + i END, set_masklen('10.0.0.0'::inet + i % 9 * 65536, 16),
    CASE WHEN i % 7 > 0 THEN tstzrange('2024-03-01'::timestamptz + i * interval '1 hour', '2024-03-01'::timestamptz + nullif(i, 30) * interval '90 minutes') END,
    int4range(i % 10, i % 10 + i % 4), timetz '08:00+02' + i % 50 * interval '10 minutes'
FROM generate_series(1, 3000) i, LATERAL (SELECT json_build_object(
    'kind', (ARRAY['click', 'view', 'say "hi"', 'é'])[i % 5], 'price', i % 40 * 1.25, 'user', json_build_object('id', i % 23, 'vip', i % 4 = 0),
    'tags', (ARRAY['a', 'b', 'c', 'd'])[1:i % 4], 'at', date '2024-01-01' + i % 90) AS raw) made;
