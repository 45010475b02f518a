CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE place AS (city varchar(20), zip positive, seen timestamptz, tags text[]);
CREATE TYPE visit AS (at place, score numeric, feeling mood);

CREATE TABLE lists (
    id int PRIMARY KEY, ints int[], bigs bigint[], words text[], codes varchar(3)[], pads char(3)[], amounts numeric[], reals float8[],
    flags bool[], days date[], moments timestamptz[], spans interval[], blobs bytea[], keys uuid[], moods mood[], counts positive[],
    grid int[], n int, word text
);
CREATE TABLE people (id int PRIMARY KEY, name text, home place, trip visit, past place[], feeling mood, rank positive);
CREATE TABLE entries (id int PRIMARY KEY, owner oid, kind "char", label name, columns int2vector, classes oidvector, owners oid[]);
