SELECT set_config('app.tenant', '7', true), current_setting('app.tenant');
SELECT current_setting('app.tenant') FROM (SELECT set_config('app.tenant', '8', true)) s;
WITH s AS MATERIALIZED (SELECT set_config('app.tenant', '9', true)) SELECT current_setting('app.tenant') FROM s;
SELECT set_config('work_mem', NULL, true), current_setting('default_statistics_target'), current_setting('max_connections')::int > 0, current_setting('wal_block_size');
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid), deptype FROM pg_depend WHERE refobjid IN ('accounts'::regclass, 'billing.lines'::regclass) AND classid <> ALL ('{pg_type,pg_trigger,pg_publication_rel}'::regclass[]) AND deptype <> 'i';
SELECT pg_describe_object('pg_type'::regclass, 'billing.state'::regtype, 0), pg_describe_object('pg_proc'::regclass, 'dollars'::regproc, 0), pg_describe_object('pg_namespace'::regclass, 'billing'::regnamespace, 0), pg_describe_object('pg_class'::regclass, 1, 0);
SELECT typname, typname[1], typname[40], typname[64] FROM pg_type WHERE typname[0] = '_' AND typelem = 'tier'::regtype;
