--- _pg_truetypid
SELECT CASE ($2).typtype WHEN 'd' THEN ($2).typbasetype ELSE ($1).atttypid END

--- _pg_truetypmod
SELECT CASE ($2).typtype WHEN 'd' THEN ($2).typtypmod ELSE ($1).atttypmod END

--- _pg_index_position
SELECT array_position(indkey::int2[], $2) + 1 FROM pg_index WHERE indexrelid = $1

--- _pg_char_max_length
SELECT CASE WHEN $1 IN ('bpchar'::regtype, 'varchar'::regtype) THEN nullif($2, -1) - 4 WHEN $1 IN ('bit'::regtype, 'varbit'::regtype) THEN nullif($2, -1) END

--- _pg_char_octet_length
SELECT coalesce(4 * (nullif($2, -1) - 4), 1 << 30) * CASE WHEN $1 IN ('text'::regtype, 'bpchar'::regtype, 'varchar'::regtype) THEN 1 END

--- _pg_numeric_precision
SELECT CASE $1::regtype WHEN 'int2'::regtype THEN 16 WHEN 'int4'::regtype THEN 32 WHEN 'int8'::regtype THEN 64
    WHEN 'float4'::regtype THEN 24 WHEN 'float8'::regtype THEN 53 WHEN 'numeric'::regtype THEN (nullif($2, -1) - 4) / 65536 END

--- _pg_numeric_precision_radix
SELECT CASE WHEN $1 = 'numeric'::regtype THEN 10 WHEN information_schema._pg_numeric_precision($1, $2) > 0 THEN 2 END

--- _pg_numeric_scale
SELECT CASE WHEN $1 = 'numeric'::regtype THEN (nullif($2, -1) - 4) % 65536 WHEN $1 IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN 0 END

--- _pg_datetime_precision
SELECT CASE WHEN $1 = 'date'::regtype THEN 0
    WHEN $1 = ANY ('{time,timetz,timestamp,timestamptz,interval}'::regtype[]) THEN least($2 & 65535, 6) END

--- _pg_interval_type
SELECT CASE WHEN $1 = 'interval'::regtype THEN nullif(upper(substring(format_type($1, $2) FROM '^interval (.*)')), '') END
