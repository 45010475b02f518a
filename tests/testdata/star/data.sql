INSERT INTO shops SELECT n, nullif('region ' || n % 4, 'region 3'), n % 5 > 0, n / 10.0 FROM generate_series(1, 14) n;
INSERT INTO tags SELECT n % 9, 'tag ' || n % 3 FROM generate_series(1, 300) n;
-- Shop 0 is not in shops, and its sales cannot be computed with.
INSERT INTO sales SELECT n, nullif(n % 12, 11), timestamp '2024-01-01' + n * interval '1 hour',
    CASE WHEN n % 12 = 0 THEN 2147483647 * (n % 24 / 12) WHEN n % 12 <> 7 THEN n % 9 + 1 END, n % 50 * 1.25, round(n % 2, n % 3), 'note ' || n % 7
FROM generate_series(1, 6000) n;
