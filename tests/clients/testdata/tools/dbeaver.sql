SET application_name = 'DBeaver - Metadata';
SELECT current_schema(), session_user = current_user;
SHOW search_path;
SELECT db.oid, db.datname, db.datallowconn, db.datistemplate, db.dattablespace FROM pg_catalog.pg_database db WHERE datname = current_database();
SELECT * FROM pg_catalog.pg_settings WHERE name = 'nothing';
SELECT string_agg(word, ',' ORDER BY word) FROM pg_catalog.pg_get_keywords() WHERE word <> ALL ('{a,abs,absolute}'::text[]);
SELECT n.oid, n.*, d.description FROM pg_catalog.pg_namespace n
    LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = n.oid AND d.objsubid = 0 AND d.classoid = 'pg_namespace'::regclass
WHERE nspname <> 'information_schema' ORDER BY nspname;
SELECT * FROM pg_catalog.pg_enum WHERE 1 <> 1 LIMIT 1;
SELECT reltype FROM pg_catalog.pg_class WHERE 1 <> 1 LIMIT 1;
SELECT c.oid, c.*, pg_catalog.pg_get_expr(c.relpartbound, c.oid) FROM pg_catalog.pg_class c WHERE false;
SELECT t.oid, t.typname, t.typinput, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) AS base_type_name FROM pg_catalog.pg_type t
    LEFT OUTER JOIN pg_catalog.pg_type et ON et.oid = t.typelem LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid
WHERE t.typname IS NOT NULL AND (c.relkind IS NULL OR c.relkind = 'c') AND (et.typcategory IS NULL OR et.typcategory <> 'C') AND t.typnamespace IN (11, 2200);
SELECT c.relname, a.*, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true) AS def_value, dsc.description, dep.objid
FROM pg_catalog.pg_attribute a INNER JOIN pg_catalog.pg_class c ON a.attrelid = c.oid
    LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON a.attrelid = ad.adrelid AND a.attnum = ad.adnum
    LEFT OUTER JOIN pg_catalog.pg_description dsc ON c.oid = dsc.objoid AND a.attnum = dsc.objsubid
    LEFT OUTER JOIN pg_depend dep ON dep.refobjid = a.attrelid AND dep.deptype = 'i' AND dep.refobjsubid = a.attnum AND dep.classid = dep.refclassid
WHERE NOT a.attisdropped AND c.relkind NOT IN ('i', 'I', 'c') AND c.oid = 'sales.orders'::regclass ORDER BY a.attnum;
SELECT c.oid, c.conname, c.conkey, t.relname, rt.relnamespace, CASE WHEN c.contype = 'c' THEN "substring"(pg_get_constraintdef(c.oid), 7) END
FROM pg_catalog.pg_constraint c INNER JOIN pg_catalog.pg_class t ON t.oid = c.conrelid LEFT OUTER JOIN pg_catalog.pg_class rt ON rt.oid = c.confrelid
WHERE t.relnamespace = 2200 ORDER BY c.oid;
SELECT i.indkey, i.indclass, i.indoption, c.relname, pg_catalog.pg_get_expr(i.indexprs, i.indrelid, true),
    pg_catalog.pg_relation_size(i.indexrelid) >= 0, pg_catalog.pg_stat_get_numscans(i.indexrelid) >= 0
FROM pg_catalog.pg_index i INNER JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = 'customers'::regclass ORDER BY c.relname;
SELECT c.oid, pg_catalog.pg_total_relation_size(c.oid) > 0 FROM pg_class c WHERE c.relnamespace = 2200 AND relkind = 'r';
SELECT t.oid, t.*, pg_tablespace_location(t.oid) FROM pg_catalog.pg_tablespace t ORDER BY t.oid;
SELECT i.*, c.relnamespace FROM pg_catalog.pg_inherits i, pg_catalog.pg_class c WHERE c.oid = i.inhrelid;
SELECT p.oid, p.proname, pg_catalog.pg_get_expr(p.proargdefaults, 0) FROM pg_catalog.pg_proc p WHERE p.pronamespace = 2200;
SELECT * FROM pg_catalog.pg_event_trigger;
SELECT * FROM pg_catalog.pg_policies;
SELECT * FROM pg_catalog.pg_default_acl;
SELECT pg_catalog.pg_encoding_to_char(encoding), pg_database_size(oid) > 0 FROM pg_database WHERE datname = current_database();
