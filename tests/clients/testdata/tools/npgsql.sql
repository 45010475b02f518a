SELECT substring(version() FROM '^PostgreSQL \d+');
SELECT ns.nspname, t.oid, t.typname, t.typtype, t.typnotnull, t.elemtypoid FROM (
    SELECT typ.oid, typ.typnamespace, typ.typname, typ.typtype, typ.typnotnull, typ.relkind, elem.oid AS elemtypoid, elemcls.relkind AS elemrelkind,
        CASE WHEN elemproc.proname = 'array_recv' THEN 'a' ELSE elem.typtype END AS elemtyptype
    FROM (
        SELECT typ.oid, typnamespace, typname, typnotnull, relkind, CASE WHEN proc.proname = 'array_recv' THEN 'a' ELSE typ.typtype END AS typtype,
            CASE WHEN proc.proname = 'array_recv' THEN typ.typelem WHEN typ.typtype = 'r' THEN rngsubtype
                WHEN typ.typtype = 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = typ.oid) WHEN typ.typtype = 'd' THEN typ.typbasetype END AS elemtypoid
        FROM pg_type typ LEFT JOIN pg_class cls ON cls.oid = typ.typrelid LEFT JOIN pg_proc proc ON proc.oid = typ.typreceive
            LEFT JOIN pg_range ON pg_range.rngtypid = typ.oid) typ
        LEFT JOIN pg_type elem ON elem.oid = elemtypoid LEFT JOIN pg_class elemcls ON elemcls.oid = elem.typrelid
        LEFT JOIN pg_proc elemproc ON elemproc.oid = elem.typreceive) t
    JOIN pg_namespace ns ON ns.oid = typnamespace
WHERE nspname <> 'information_schema' AND (typtype IN ('b', 'r', 'm', 'e', 'd') OR typtype = 'c' AND relkind = 'c' OR typtype = 'p' AND typname IN ('record', 'void')
    OR typtype = 'a' AND (elemtyptype IN ('b', 'r', 'm', 'e', 'd') OR elemtyptype = 'c' AND elemrelkind = 'c'))
ORDER BY CASE WHEN typtype IN ('b', 'e', 'p') THEN 0 WHEN typtype = 'r' THEN 1 ELSE 2 END, t.oid;
SELECT typ.oid, att.attname, att.atttypid FROM pg_type typ JOIN pg_class cls ON cls.oid = typ.typrelid JOIN pg_attribute att ON att.attrelid = typ.typrelid
WHERE typ.typtype = 'c' AND cls.relkind = 'c' AND attnum > 0 AND NOT attisdropped ORDER BY typ.oid, att.attnum;
SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid ORDER BY oid, enumsortorder;
SELECT character_set_name FROM INFORMATION_SCHEMA.character_sets;
SELECT COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE, CASE WHEN data_type LIKE '%unsigned%' THEN DATA_TYPE || ' unsigned' ELSE DATA_TYPE END AS DATA_TYPE
FROM INFORMATION_SCHEMA.columns WHERE TABLE_SCHEMA = 'sales' AND TABLE_NAME = 'orders' ORDER BY TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION;
SELECT pk.COLUMN_NAME, fk.TABLE_SCHEMA, fk.TABLE_NAME, fk.COLUMN_NAME, fk.ORDINAL_POSITION, link.CONSTRAINT_SCHEMA || '_' || fk.TABLE_NAME || '_' || link.CONSTRAINT_NAME
FROM (SELECT DISTINCT constraint_schema, unique_constraint_schema, constraint_name, unique_constraint_name FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) link
    INNER JOIN INFORMATION_SCHEMA.KEY_COLUMN_USAGE fk ON link.CONSTRAINT_SCHEMA = fk.CONSTRAINT_SCHEMA AND link.CONSTRAINT_NAME = fk.CONSTRAINT_NAME
    INNER JOIN INFORMATION_SCHEMA.KEY_COLUMN_USAGE pk ON link.UNIQUE_CONSTRAINT_SCHEMA = pk.CONSTRAINT_SCHEMA AND link.UNIQUE_CONSTRAINT_NAME = pk.CONSTRAINT_NAME
WHERE pk.TABLE_NAME = 'orders' AND pk.ORDINAL_POSITION = fk.ORDINAL_POSITION;
SELECT "$Table"."name" FROM "public"."customers" "$Table" ORDER BY "$Table"."id" LIMIT 4096;
SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; UNLISTEN *; SELECT pg_advisory_unlock_all(); DISCARD SEQUENCES; DISCARD TEMP;
DISCARD ALL;
