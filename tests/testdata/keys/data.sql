INSERT INTO people SELECT md5(n::text)::uuid, n, CASE n % 2 WHEN 0 THEN 'user' ELSE 'User' END || n / 2, 'g' || n % 300 FROM generate_series(1, 9000) n;
INSERT INTO posts SELECT md5('p' || n)::uuid, CASE WHEN n % 50 > 0 THEN md5((n % 700)::text)::uuid END, n FROM generate_series(1, 9000) n;
INSERT INTO settings SELECT n % 90, 'key' || n / 90, n FROM generate_series(1, 9000) n;
INSERT INTO grades VALUES ('g7', 'USER3'), ('g8', 'user4');
INSERT INTO tags SELECT 'tag' || n % 2000 FROM generate_series(1, 5000) n;
INSERT INTO fares SELECT n, n % 997 / 7.0, CASE WHEN n % 3 = 0 AND n % 5 > 0 THEN n % 31 / 4.0 END, nullif(n % 4, 1) / 8.0, n % 41 / 3.0 FROM generate_series(1, 9000) n;
