--- table_constraints
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
    current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
    CASE contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'f' THEN 'FOREIGN KEY' WHEN 'u' THEN 'UNIQUE' ELSE 'CHECK' END AS constraint_type,
    CASE WHEN condeferrable THEN 'YES' ELSE 'NO' END AS is_deferrable, CASE WHEN condeferred THEN 'YES' ELSE 'NO' END AS initially_deferred,
    CASE WHEN conenforced THEN 'YES' ELSE 'NO' END AS enforced,
    CASE WHEN contype <> 'u' THEN NULL WHEN indnullsnotdistinct THEN 'NO' ELSE 'YES' END AS nulls_distinct
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace s ON s.oid = relnamespace LEFT JOIN pg_index ON indexrelid = conindid
WHERE contype IN ('p', 'f', 'u', 'c', 'n') AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')
    OR has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') OR has_any_column_privilege(c.oid, 'INSERT, UPDATE, REFERENCES')]])

--- key_column_usage
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
    current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, attname AS column_name, place AS ordinal_position,
    CASE contype WHEN 'f' THEN array_position(indkey::int2[], confkey[place]) + 1 END AS position_in_unique_constraint
FROM (SELECT *, generate_subscripts(conkey, 1) AS place FROM pg_constraint WHERE contype IN ('p', 'f', 'u')) k
    JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace s ON s.oid = relnamespace
    JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[place] LEFT JOIN pg_index ON indexrelid = conindid
WHERE ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE') OR has_column_privilege(c.oid, attnum, 'SELECT, INSERT, UPDATE, REFERENCES')]])

--- referential_constraints
WITH actions (code, action) AS (
    VALUES ('a'::"char", 'NO ACTION'), ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'), ('d', 'SET DEFAULT')
)
SELECT current_database() AS constraint_catalog, s.nspname AS constraint_schema, f.conname AS constraint_name,
    CASE WHEN u.conname IS NOT NULL THEN current_database() END AS unique_constraint_catalog,
    us.nspname AS unique_constraint_schema, u.conname AS unique_constraint_name,
    CASE f.confmatchtype WHEN 'f' THEN 'FULL' WHEN 'p' THEN 'PARTIAL' ELSE 'NONE' END AS match_option,
    on_update.action AS update_rule, on_delete.action AS delete_rule
FROM pg_constraint f JOIN pg_namespace s ON s.oid = f.connamespace JOIN pg_class c ON c.oid = f.conrelid
    JOIN actions on_update ON on_update.code = f.confupdtype JOIN actions on_delete ON on_delete.code = f.confdeltype
    LEFT JOIN pg_constraint u ON u.conindid = f.conindid AND u.contype IN ('p', 'u') LEFT JOIN pg_namespace us ON us.oid = u.connamespace
WHERE f.contype = 'f' AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')
    OR has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') OR has_any_column_privilege(c.oid, 'INSERT, UPDATE, REFERENCES')]])

--- constraint_column_usage
SELECT current_database() AS table_catalog, s.nspname AS table_schema, relname AS table_name, attname AS column_name,
    current_database() AS constraint_catalog, ks.nspname AS constraint_schema, conname AS constraint_name
FROM (
    SELECT conname, connamespace, coalesce(nullif(confrelid, 0), conrelid) AS used, unnest(coalesce(confkey, conkey)) AS number
    FROM pg_constraint WHERE contype IN ('p', 'f', 'u', 'c', 'n')
) k
    JOIN pg_namespace ks ON ks.oid = connamespace JOIN pg_attribute ON attrelid = used AND attnum = number
    JOIN pg_class c ON c.oid = used JOIN pg_namespace s ON s.oid = relnamespace
WHERE ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')]])

--- constraint_table_usage
SELECT current_database() AS table_catalog, s.nspname AS table_schema, relname AS table_name,
    current_database() AS constraint_catalog, ks.nspname AS constraint_schema, conname AS constraint_name
FROM pg_constraint JOIN pg_namespace ks ON ks.oid = connamespace
    JOIN pg_class c ON c.oid = coalesce(nullif(confrelid, 0), conrelid) JOIN pg_namespace s ON s.oid = relnamespace
WHERE contype IN ('p', 'f', 'u') AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')]])

--- check_constraints
SELECT DISTINCT ON (nspname, conname, check_clause, CASE contype WHEN 'n' THEN conrelid END)
    current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
    coalesce(pg_get_expr(conbin, conrelid), coalesce(attname, 'VALUE') || ' IS NOT NULL') AS check_clause
FROM pg_constraint JOIN pg_namespace s ON s.oid = connamespace LEFT JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
WHERE contype IN ('c', 'n')
    [[;; AND pg_has_role(coalesce((SELECT relowner FROM pg_class WHERE oid = conrelid), (SELECT typowner FROM pg_type WHERE oid = contypid)), 'USAGE')]]

--- domain_constraints
SELECT current_database() AS constraint_catalog, nspname AS constraint_schema, conname AS constraint_name,
    current_database() AS domain_catalog, nspname AS domain_schema, typname AS domain_name, 'NO' AS is_deferrable, 'NO' AS initially_deferred
FROM pg_constraint JOIN pg_type t ON t.oid = contypid JOIN pg_namespace s ON s.oid = typnamespace
