CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE numbers (id int PRIMARY KEY, b bool, i2 smallint, i4 int, i8 bigint, f4 real, f8 float8,
    money numeric(12, 2), wide numeric(38, 6), free numeric);
CREATE TABLE strings (id int PRIMARY KEY, t text, v varchar(8), c char(5), raw bytea, u uuid);
CREATE TABLE times (id int PRIMARY KEY, d date, t time, ts timestamp, tz timestamptz, span interval);
CREATE TABLE others (id int PRIMARY KEY, m mood, p percent, list int[], doc jsonb, raw json, address inet,
    during int4range, place point, words tsvector, bits varbit, zoned timetz);
