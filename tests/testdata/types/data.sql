INSERT INTO numbers VALUES
    (1, true, 1, 1, 1, 1.5, 1.5, 1.50, 1.5, 1.5),
    (2, false, -32768, -2147483648, -9223372036854775808, '-Infinity', '-Infinity', -9999999999.99, -99999999999999999999999999999999.999999, '-Infinity'),
    (3, true, 32767, 2147483647, 9223372036854775807, 'Infinity', 'Infinity', 9999999999.99, 99999999999999999999999999999999.999999, 'Infinity'),
    (4, false, 0, 0, 0, 'NaN', 'NaN', 'NaN', 'NaN', 'NaN'),
    (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (6, true, -7, -70, -700, 1e-30, 1e-300, -0.01, 0.000001, 1e-40),
    (7, false, 12, 120, 1200, 123456.7, 123456789.125, 100, 100, 1e60),
    (8, true, 12, 7, 3, -2.5, 2.5, 2.50, -2.5, 2.500);
INSERT INTO strings VALUES
    (1, 'plain', 'plain', 'plain', '\x00ff10', '00000000-0000-0000-0000-000000000000'),
    (2, '', '', '', '', 'ffffffff-ffff-ffff-ffff-ffffffffffff'),
    (3, NULL, NULL, NULL, NULL, NULL),
    (4, 'trail  ', 'ab  ', 'ab', '\x5c', '80000000-0000-4000-8000-000000000001'),
    (5, 'żółć 日本語 🙂', 'żółć', '日本', '\xe282', '7fffffff-0000-4000-8000-000000000001'),
    (6, E'tab\tline\nquote''back\\slash', '100%_', 'AB', '\x0a', '12345678-9abc-def0-1234-56789abcdef0'),
    (7, repeat('long ', 3000), 'ab', 'ab ', convert_to(repeat('x', 5000), 'UTF8'), NULL);
INSERT INTO times VALUES
    (1, '2024-02-29', '12:34:56.789', '2024-02-29 12:34:56.789', '2024-02-29 12:34:56.789+05:30', '1 year 2 mons 3 days 04:05:06.7'),
    (2, '-infinity', '00:00', '-infinity', '-infinity', '-1 mon +2 days -00:00:00.000001'),
    (3, 'infinity', '24:00', 'infinity', 'infinity', '30 days'),
    (4, NULL, NULL, NULL, NULL, NULL),
    (5, '0044-03-15 BC', '23:59:59.999999', '0044-03-15 11:00 BC', '0044-03-15 11:00+00 BC', '0'),
    (6, '1999-12-31', '06:00', '1999-12-31 23:59:59.999999', '2000-01-01 00:00+00', '36 hours'),
    (7, '2021-01-31', '18:30', '2021-01-31 00:00', '2021-03-28 01:30+00', '-100 years');
INSERT INTO others VALUES
    (1, 'glad', 99, '{1,NULL,3}', '{"b": [1, 2.50], "a": null}', '{"b" : 1,  "b": 2}', '10.0.0.0/8', '[1,5]', '(1.5,-2)', 'a:1 fat:2 cat', '101', '10:00+02'),
    (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (3, 'sad', 0, '[0:1][1:1]={{1},{2}}', '"text"', 'null', '::1', 'empty', '(0,0)', '', '', '23:59:59.5-11');
