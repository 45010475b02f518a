-- A value that changes with every catalog row that is mirrored, and costs far less than reading them.
WITH relations AS MATERIALIZED (
    SELECT oid, xmin AS writer FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't' AND relnamespace <> 99
), ids AS MATERIALIZED (
    SELECT ARRAY(SELECT oid FROM relations) AS list, ARRAY(SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_(toast_)?temp_') AS temporary
)
SELECT sum(hashtextextended(writer::text, 0))::text || (SELECT sum(hashtextextended(r::text, 0)) FROM pg_roles r)
FROM (
    SELECT writer FROM relations
    UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY ((SELECT list FROM ids)::oid[]) AND (attnum > 0 OR attacl IS NOT NULL)
    UNION ALL SELECT xmin FROM pg_index WHERE indrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_sequence WHERE seqrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_constraint WHERE oid >= 16384 AND connamespace <> ALL ((SELECT temporary FROM ids)::oid[])
    UNION ALL SELECT xmin FROM pg_type WHERE oid >= 16384 AND typnamespace <> ALL ((SELECT temporary FROM ids)::oid[])
    UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384 AND pronamespace <> ALL ((SELECT temporary FROM ids)::oid[])
    UNION ALL SELECT xmin FROM pg_namespace WHERE oid <> ALL ((SELECT temporary FROM ids)::oid[])
    UNION ALL SELECT xmin FROM pg_description WHERE objoid >= 16384 OR objoid = 2200
    UNION ALL SELECT xmin FROM pg_operator WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_cast WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_collation WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_ts_config WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_enum
    UNION ALL SELECT xmin FROM pg_extension
    UNION ALL SELECT xmin FROM pg_foreign_server
    UNION ALL SELECT xmin FROM pg_tablespace
    UNION ALL SELECT xmin FROM pg_auth_members
    UNION ALL SELECT xmin FROM pg_policy
    UNION ALL SELECT xmin FROM pg_publication_rel
    UNION ALL SELECT xmin FROM pg_shdescription
    UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
) AS catalog_rows
