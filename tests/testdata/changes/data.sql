INSERT INTO keyed SELECT i, i % 7, 'note ' || i FROM generate_series(1, 20000) i;
INSERT INTO compound SELECT 'tenant ' || i % 3, md5((i / 3)::text)::uuid, i FROM generate_series(1, 300) i;
INSERT INTO toasted SELECT i, 0, repeat(md5(i::text), 200) FROM generate_series(1, 6) i;
INSERT INTO keyless VALUES (1, 'NaN', 1.0, NULL), (1, 'NaN', 1.0, NULL), (1, 'NaN', 1.00, NULL), (NULL, NULL, NULL, NULL),
    (NULL, NULL, NULL, NULL), (2, 0, 2, ''), (2, '-0', 2, ''), (3, 3, 3, repeat('wide', 2000));
INSERT INTO by_index SELECT i, 'code ' || i, i FROM generate_series(1, 10) i;
INSERT INTO keyed_full SELECT i, i FROM generate_series(1, 10) i;
INSERT INTO emptied SELECT generate_series(1, 10);
INSERT INTO holes VALUES (1, 10), (2, NULL);
INSERT INTO "Odd Schema"."quote""d; table" VALUES (1, 'one'), (2, 'two');
INSERT INTO parted SELECT i, 2015 + i % 10, i FROM generate_series(1, 40) i;
INSERT INTO parent VALUES (1, 1), (2, 2);
INSERT INTO heir VALUES (1, 10, 'same key'), (3, 30, NULL);
