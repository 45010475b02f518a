-- The rows that are hidden from every role under a policy have trap = 0 and a secret that no cast accepts.
CREATE ROLE boss LOGIN PASSWORD 'boss' SUPERUSER;
CREATE ROLE keeper LOGIN PASSWORD 'keeper';
CREATE ROLE staff;
CREATE ROLE auditors;
CREATE ROLE alice LOGIN PASSWORD 'alice' IN ROLE staff;
CREATE ROLE bob LOGIN PASSWORD 'bob' NOINHERIT IN ROLE staff, auditors;
CREATE ROLE carol LOGIN PASSWORD 'carol' IN ROLE pg_read_all_data, pg_read_all_stats;
CREATE ROLE dave LOGIN PASSWORD 'dave' BYPASSRLS IN ROLE staff;
CREATE ROLE "Odd ""one"" =/" LOGIN PASSWORD 'Odd "one" =/';
CREATE ROLE "Erin" LOGIN PASSWORD 'Erin' IN ROLE auditors;
CREATE ROLE nobody LOGIN PASSWORD 'nobody';
CREATE ROLE pilaster LOGIN PASSWORD 'pilaster' ROLE nobody;
ALTER ROLE alice SET app.tenant = '1';
ALTER ROLE bob SET app.tenant = '2';
ALTER ROLE "Erin" SET search_path = vault, sales, public;
DO $$ BEGIN
    EXECUTE format('ALTER DATABASE %I OWNER TO keeper', current_database());
    EXECUTE format('ALTER DATABASE %I SET app.region = north', current_database());
    EXECUTE format('ALTER ROLE bob IN DATABASE %I SET app.tenant = 3', current_database());
    IF current_setting('server_version_num')::int >= 160000 THEN
        EXECUTE 'GRANT auditors TO alice WITH INHERIT false, SET true';
        EXECUTE 'GRANT keeper TO "Erin" WITH INHERIT false, SET false, ADMIN true';
        EXECUTE 'GRANT auditors TO dave WITH INHERIT true, SET false';
    END IF;
END $$;

CREATE SCHEMA sales AUTHORIZATION keeper;
CREATE SCHEMA vault AUTHORIZATION keeper;
CREATE SCHEMA alice AUTHORIZATION alice;
GRANT USAGE ON SCHEMA sales TO staff, auditors, "Odd ""one"" =/";
GRANT CREATE ON SCHEMA public TO keeper, alice;
REVOKE EXECUTE ON FUNCTION md5(text) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION md5(text) TO staff;
REVOKE SELECT ON pg_seclabels, pg_user FROM PUBLIC;

CREATE TABLE shape (id int PRIMARY KEY, tenant int, owner text, trap int, secret text, doc jsonb);
INSERT INTO shape SELECT i, i % 4, (ARRAY['ghost', 'alice', 'bob', 'staff'])[i % 4 + 1], i % 4, CASE i % 4 WHEN 0 THEN 'hush ' || i ELSE (i % 7)::text END,
    jsonb_build_object('n', CASE i % 4 WHEN 0 THEN to_jsonb('hush'::text) ELSE to_jsonb(i % 5) END) FROM generate_series(1, 120) i;
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY '{open,closed,by_column,owners_only,sales.orders,vault.orders,vault.gold,alice.open,tenants,owned,forced,no_policy,mixed,restrictive_only,
        by_member,by_exists,by_definer,by_caller,by_unreadable,looped,by_cast,by_subselect,parent}'::text[] LOOP
        EXECUTE format('CREATE TABLE %s (LIKE shape INCLUDING ALL); INSERT INTO %1$s SELECT * FROM shape; ALTER TABLE %1$s OWNER TO keeper', name);
    END LOOP;
END $$;
DELETE FROM alice.open WHERE id > 3;
DELETE FROM vault.orders WHERE id > 5;

