INSERT INTO countries SELECT i, 'country ' || i, (ARRAY['north', 'south', 'east'])[1 + i % 3] FROM generate_series(0, 11) i;
INSERT INTO vendors SELECT i, 'vendor ' || i, pick(i, 1, 12), pick(i, 2, 1000000) / 100.0 - 1000 FROM generate_series(0, 59) i;
INSERT INTO buyers
SELECT i, 'buyer ' || i, pick(i, 3, 12), (ARRAY['masonry', 'joinery', 'roofing'])[1 + pick(i, 4, 3)],
    pick(i, 5, 1000000) / 100.0 - 1000, 10 + pick(i, 6, 20) || '-' || pick(i, 7, 100000)
FROM generate_series(0, 899) i;
INSERT INTO goods
SELECT i, (ARRAY['red', 'dark green', 'pale', 'green'])[1 + pick(i, 8, 4)] || ' ' ||
    (ARRAY['brick', 'beam', 'tile'])[1 + pick(i, 9, 3)] || ' ' || i, 'brand ' || pick(i, 10, 9), 1 + pick(i, 11, 30)
FROM generate_series(0, 999) i;
INSERT INTO offers
SELECT i, (i + k * 17) % 60, pick(i * 3 + k, 12, 900), pick(i * 3 + k, 13, 9000) / 100.0
FROM generate_series(0, 999) i, generate_series(0, 2) k;
INSERT INTO sales
SELECT i * 4, pick(i, 14, 700), date '2019-01-01' + pick(i, 15, 1800), pick(i, 16, 5),
    (ARRAY['call before noon', 'fragile, call first', 'leave at the gate', NULL])[1 + pick(i, 17, 4)]
FROM generate_series(1, 9000) i;
INSERT INTO lines
SELECT id, line, pick(n, 18, 1000), (pick(n, 18, 1000) + pick(n, 19, 3) * 17) % 60, 1 + pick(n, 20, 50),
    pick(n, 21, 900000) / 100.0, pick(n, 22, 11) / 100.0, day + 30 + pick(n, 23, 30), day + pick(n, 24, 70),
    (ARRAY['barge', 'rail', 'lorry', 'air'])[1 + pick(n, 25, 4)], pick(n, 26, 5) = 0
FROM sales, generate_series(1, 1 + pick(id, 27, 7)) line, LATERAL (SELECT id * 8 + line AS n) seed;
