--- pg_partition_ancestors
WITH RECURSIVE line (member, step) AS (
    SELECT oid, 0 FROM pg_class WHERE oid = $1 AND (relispartition OR relkind IN ('p', 'I'))
    UNION ALL SELECT inhparent, step + 1 FROM line JOIN pg_inherits ON inhrelid = member
)
SELECT member FROM line ORDER BY step

--- pg_partition_root
SELECT relid FROM pg_partition_ancestors($1) WHERE relid NOT IN (SELECT inhrelid FROM pg_inherits)

--- pg_partition_tree
WITH RECURSIVE tree (member, level) AS (
    SELECT oid, 0 FROM pg_class WHERE oid = $1 AND (relispartition OR relkind IN ('p', 'I'))
    UNION ALL SELECT inhrelid, level + 1 FROM tree JOIN pg_inherits ON inhparent = member
)
SELECT member, inhparent, relkind NOT IN ('p', 'I'), level
FROM tree JOIN pg_class c ON c.oid = member LEFT JOIN pg_inherits ON inhrelid = member ORDER BY level, member

--- pg_options_to_table
SELECT split_part(option, '=', 1), substring(option FROM '=(.*)') FROM unnest($1) option

--- pg_show_all_settings
SELECT * FROM pg_settings

--- aclexplode
SELECT regexp_replace(parts[3], '^[^"].*', '"\&"')::regrole, coalesce(regexp_replace(nullif(parts[1], ''), '^[^"].*', '"\&"')::regrole, 0),
    privilege, strpos(parts[2], letter || '*') > 0
FROM unnest($1) WITH ORDINALITY acl (item, place), regexp_match(item::text, '^(.*)=([a-zA-Z*]*)/(.*)$') parts,
    unnest('{a,r,w,d,D,x,t,X,U,C,T,c,s,A,m}'::text[],
        '{INSERT,SELECT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER,EXECUTE,USAGE,CREATE,TEMPORARY,CONNECT,SET,ALTER SYSTEM,MAINTAIN}'::text[])
        WITH ORDINALITY known (letter, privilege, rank)
WHERE strpos(parts[2], letter) > 0 ORDER BY place, rank

--- pg_available_extensions
SELECT extname, extversion, obj_description(oid, 'pg_extension') FROM pg_extension

--- pg_get_replica_identity_index
SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indrelid
WHERE indrelid = $1 AND CASE relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END

--- current_query
SELECT query FROM pg_stat_activity WHERE pid = pg_backend_pid()

--- inet_client_addr
SELECT client_addr FROM pg_stat_activity WHERE pid = pg_backend_pid()

--- inet_client_port
SELECT client_port FROM pg_stat_activity WHERE pid = pg_backend_pid()
