CREATE TYPE mood AS ENUM ('sad', 'so, so', 'happy');
CREATE TYPE pair AS (n int, s text);
CREATE DOMAIN price AS numeric(8, 2);
CREATE TABLE every_type (
  id int PRIMARY KEY, yes boolean, i2 smallint, i8 bigint, f4 real, f8 double precision,
  n9 numeric(9, 2), n18 numeric(18, 4), n20 numeric(20, 0), n38 numeric(38, 10), n50 numeric(50, 5), n numeric,
  hundreds numeric(3, -2), small numeric(2, 5), cost price,
  d date, ts timestamp, tz timestamptz, t time, ttz timetz, span interval,
  c char(5), v varchar(10), s text, b bytea, u uuid, j json, jb jsonb,
  m mood, p pair, r int4range, ip inet, bits varbit, cash money, pt point,
  ints int[], texts text[], prices numeric(10, 2)[], days date[], stamps timestamptz[], flags boolean[], ids uuid[],
  moods mood[], chars char(3)[], blobs bytea[], floats float8[], times time[], nums numeric[]);
INSERT INTO every_type VALUES
 (1, true, 1, 1, 1.5, 0.1, 1.25, 1.0001, 1, 1.5, 1.5, 1.50, 100, 0.00012, 9.99,
  '2024-02-29', '2024-02-29 12:34:56.789012', '2024-02-29 12:34:56.789012+02', '12:34:56.789', '12:00+05:30', '1 year 2 mons 3 days 04:05:06',
  'ab', 'ab ', 'é€😀', '\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1, "a": 2}', '{"b": [1, 2.50]}',
  'so, so', (1, 'x "y"'), '[1,5)', '10.0.0.1/8', B'101', 12.34, '(1,2)',
  '{1,NULL,3}', '{"a,b","NULL",NULL,"","q\"\\"}', '{1.50,-2}', '{2024-01-01,infinity}', '{"2024-01-01 00:00+01"}', '{t,f,NULL}',
  '{00000000-0000-0000-0000-000000000001}', '{sad,"so, so"}', '{a,abc}', '{"\\x01",""}', '{NaN,1e300}', '{24:00}', '{1.10,NaN}'),
 (2, false, -32768, -9223372036854775808, '-Infinity', '-0', -9999999.99, -99999999999999.9999, -99999999999999999999,
  -9999999999999999999999999999.9999999999, -1e44, '-Infinity', -99900, -0.00099, -1,
  '4713-01-01 BC', '4713-01-01 00:00 BC', '0001-01-01 00:00+00', '00:00', '00:00-15:59', '-178000000 years',
  '', '', '', '', '00000000-0000-0000-0000-000000000000', 'null', 'null', 'sad', (NULL, NULL), 'empty', '::1', B'', -0.01, '(0,0)',
  '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}'),
 (3, true, 32767, 9223372036854775807, 'NaN', 'NaN', 9999999.99, 99999999999999.9999, 99999999999999999999,
  9999999999999999999999999999.9999999999, 1e44, 1e-40, 99900, 0.00099, 0,
  '5874897-12-31', '294246-12-31 23:59:59.999999', '9999-12-31 23:59:59.999999+00', '24:00', '24:00+00', 'infinity',
  'abcde', '0123456789', repeat('long ', 1000), decode(repeat('ff', 300), 'hex'), 'ffffffff-ffff-ffff-ffff-ffffffffffff', '[]', '{}', 'happy', (2, ''), '(,)', '1.2.3.4', B'0', 0, '(1e9,1)',
  '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}', '{NULL}');
INSERT INTO every_type (id, f8, n, d, ts, tz) VALUES (4, 'Infinity', 'NaN', 'infinity', 'infinity', 'infinity'), (5, 5e-324, 0, '-infinity', '-infinity', '-infinity');
INSERT INTO every_type (id) VALUES (6);