GRANT SELECT ON alice.open TO alice;
SET ROLE keeper;
GRANT SELECT ON open, vault.orders, vault.gold TO PUBLIC;
GRANT SELECT ON sales.orders TO staff WITH GRANT OPTION;
GRANT SELECT, INSERT ON sales.orders TO "Odd ""one"" =/", "Erin", pilaster;
GRANT SELECT (id, tenant) ON by_column TO staff, "Odd ""one"" =/";
GRANT SELECT (trap, tableoid), UPDATE (secret) ON by_column TO alice;
GRANT SELECT (id, tenant, owner, trap, secret, doc) ON by_column TO auditors;
GRANT SELECT ON owners_only TO pg_database_owner;
GRANT SELECT ON tenants, owned, forced, no_policy, mixed, restrictive_only, by_member, by_exists, by_definer, by_caller, by_unreadable, looped, by_cast,
    by_subselect, parent TO PUBLIC;

CREATE TABLE members (name text, tenant int, PRIMARY KEY (name, tenant));
INSERT INTO members VALUES ('alice', 1), ('alice', 2), ('bob', 2), ('staff', 3), ('keeper', 1), ('Erin', 3);
GRANT SELECT ON members TO staff, auditors;
CREATE POLICY own ON members USING (name = current_user);

CREATE FUNCTION is_member(t int) RETURNS bool LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public
    AS 'SELECT EXISTS (SELECT FROM members WHERE name = session_user AND tenant = t)';
CREATE FUNCTION my_tenant() RETURNS int LANGUAGE sql STABLE RETURN nullif(current_setting('app.tenant', true), '')::int;
CREATE FUNCTION whoami() RETURNS text LANGUAGE sql SECURITY DEFINER
    AS $$ SELECT concat_ws(' ', current_user, session_user, has_table_privilege('closed', 'SELECT'), pg_has_role('staff', 'USAGE')) $$;
CREATE FUNCTION peek() RETURNS SETOF closed LANGUAGE sql STABLE SECURITY DEFINER AS 'SELECT * FROM public.closed WHERE tenant IN (SELECT tenant FROM public.members)';
CREATE FUNCTION secret_of(k int) RETURNS text LANGUAGE sql STABLE SECURITY DEFINER RETURN (SELECT secret FROM closed WHERE id = k AND id / 4 * 4 <> id);
CREATE FUNCTION search(pattern text) RETURNS SETOF closed LANGUAGE sql STABLE SECURITY DEFINER AS $$ SELECT * FROM public.closed WHERE owner ~ $1 AND trap > 0 $$;
CREATE FUNCTION peek_as_caller() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM closed';
CREATE FUNCTION gold_quoted() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM vault.gold';
CREATE FUNCTION gold_stored() RETURNS bigint LANGUAGE sql STABLE RETURN (SELECT count(*) FROM vault.gold);
CREATE FUNCTION all_forced() RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER SET row_security = off AS 'SELECT count(*) FROM public.forced';
CREATE FUNCTION count_open() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM open';
CREATE FUNCTION on_own_path() RETURNS bigint LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public RETURN count_open();
CREATE FUNCTION staff_only(int) RETURNS int LANGUAGE sql AS 'SELECT $1 + 1';
CREATE FUNCTION vault.twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
CREATE TYPE vault.mood AS ENUM ('sad', 'glad');
REVOKE EXECUTE ON FUNCTION staff_only FROM PUBLIC;
GRANT EXECUTE ON FUNCTION staff_only TO staff;

