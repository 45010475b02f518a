--- pg_tables
SELECT nspname AS schemaname, relname AS tablename, pg_get_userbyid(relowner) AS tableowner, spcname AS tablespace,
    relhasindex AS hasindexes, relhasrules AS hasrules, relhastriggers AS hastriggers, relrowsecurity AS rowsecurity
FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace LEFT JOIN pg_tablespace t ON t.oid = reltablespace
WHERE relkind IN ('r', 'p')

--- pg_views
SELECT nspname AS schemaname, relname AS viewname, pg_get_userbyid(relowner) AS viewowner, pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
WHERE relkind = 'v'

--- pg_policies
SELECT nspname AS schemaname, relname AS tablename, polname AS policyname, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END AS permissive,
    CASE polroles WHEN '{0}' THEN '{public}' ELSE ARRAY(SELECT rolname FROM pg_roles WHERE oid = ANY (polroles) ORDER BY 1) END AS roles,
    CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END AS cmd,
    pg_get_expr(polqual, polrelid) AS qual, pg_get_expr(polwithcheck, polrelid) AS with_check
FROM pg_policy JOIN pg_class c ON c.oid = polrelid JOIN pg_namespace s ON s.oid = relnamespace

--- pg_matviews
SELECT nspname AS schemaname, relname AS matviewname, pg_get_userbyid(relowner) AS matviewowner, spcname AS tablespace,
    relhasindex AS hasindexes, relispopulated AS ispopulated, pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace LEFT JOIN pg_tablespace t ON t.oid = reltablespace
WHERE relkind = 'm'

--- pg_indexes
SELECT nspname AS schemaname, owner.relname AS tablename, i.relname AS indexname, spcname AS tablespace, pg_get_indexdef(i.oid) AS indexdef
FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class owner ON owner.oid = indrelid
    JOIN pg_namespace s ON s.oid = owner.relnamespace LEFT JOIN pg_tablespace t ON t.oid = i.reltablespace

--- pg_sequences
SELECT nspname AS schemaname, relname AS sequencename, pg_get_userbyid(relowner) AS sequenceowner, seqtypid AS data_type,
    seqstart AS start_value, seqmin AS min_value, seqmax AS max_value, seqincrement AS increment_by, seqcycle AS cycle, seqcache AS cache_size
FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace s ON s.oid = relnamespace

--- pg_user
SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper, rolreplication AS userepl,
    rolbypassrls AS usebypassrls, rolpassword AS passwd, rolvaliduntil AS valuntil
FROM pg_roles WHERE rolcanlogin

--- pg_group
SELECT rolname AS groname, r.oid AS grosysid, ARRAY(SELECT member FROM pg_auth_members WHERE roleid = r.oid) AS grolist
FROM pg_roles r WHERE NOT rolcanlogin

--- pg_stat_user_tables
SELECT * FROM pg_stat_all_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')

--- pg_stat_sys_tables
SELECT * FROM pg_stat_all_tables WHERE schemaname IN ('pg_catalog', 'information_schema')

--- pg_stat_database
SELECT d.oid AS datid, datname, (SELECT count(*) FROM pg_stat_activity WHERE datid = d.oid) AS numbackends FROM pg_database d

--- pg_available_extensions
SELECT *, default_version AS installed_version FROM pg_available_extensions()
