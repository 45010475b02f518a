SET SESSION TIMEZONE TO 'Europe/Oslo';
SHOW timezone;
WITH readable AS (
    SELECT NULL AS role, t.schemaname AS schema, t.objectname AS table,
        pg_catalog.has_any_column_privilege(current_user, '"' || replace(t.schemaname, '"', '""') || '"."' || replace(t.objectname, '"', '""') || '"', 'select') AS select,
        pg_catalog.has_table_privilege(current_user, format('%I.%I', t.schemaname, t.objectname), 'select') AS whole
    FROM (SELECT schemaname, tablename AS objectname FROM pg_catalog.pg_tables UNION SELECT schemaname, viewname FROM pg_catalog.pg_views
        UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews) t
    WHERE t.schemaname !~ '^pg_' AND t.schemaname <> 'information_schema' AND pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage'))
SELECT * FROM readable;
SELECT n.nspname AS "schema", c.relname AS "name", CASE c.relkind WHEN 'r' THEN 'TABLE' WHEN 'p' THEN 'PARTITIONED TABLE' WHEN 'v' THEN 'VIEW' END AS "type",
    d.description, stat.n_live_tup IS NOT NULL AS counted
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON c.relnamespace = n.oid
    LEFT JOIN pg_catalog.pg_description d ON c.oid = d.objoid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
    LEFT JOIN pg_stat_user_tables stat ON n.nspname = stat.schemaname AND c.relname = stat.relname
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND c.relkind IN ('r', 'p', 'v', 'f', 'm') ORDER BY "type", "schema", "name";
SELECT c.column_name, CASE WHEN c.udt_schema IN ('public', 'pg_catalog') THEN format('%s', c.udt_name) ELSE format('"%s"."%s"', c.udt_schema, c.udt_name) END,
    c.ordinal_position - 1, pk.column_name IS NOT NULL AS "pk?",
    col_description(CAST(CAST(format('%I.%I', CAST(c.table_schema AS text), CAST(c.table_name AS text)) AS regclass) AS oid), c.ordinal_position),
    (column_default IS NULL OR lower(column_default) = 'null') AND is_nullable = 'NO' AND NOT (column_default LIKE '%nextval(%' OR is_identity <> 'NO')
FROM information_schema.columns c LEFT JOIN (
    SELECT tc.table_schema, tc.table_name, kc.column_name FROM information_schema.table_constraints tc
    JOIN information_schema.key_column_usage kc USING (constraint_name, table_schema, table_name) WHERE tc.constraint_type = 'PRIMARY KEY'
) pk USING (table_schema, table_name, column_name)
WHERE c.table_schema !~ '^information_schema|catalog_history|pg_' ORDER BY c.table_schema, c.table_name, c.ordinal_position;
SELECT own.relname, a.attname, other.relname, b.attname FROM pg_constraint c
    JOIN pg_class own ON c.conrelid = own.oid JOIN pg_attribute a ON c.conrelid = a.attrelid
    JOIN pg_class other ON c.confrelid = other.oid JOIN pg_attribute b ON c.confrelid = b.attrelid
WHERE c.contype = 'f'::char AND a.attnum = ANY (c.conkey) AND b.attnum = ANY (c.confkey);
SELECT tmp.relname, pg_catalog.pg_get_indexdef(tmp.ci_oid, tmp.pos, false) FROM (
    SELECT ct.relname, i.indexrelid AS ci_oid, (information_schema._pg_expandarray(i.indkey)).n AS pos
    FROM pg_class ct JOIN pg_namespace n ON ct.relnamespace = n.oid JOIN pg_index i ON ct.oid = i.indrelid
    WHERE pg_catalog.pg_get_expr(i.indpred, i.indrelid) IS NULL AND n.nspname !~ '^information_schema|pg_') tmp WHERE tmp.pos = 1;
SELECT nspname, typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum e);
SELECT TRUE AS "_" FROM "sales"."best" WHERE 1 <> 1 LIMIT 0;
SELECT substring("name", 1, 1234), "feeling" FROM "public"."customers" TABLESAMPLE SYSTEM (100) LIMIT 10000;
-- Metabase:: userID: 1 queryType: MBQL
SELECT CAST(date_trunc('week', joined + INTERVAL '1 day') AS date) + INTERVAL '-1 day', CAST(extract(hour FROM joined) AS integer), count(*)
FROM (SELECT * FROM customers WHERE feeling = CAST('happy' AS "mood")) AS "source" GROUP BY 1, 2;
SELECT (doc #>> (ARRAY['a', '1'])::text[])::decimal, split_part(email, '@', 2), substring(name FROM '^(.)') FROM customers;
