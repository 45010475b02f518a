-- The SQL of the source's objects: a key, whether printing it would wait for a lock, the plain and pretty texts, and a version.
-- $1 lists the relations that are locked against readers. The objects are dealt into $2 shares, of which $3 is read.
WITH RECURSIVE relations AS MATERIALIZED (
    SELECT oid, relkind, relpartbound FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't' AND relnamespace <> 99
), family (oid) AS (
    SELECT unnest($1::oid[]) UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = oid
), locked (oid) AS MATERIALIZED (
    SELECT oid FROM family
    UNION SELECT indrelid FROM pg_index WHERE indexrelid = ANY ($1)
    UNION SELECT coalesce(r.ev_class, d.objid) FROM pg_depend d LEFT JOIN pg_rewrite r ON r.oid = d.objid AND d.classid = r.tableoid
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY ($1) AND d.classid = ANY ('{pg_rewrite,pg_proc,pg_policy}'::regclass[])
), functions AS MATERIALIZED (
    SELECT * FROM pg_proc WHERE oid >= 16384 AND pronamespace NOT IN (SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_temp_')
), items (kind, oid, owner, position, tree) AS (
    SELECT 'view', oid, oid, 0, NULL::pg_node_tree FROM relations WHERE relkind IN ('v', 'm')
    UNION ALL SELECT 'partition key', oid, oid, 0, NULL FROM relations WHERE relkind = 'p'
    UNION ALL SELECT 'partition constraint', oid, oid, 0, NULL FROM relations WHERE relpartbound IS NOT NULL
    UNION ALL SELECT 'relpartbound', oid, oid, 0, relpartbound FROM relations WHERE relpartbound IS NOT NULL
    UNION ALL SELECT 'partexprs', partrelid, partrelid, 0, partexprs FROM pg_partitioned_table
        WHERE partexprs IS NOT NULL AND partrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT 'adbin', oid, adrelid, 0, adbin FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT 'index', indexrelid, indrelid, n, NULL FROM pg_index, generate_series(0, indnatts) n WHERE indrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT kind, indexrelid, indrelid, 0, tree FROM pg_index, LATERAL (VALUES ('indexprs', indexprs), ('indpred', indpred)) part (kind, tree)
        WHERE tree IS NOT NULL AND indrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT kind, oid, conrelid, 0, conbin FROM pg_constraint, LATERAL (VALUES ('constraint'), ('conbin')) part (kind)
        WHERE oid >= 16384 AND (conrelid = 0 OR conrelid IN (SELECT oid FROM relations)) AND (kind = 'constraint' OR conbin IS NOT NULL)
    UNION ALL SELECT kind, oid, polrelid, 0, tree FROM pg_policy, LATERAL (VALUES ('polqual', polqual), ('polwithcheck', polwithcheck)) part (kind, tree)
        WHERE tree IS NOT NULL AND polrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT 'type', atttypid, 0, atttypmod, NULL FROM pg_attribute
        WHERE attrelid >= 16384 AND atttypid >= 16384 AND atttypmod > 0 GROUP BY atttypid, atttypmod
    UNION ALL SELECT 'typdefaultbin', oid, 0, 0, typdefaultbin FROM pg_type WHERE oid >= 16384 AND typdefaultbin IS NOT NULL
    UNION ALL SELECT kind, oid, oid, 0, NULL FROM functions, unnest('{arguments,identity arguments,result}'::text[]) kind
    UNION ALL SELECT 'function', oid, oid, 0, NULL FROM functions WHERE prokind <> 'a'
    UNION ALL SELECT 'prosqlbody', oid, oid, 0, NULL FROM functions WHERE prosqlbody IS NOT NULL
    UNION ALL SELECT 'proargdefaults', oid, 0, 0, proargdefaults FROM functions WHERE proargdefaults IS NOT NULL
    UNION ALL SELECT 'default', oid, 0, n, NULL FROM functions, generate_series(1, coalesce(cardinality(proallargtypes), pronargs)) n WHERE pronargdefaults > 0
)
SELECT concat_ws(' ', kind, nullif(position, 0), oid), waits, texts[1], texts[2], coalesce(CASE kind
    WHEN 'view' THEN (SELECT xmin::text FROM pg_rewrite WHERE ev_class = owner AND rulename = '_RETURN')
    WHEN 'prosqlbody' THEN (SELECT xmin::text FROM pg_proc p WHERE p.oid = owner)
    WHEN 'polqual' THEN ( -- with the names that it prints, so that a text which is kept never means other columns
        SELECT p.xmin::text || md5(string_agg(concat_ws('.', relnamespace::regnamespace, relname, attname), ' ' ORDER BY refobjid, refobjsubid))
        FROM pg_policy p JOIN pg_depend ON classid = p.tableoid AND objid = p.oid AND refclassid = 'pg_class'::regclass
            JOIN pg_class c ON c.oid = refobjid LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
        WHERE p.oid = items.oid GROUP BY p.xmin::text)
END, '')
FROM items, LATERAL (SELECT owner IN (SELECT oid FROM locked) OR kind LIKE 'pol%' AND items.oid IN (SELECT oid FROM locked) AS waits) w, LATERAL (
    SELECT array_agg(CASE kind
        WHEN 'view' THEN pg_get_viewdef(oid, pretty)
        WHEN 'partition key' THEN pg_get_partkeydef(oid)
        WHEN 'partition constraint' THEN pg_get_partition_constraintdef(oid)
        WHEN 'index' THEN pg_get_indexdef(oid, position, pretty)
        WHEN 'constraint' THEN pg_get_constraintdef(oid, pretty)
        WHEN 'type' THEN format_type(oid, position)
        WHEN 'arguments' THEN pg_get_function_arguments(oid)
        WHEN 'identity arguments' THEN pg_get_function_identity_arguments(oid)
        WHEN 'default' THEN pg_get_function_arg_default(oid, position)
        WHEN 'result' THEN pg_get_function_result(oid)
        WHEN 'function' THEN pg_get_functiondef(oid)
        WHEN 'prosqlbody' THEN pg_get_function_sqlbody(oid)
        ELSE pg_get_expr(tree, owner, pretty)
    END ORDER BY pretty) AS texts
    FROM (VALUES (false), (true)) form (pretty) WHERE NOT waits
) printed
WHERE (hashoid(owner) & 2147483647) % $2 = $3