CREATE POLICY tenant ON tenants USING (tenant = current_setting('app.tenant')::int);
CREATE POLICY own ON owned FOR SELECT USING (owner = current_user);
CREATE POLICY writes ON owned FOR UPDATE USING (true);
CREATE POLICY few ON forced USING (tenant = 1);
CREATE POLICY staff ON mixed TO staff USING (tenant = 1);
CREATE POLICY audit ON mixed TO auditors, "Odd ""one"" =/" USING (tenant IN (2, 3) AND current_setting('app.region') = 'north');
CREATE POLICY early ON mixed AS RESTRICTIVE TO staff, auditors USING (id < 60);
CREATE POLICY checked ON mixed WITH CHECK (true);
CREATE POLICY early ON restrictive_only AS RESTRICTIVE USING (id < 60);
CREATE POLICY member ON by_member USING (tenant IN (SELECT tenant FROM members));
CREATE POLICY member ON by_exists USING (EXISTS (SELECT FROM members m WHERE m.tenant = by_exists.tenant) OR id = 1);
CREATE POLICY member ON by_definer USING (is_member(tenant));
CREATE POLICY caller ON by_caller USING (tenant = my_tenant() OR pg_has_role('auditors', 'MEMBER') AND tenant = 3);
CREATE POLICY other ON by_unreadable USING (id IN (SELECT id FROM closed WHERE tenant = 1));
CREATE POLICY loop ON looped USING (id IN (SELECT id FROM looped));
CREATE POLICY text ON by_cast USING (doc ->> 'n' ~ '^\d$');
CREATE POLICY once ON by_subselect USING (tenant = (SELECT my_tenant()));

CREATE TABLE child (extra int, PRIMARY KEY (id)) INHERITS (parent);
INSERT INTO child SELECT id + 1000, tenant, owner, trap, secret, doc, 7 FROM open;
CREATE POLICY tenant ON parent USING (tenant = 1);
CREATE POLICY tenant ON child USING (tenant = 2);
GRANT SELECT ON child TO auditors;
CREATE TABLE parted (LIKE open INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (50);
CREATE TABLE parted_high PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM open;
GRANT SELECT ON parted TO staff;
GRANT SELECT ON parted_low TO auditors;
CREATE POLICY tenant ON parted USING (tenant <> 0);
DO $$ DECLARE name regclass; BEGIN
    FOR name IN SELECT polrelid FROM pg_policy UNION SELECT 'no_policy'::regclass LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name);
    END LOOP;
END $$;
ALTER TABLE forced FORCE ROW LEVEL SECURITY;

CREATE VIEW of_closed AS SELECT * FROM closed;
CREATE VIEW of_gold AS SELECT * FROM vault.gold WHERE vault.twice(id) < 50;
CREATE VIEW of_owned AS SELECT * FROM owned;
CREATE VIEW of_forced AS SELECT * FROM forced;
CREATE VIEW of_function AS SELECT * FROM open WHERE staff_only(id) > 100;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM closed WHERE owner = current_user;
CREATE VIEW barrier_joined WITH (security_barrier) AS SELECT c.* FROM closed c JOIN members m ON m.tenant = c.tenant AND m.name = session_user;
CREATE VIEW barrier_nested WITH (security_barrier = on) AS
    SELECT id, tenant, owner, trap, (SELECT secret FROM open o WHERE o.id = c.id) AS secret, doc FROM closed c WHERE tenant > 0;
CREATE VIEW by_setting WITH (security_barrier) AS SELECT id AS key FROM closed WHERE tenant = current_setting('app.tenant')::int;
CREATE VIEW by_pattern WITH (security_barrier) AS SELECT id AS key FROM closed WHERE owner ~ current_setting('app.region');
GRANT SELECT ON by_setting, by_pattern TO PUBLIC;
CREATE VIEW invoker AS SELECT * FROM by_member;
CREATE VIEW over_invoker AS SELECT * FROM invoker;
CREATE VIEW some_columns AS SELECT * FROM closed;
GRANT SELECT ON of_closed, of_gold, of_owned, of_forced, of_function, barrier, barrier_joined, barrier_nested, invoker, over_invoker TO PUBLIC;
GRANT SELECT (id, tenant) ON some_columns TO staff;
DO $$ BEGIN
    IF current_setting('server_version_num')::int >= 150000 THEN
        EXECUTE 'ALTER VIEW invoker SET (security_invoker = true)';
    END IF;
END $$;
CREATE MATERIALIZED VIEW stored AS SELECT * FROM closed;
CREATE SEQUENCE counter;

SET ROLE alice;
CREATE VIEW by_alice AS SELECT * FROM by_member;
CREATE VIEW beyond_alice AS SELECT * FROM closed;
GRANT SELECT ON by_alice, beyond_alice TO PUBLIC;
RESET ROLE;
