-- The database's relations, as one JSON value. $1 is the publication's name, and $2 the slot's. Nothing here takes a
-- lock on a table. Columns that only some versions have are read through to_jsonb.
WITH RECURSIVE relations AS (
    SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
        AND n.nspname <> 'information_schema'
), columns AS (
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attcollation, a.attnotnull, a.attgenerated, a.xmin AS writer,
        CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '') END AS missing
    FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid
    WHERE r.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped
), column_lists AS (
    SELECT attrelid, json_agg(json_build_object(
        'ID', attnum, 'Name', attname, 'Type', atttypid::int8, 'Mod', atttypmod,
        'TypeName', format_type(atttypid, atttypmod), 'Collation', attcollation::int8,
        'Generated', attgenerated, 'Writer', writer::text::int8, 'Missing', missing,
        'Default', (SELECT oid::int8 FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum),
        'NotNull', attnotnull AND (attrelid, attnum) NOT IN (
            SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated AND conrelid <> 0)
    ) ORDER BY attnum) AS list
    FROM columns GROUP BY attrelid
), used_types (oid) AS (
    SELECT DISTINCT atttypid FROM columns
    UNION
    SELECT part FROM used_types JOIN pg_type t USING (oid), LATERAL (
        VALUES (t.typbasetype), (t.typelem)
        UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
        UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
    ) AS parts (part) WHERE part <> 0
), type_parts AS (
    -- A label or field is recent if it was written after its type was made, and perhaps after a row that the slot has yet to send.
    SELECT t.oid AS owner, label, sum(p.xmin::text::int8) AS stamp, bool_or((p.xmin <> t.xmin OR NOT p.cmin = t.cmin)
        AND age(p.xmin) <= coalesce((SELECT age(catalog_xmin) FROM pg_replication_slots WHERE slot_name = $2), age(p.xmin))) AS recent
    FROM used_types JOIN pg_type t USING (oid), LATERAL (
        SELECT oid::int8, xmin, cmin FROM pg_enum WHERE enumtypid = t.oid
        UNION ALL SELECT 0, xmin, cmin FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
    ) AS p (label, xmin, cmin) GROUP BY 1, 2
), type_changes AS (
    SELECT owner, sum(stamp) AS stamp, array_agg(label) FILTER (WHERE recent) AS recent FROM type_parts GROUP BY owner
), publication AS (
    SELECT oid, xmin AS writer, to_jsonb(p) AS fields FROM pg_publication p WHERE pubname = $1
)
SELECT json_build_object(
    'Role', quote_ident(current_user),
    'Publication', (SELECT json_build_object(
        'Version', format('%s.%s', oid, writer),
        'Complete', fields @> '{"pubinsert": true, "pubupdate": true, "pubdelete": true, "pubtruncate": true, "pubviaroot": false}'
            AND coalesce(fields->>'pubgencols', 's') = 's',
        'AllChanges', fields @> '{"pubinsert": true, "pubupdate": true, "pubdelete": true, "pubtruncate": true}',
        'AllTables', fields->'puballtables', 'ViaRoot', fields->'pubviaroot', 'Generated', fields->>'pubgencols' = 's',
        'Schemas', (SELECT json_object_agg(n.nspname, e.objid::int8)
            FROM pg_depend e JOIN pg_depend s USING (classid, objid) JOIN pg_namespace n ON n.oid = s.refobjid
            WHERE e.refclassid = 'pg_publication'::regclass AND e.refobjid = publication.oid
                AND e.classid = to_regclass('pg_publication_namespace') AND s.refclassid = 'pg_namespace'::regclass)
    ) FROM publication),
    'Relations', (SELECT json_agg(json_build_object(
        'OID', r.oid::int8, 'Schema', r.nspname, 'Name', r.relname,
        'QuotedSchema', quote_ident(r.nspname), 'QuotedName', quote_ident(r.relname),
        'RowType', r.reltype::int8, 'RowArrayType', (SELECT typarray::int8 FROM pg_type WHERE oid = r.reltype),
        'Kind', r.relkind, 'Unlogged', r.relpersistence = 'u', 'Identity', r.relreplident, 'File', r.relfilenode::int8,
        'Toast', r.reltoastrelid::int8, 'Attributes', r.relnatts,
        'Owner', (SELECT quote_ident(rolname) FROM pg_roles WHERE oid = r.relowner AND NOT rolsuper),
        'Owned', pg_has_role(r.relowner, 'USAGE'),
        'Reachable', has_schema_privilege(r.relnamespace, 'USAGE'), 'Readable', has_table_privilege(r.oid, 'SELECT'),
        'Granted', CASE WHEN NOT has_table_privilege(r.oid, 'SELECT') THEN ARRAY(
            SELECT attnum FROM pg_attribute WHERE attrelid = r.oid AND has_column_privilege(r.oid, attnum, 'SELECT')) END,
        'RowSecurity', r.relrowsecurity AND row_security_active(r.oid),
        'Membership', m.oid::int8,
        'Filtered', coalesce(to_jsonb(m)->>'prqual', to_jsonb(m)->>'prattrs') IS NOT NULL,
        'SentColumns', CASE WHEN jsonb_typeof(to_jsonb(m)->'prattrs') = 'array' THEN to_jsonb(m)->'prattrs' END,
        'FiltersRows', to_jsonb(m)->>'prqual' IS NOT NULL,
        'FilterColumns', ARRAY(SELECT refobjsubid FROM pg_depend WHERE classid = m.tableoid AND objid = m.oid AND refobjsubid > 0),
        'Placed', (SELECT xmin::text FROM pg_depend
            WHERE classid = 'pg_class'::regclass AND objid = r.oid AND refclassid = 'pg_namespace'::regclass LIMIT 1),
        'Parent', above.inhparent::int8, 'Attached', above.xmin::text,
        'Children', ARRAY(SELECT inhrelid::int8 FROM pg_inherits
            WHERE inhparent = r.oid AND NOT inhdetachpending
                AND (SELECT relpersistence FROM pg_class WHERE oid = inhrelid) <> 't' ORDER BY 1),
        'Columns', l.list,
        'Indexes', (SELECT json_agg(json_build_object(
            'OID', coalesce((SELECT min(oid::int8) FROM pg_constraint
                WHERE conrelid = r.oid AND conindid = indexrelid AND contype IN ('p', 'u')), indexrelid::int8),
            'QuotedName', (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid),
            'Columns', (indkey::int2[])[0:indnkeyatts - 1], 'Primary', indisprimary, 'Identity', indisreplident
        ) ORDER BY indexrelid) FROM pg_index
            WHERE indrelid = r.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL)
    ) ORDER BY r.oid)
    FROM relations r
    LEFT JOIN column_lists l ON l.attrelid = r.oid
    LEFT JOIN pg_inherits above ON above.inhrelid = r.oid AND r.relispartition AND NOT above.inhdetachpending
    LEFT JOIN pg_publication_rel m ON m.prrelid = r.oid AND m.prpubid = (SELECT oid FROM publication)),
    'Types', (SELECT json_object_agg(t.oid, json_build_object(
        'Name', format_type(t.oid, NULL), 'Category', t.typcategory, 'Length', t.typlen, 'Element', t.typelem::int8,
        'Base', t.typbasetype::int8, 'BaseMod', t.typtypmod, 'BaseName', format_type(t.typbasetype, t.typtypmod),
        'Array', t.typarray::int8,
        'Fields', (SELECT json_agg(json_build_object(
            'Name', attname, 'Type', atttypid::int8, 'Mod', atttypmod, 'TypeName', format_type(atttypid, atttypmod),
            'Collation', attcollation::int8
        ) ORDER BY attnum) FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped),
        'Labels', (SELECT json_agg(json_build_object('OID', e.oid::int8, 'Text', enumlabel, 'Writer', e.xmin::text::int8) ORDER BY enumsortorder)
            FROM pg_enum e WHERE enumtypid = t.oid),
        'Relation', t.typrelid::int8, 'Stamp', changes.stamp, 'Recent', changes.recent,
        'Parts', ARRAY(SELECT rngsubtype::int8 FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))
            || ARRAY(SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 ORDER BY attnum)
    )) FROM used_types JOIN pg_type t USING (oid) LEFT JOIN type_changes changes ON changes.owner = t.oid),
    'Collations', (SELECT json_object_agg(oid, json_build_object(
        'Provider', coalesce(f->>'collprovider', f->>'datlocprovider', 'c'),
        'Locale', coalesce(f->>'colllocale', f->>'colliculocale', f->>'collcollate', f->>'datlocale', f->>'daticulocale', f->>'datcollate'),
        'Tailored', coalesce(f->>'collicurules', f->>'daticurules') IS NOT NULL, 'Nondeterministic', f->>'collisdeterministic' = 'false',
        'Name', f->>'collname', 'SQL', oid::regcollation::text, 'Custom', oid >= 16384, 'Standard', standard,
        'Version', CASE WHEN oid = 100 OR f->>'collprovider' = 'i' THEN (
            SELECT pg_collation_actual_version(oid) FROM pg_collation WHERE collname = 'und-x-icu' AND oid < 16384) END
    )) FROM (
        SELECT oid, to_jsonb(c), standard FROM pg_collation c, LATERAL (SELECT collname IN ('und-x-icu', 'en_US') AND oid < 16384) AS s (standard)
        WHERE oid <> 100 AND collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding()))
            AND (standard OR oid >= 16384 OR oid IN (SELECT attcollation FROM columns
            UNION SELECT attcollation FROM used_types JOIN pg_type t USING (oid) JOIN pg_attribute ON attrelid = t.typrelid))
        UNION ALL SELECT 100, to_jsonb(d), false FROM pg_database d WHERE datname = current_database()
    ) AS collations (oid, f, standard))
)
