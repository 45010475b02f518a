-- A value that changes with every catalog row that describe.sql reads, and costs far less.
-- Objects below OID 16384 come with the server. Temporary tables change often and do not matter.
WITH relations AS MATERIALIZED (
    SELECT oid, xmin AS writer, relkind FROM pg_class
    WHERE oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c')
)
SELECT (SELECT format('%s %s ', rolsuper, rolbypassrls) FROM pg_roles WHERE rolname = current_user)
    || coalesce(sum(hashtextextended(writer::text, 0)), 0)
FROM (
    SELECT writer FROM relations
    UNION ALL SELECT xmin FROM pg_attribute
        WHERE attrelid = ANY (ARRAY(SELECT oid FROM relations WHERE relkind IN ('r', 'p', 'c'))) AND attnum > 0
    UNION ALL SELECT xmin FROM pg_index WHERE indrelid >= 16384 AND indisunique AND indrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid >= 16384 AND contype = 'n' AND NOT convalidated
    UNION ALL SELECT xmin FROM pg_type WHERE oid >= 16384 AND typtype IN ('e', 'd', 'r')
    UNION ALL SELECT xmin FROM pg_enum
    UNION ALL SELECT xmin FROM pg_collation WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_inherits
    UNION ALL SELECT xmin FROM pg_namespace
    UNION ALL SELECT xmin FROM pg_auth_members
    UNION ALL SELECT xmin FROM pg_publication
    UNION ALL SELECT xmin FROM pg_publication_rel
    UNION ALL SELECT xmin FROM pg_depend WHERE refclassid = 'pg_publication'::regclass AND classid <> 'pg_publication_rel'::regclass
) AS catalog_rows
