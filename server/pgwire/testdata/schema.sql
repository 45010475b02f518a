create type mood as enum ('sad', 'glad');
create table t (a int primary key, b text);
insert into t values (1, 'one'), (2, null), (3, e'tab\there, "quoted"\nline\\'), (4, ''), (5, '\.');
create table kinds (
    bo bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8, nu numeric, n2 numeric(8, 2), tx text, vc varchar(10), ch char(5),
    bs bytea, uu uuid, da date, ti time, ts timestamp(3), tz timestamptz, iv interval, en mood, js jsonb
);
insert into kinds values
    (true, 1, 2, 3, 1.1, 2.25e-30, 1.000, 12.34, 'téxt', 'vary', 'ch', '\x0102', '00000000-0000-0000-0000-000000000001',
     '2024-02-29', '12:30', '2024-02-29 01:02:03.456', '2024-06-01 00:00+02', '1 mon 2 days 03:00', 'glad', '{"a": 1}'),
    (false, -32768, -2147483648, -9223372036854775808, 'nan', '-inf', 1e40, -0.05, '', '', '', '', 'ffffffff-0000-0000-0000-000000000002',
     '0001-01-01 BC', '24:00', 'infinity', '1900-01-01 00:00+00', '-1 hour', 'sad', '[]');
insert into kinds default values;
