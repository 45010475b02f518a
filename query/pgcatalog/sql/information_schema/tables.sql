--- information_schema_catalog_name
SELECT current_database() AS catalog_name

--- schemata
SELECT current_database() AS catalog_name, nspname AS schema_name, pg_get_userbyid(nspowner) AS schema_owner FROM pg_namespace
[[;; WHERE pg_has_role(nspowner, 'USAGE') OR has_schema_privilege(oid, 'CREATE, USAGE')]]

--- tables
SELECT current_database() AS table_catalog, s.nspname AS table_schema, relname AS table_name,
    CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'f' THEN 'FOREIGN' ELSE 'BASE TABLE' END AS table_type,
    CASE WHEN reloftype <> 0 THEN current_database() END AS user_defined_type_catalog,
    ts.nspname AS user_defined_type_schema, typname AS user_defined_type_name,
    'NO' AS is_insertable_into, CASE reloftype WHEN 0 THEN 'NO' ELSE 'YES' END AS is_typed
FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
    LEFT JOIN pg_type t ON t.oid = reloftype LEFT JOIN pg_namespace ts ON ts.oid = typnamespace
WHERE relkind IN ('r', 'p', 'v', 'f') AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')
    OR has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') OR has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')]])

--- views
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, CASE WHEN [[true ;; pg_has_role(c.relowner, 'USAGE')]] THEN pg_get_viewdef(c.oid) END AS view_definition,
    coalesce(upper(substring(reloptions::text FROM 'check_option=(\w+)')), 'NONE') AS check_option, 'NO' AS is_updatable,
    'NO' AS is_insertable_into, 'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into
FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
WHERE relkind = 'v' AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE')
    OR has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') OR has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')]])

--- columns
SELECT current_database() AS table_catalog, s.nspname AS table_schema, c.relname AS table_name, attname AS column_name, attnum AS ordinal_position,
    CASE attgenerated WHEN '' THEN pg_get_expr(adbin, adrelid) END AS column_default,
    CASE WHEN attnotnull OR declared.typnotnull THEN 'NO' ELSE 'YES' END AS is_nullable,
    CASE WHEN base.typelem <> 0 AND base.typlen < 0 THEN 'ARRAY' WHEN bs.nspname = 'pg_catalog' THEN format_type(base.oid, NULL) ELSE 'USER-DEFINED' END AS data_type,
    information_schema._pg_char_max_length(base.oid, modifier) AS character_maximum_length,
    information_schema._pg_char_octet_length(base.oid, modifier) AS character_octet_length,
    information_schema._pg_numeric_precision(base.oid, modifier) AS numeric_precision,
    information_schema._pg_numeric_precision_radix(base.oid, modifier) AS numeric_precision_radix,
    information_schema._pg_numeric_scale(base.oid, modifier) AS numeric_scale,
    information_schema._pg_datetime_precision(base.oid, modifier) AS datetime_precision,
    information_schema._pg_interval_type(base.oid, modifier) AS interval_type,
    CASE WHEN collname IS NOT NULL THEN current_database() END AS collation_catalog, cs.nspname AS collation_schema, collname AS collation_name,
    CASE WHEN is_domain THEN current_database() END AS domain_catalog, CASE WHEN is_domain THEN ds.nspname END AS domain_schema,
    CASE WHEN is_domain THEN declared.typname END AS domain_name,
    current_database() AS udt_catalog, bs.nspname AS udt_schema, base.typname AS udt_name, attnum::text AS dtd_identifier, 'NO' AS is_self_referencing,
    CASE attidentity WHEN '' THEN 'NO' ELSE 'YES' END AS is_identity,
    CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END AS identity_generation,
    seqstart AS identity_start, seqincrement AS identity_increment, seqmax AS identity_maximum, seqmin AS identity_minimum,
    CASE WHEN seqcycle THEN 'YES' ELSE 'NO' END AS identity_cycle,
    CASE attgenerated WHEN '' THEN 'NEVER' ELSE 'ALWAYS' END AS is_generated,
    CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END AS generation_expression, 'NO' AS is_updatable
FROM (
    SELECT a.*, typtype = 'd' AS is_domain, CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END AS base_type,
        CASE typtype WHEN 'd' THEN typtypmod ELSE atttypmod END AS modifier
    FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attnum > 0 AND NOT attisdropped
) a
    JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace s ON s.oid = c.relnamespace
    JOIN pg_type declared ON declared.oid = atttypid JOIN pg_namespace ds ON ds.oid = declared.typnamespace
    JOIN pg_type base ON base.oid = base_type JOIN pg_namespace bs ON bs.oid = base.typnamespace
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    LEFT JOIN pg_collation k ON k.oid = attcollation AND k.oid <> 100 LEFT JOIN pg_namespace cs ON cs.oid = collnamespace
    LEFT JOIN (pg_depend JOIN pg_sequence ON seqrelid = objid AND deptype = 'i') ON refobjid = attrelid AND refobjsubid = attnum
WHERE c.relkind IN ('r', 'p', 'v', 'f') AND ([[has_table_privilege(c.oid, 'SELECT') ;; pg_has_role(c.relowner, 'USAGE') OR has_column_privilege(c.oid, attnum, 'SELECT, INSERT, UPDATE, REFERENCES')]])

--- sequences
SELECT current_database() AS sequence_catalog, nspname AS sequence_schema, relname AS sequence_name, format_type(seqtypid, NULL) AS data_type,
    information_schema._pg_numeric_precision(seqtypid, -1) AS numeric_precision, 2 AS numeric_precision_radix, 0 AS numeric_scale,
    seqstart AS start_value, seqmin AS minimum_value, seqmax AS maximum_value, seqincrement AS increment,
    CASE WHEN seqcycle THEN 'YES' ELSE 'NO' END AS cycle_option
FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace s ON s.oid = relnamespace
WHERE seqrelid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'i')
    [[;; AND (pg_has_role(c.relowner, 'USAGE') OR has_sequence_privilege(c.oid, 'SELECT, UPDATE, USAGE'))]]

--- view_table_usage
SELECT DISTINCT current_database() AS view_catalog, vs.nspname AS view_schema, v.relname AS view_name,
    current_database() AS table_catalog, ts.nspname AS table_schema, t.relname AS table_name
FROM pg_rewrite r JOIN pg_depend ON objid = r.oid AND refobjid <> ev_class
    JOIN pg_class v ON v.oid = ev_class JOIN pg_namespace vs ON vs.oid = v.relnamespace
    JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace ts ON ts.oid = t.relnamespace
WHERE v.relkind = 'v' AND t.relkind IN ('r', 'p', 'v', 'f') [[;; AND pg_has_role(t.relowner, 'USAGE')]]

--- view_column_usage
SELECT DISTINCT current_database() AS view_catalog, vs.nspname AS view_schema, v.relname AS view_name,
    current_database() AS table_catalog, ts.nspname AS table_schema, t.relname AS table_name, attname AS column_name
FROM pg_rewrite r JOIN pg_depend ON objid = r.oid AND refobjid <> ev_class JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    JOIN pg_class v ON v.oid = ev_class JOIN pg_namespace vs ON vs.oid = v.relnamespace
    JOIN pg_class t ON t.oid = refobjid JOIN pg_namespace ts ON ts.oid = t.relnamespace
WHERE v.relkind = 'v' AND t.relkind IN ('r', 'p', 'v', 'f') [[;; AND pg_has_role(t.relowner, 'USAGE')]]

--- column_udt_usage
SELECT * FROM information_schema.columns

--- column_domain_usage
SELECT * FROM information_schema.columns WHERE domain_name IS NOT NULL

--- foreign_tables
SELECT current_database() AS foreign_table_catalog, nspname AS foreign_table_schema, relname AS foreign_table_name,
    current_database() AS foreign_server_catalog, srvname AS foreign_server_name
FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid JOIN pg_namespace s ON s.oid = relnamespace JOIN pg_foreign_server f ON f.oid = ftserver
[[;; WHERE pg_has_role(c.relowner, 'USAGE')
    OR has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') OR has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES')]]

--- table_privileges
[[SELECT current_user AS grantor, current_user AS grantee, table_catalog, table_schema, table_name,
    'SELECT' AS privilege_type, 'NO' AS is_grantable, 'YES' AS with_hierarchy
FROM information_schema.tables
;; SELECT pg_get_userbyid(grantor) AS grantor, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END AS grantee,
    current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, privilege_type,
    CASE WHEN is_grantable OR grantee <> 0 AND pg_has_role(grantee, relowner, 'USAGE') THEN 'YES' ELSE 'NO' END AS is_grantable,
    CASE privilege_type WHEN 'SELECT' THEN 'YES' ELSE 'NO' END AS with_hierarchy
FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace, aclexplode(coalesce(relacl, acldefault('r', relowner))) granted
WHERE relkind IN ('r', 'p', 'v', 'f') AND privilege_type <> 'MAINTAIN'
    AND (granted.grantee = 0 OR pg_has_role(granted.grantor, 'USAGE') OR pg_has_role(granted.grantee, 'USAGE'))]]

--- role_table_grants
SELECT * FROM information_schema.table_privileges
[[;; WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles) OR grantee IN (SELECT role_name FROM information_schema.enabled_roles)]]

--- column_privileges
[[SELECT current_user AS grantor, current_user AS grantee, table_catalog, table_schema, table_name, column_name,
    'SELECT' AS privilege_type, 'NO' AS is_grantable
FROM information_schema.columns
;; SELECT pg_get_userbyid(grantor) AS grantor, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee) END AS grantee,
    current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, attname AS column_name, privilege_type,
    CASE WHEN is_grantable OR grantee <> 0 AND pg_has_role(grantee, relowner, 'USAGE') THEN 'YES' ELSE 'NO' END AS is_grantable
FROM (
    SELECT DISTINCT relname, relnamespace, relowner, attname, granted.*
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, aclexplode(coalesce(relacl, acldefault('r', relowner)) || attacl) granted
    WHERE relkind IN ('r', 'p', 'v', 'f') AND attnum > 0 AND NOT attisdropped AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'REFERENCES')
) granted JOIN pg_namespace s ON s.oid = relnamespace
WHERE granted.grantee = 0 OR pg_has_role(granted.grantor, 'USAGE') OR pg_has_role(granted.grantee, 'USAGE')]]

--- role_column_grants
SELECT * FROM information_schema.column_privileges
[[;; WHERE grantor IN (SELECT role_name FROM information_schema.enabled_roles) OR grantee IN (SELECT role_name FROM information_schema.enabled_roles)]]

--- enabled_roles
SELECT rolname AS role_name FROM pg_roles WHERE pg_has_role(oid, 'USAGE')

--- applicable_roles
SELECT pg_get_userbyid(member) AS grantee, pg_get_userbyid(roleid) AS role_name, CASE WHEN admin_option THEN 'YES' ELSE 'NO' END AS is_grantable
FROM (
    SELECT member, roleid, admin_option FROM pg_auth_members [[;; UNION SELECT datdba, 'pg_database_owner'::regrole, false FROM pg_database]]
) m WHERE pg_has_role(member, 'USAGE')
