create type mood as enum ('sad', 'fine', 'glad');
create table kinds (
    bo bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8, nu numeric, n2 numeric(8, 2), tx text, vc varchar(10), ch char(5),
    nm name, bs bytea, uu uuid, da date, ti time, ts timestamp(3), tz timestamptz, iv interval, en mood, js jsonb, ar int[], ip inet
);
insert into kinds values
    (true, 1, 2, 3, 1.5, 2.25, 1.000, 12.34, 'text', 'vary', 'ch', 'name', '\x0102', '00000000-0000-0000-0000-000000000001',
     '2024-02-29', '12:30', '2024-02-29 01:02:03.456', '2024-06-01 00:00+02', '1 mon 2 days 03:00', 'glad', '{"a": 1}', '{1,2}', '10.0.0.1'),
    (false, -1, -2, -3, -0.5, 0, -7, 0.5, '', 'ch ', 'ch', 'Z', '', '00000000-0000-0000-0000-000000000002',
     '1999-12-31', '00:00', '1999-12-31 23:59:59', '1999-12-31 23:59+00', '-1 hour', 'sad', '[]', '{}', '::1');
insert into kinds default values;

create table t (a int primary key, b int, c text, d numeric(6, 2));
insert into t values (1, 10, 'x', 1.5), (2, 10, 'y', null), (3, null, 'x', 2.25), (4, 20, null, -1), (5, 20, 'z', 1.5), (6, 30, 'x', 9);
create table u (a bigint, e varchar(5), b int);
insert into u values (1, 'x', 10), (1, 'w', null), (3, 'y', 20), (7, null, 20), (null, 'x', 40);
create table nothing (a int, b text);

create schema other;
create table other.t (a int, z text);
insert into other.t values (1, 'one'), (9, 'nine');

create table parts (k int, v text) partition by range (k);
create table low partition of parts for values from (0) to (10);
create table high (v text, k int);
alter table parts attach partition high for values from (10) to (20);
insert into parts values (1, 'a'), (11, 'b'), (12, 'c');
