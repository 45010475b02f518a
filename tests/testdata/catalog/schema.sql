CREATE SCHEMA sales;
CREATE SCHEMA "Odd Name";
COMMENT ON SCHEMA sales IS 'Orders and what follows from them';
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE sales.unused AS ENUM ('x', 'y');
CREATE TYPE address AS (street text, zip int);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE DOMAIN positive AS numeric(10, 2) DEFAULT 1 CHECK (VALUE > 0);
CREATE DOMAIN code AS varchar(8) NOT NULL;
CREATE SEQUENCE ticket START 100 INCREMENT 5;

CREATE TABLE customers (
    id serial PRIMARY KEY,
    name varchar(40) NOT NULL,
    email text COLLATE "C" UNIQUE,
    feeling mood DEFAULT 'ok',
    moods mood[],
    home address,
    tags text[] DEFAULT '{}',
    doc jsonb,
    uid uuid,
    joined timestamptz(3) NOT NULL DEFAULT now(),
    CONSTRAINT named CHECK (length(name) > 0 AND name <> 'public.customers')
);
COMMENT ON TABLE customers IS E'People who buy\n\tand a \\ backslash';
COMMENT ON COLUMN customers.name IS 'As they spell it';
CREATE INDEX customers_lower ON customers (lower(name) DESC, id) INCLUDE (email) WHERE feeling <> 'sad';
CREATE INDEX customers_tags ON customers USING gin (tags);

CREATE TABLE sales.orders (
    id bigint GENERATED ALWAYS AS IDENTITY (START 10),
    gone int,
    customer int NOT NULL REFERENCES customers ON DELETE CASCADE,
    placed date NOT NULL,
    total positive,
    doubled numeric GENERATED ALWAYS AS (total * 2) STORED,
    label code DEFAULT 'new',
    wait interval day to second(2),
    flags bit(3),
    grade char(2),
    ratio float8,
    photo bytea,
    paid boolean,
    PRIMARY KEY (id),
    UNIQUE (placed, id)
);
ALTER TABLE sales.orders DROP COLUMN gone;
CREATE TABLE sales.lines (
    order_id bigint, placed date, n smallint, amount numeric(12, 3),
    PRIMARY KEY (order_id, n),
    FOREIGN KEY (order_id, placed) REFERENCES sales.orders (id, placed) MATCH FULL ON UPDATE RESTRICT DEFERRABLE
);
CREATE TABLE "Odd Name"."Mixed ""Case""" ("select" int PRIMARY KEY, "a.b" text, kind regclass, kinds regtype) WITH (fillfactor = 70);

CREATE TABLE events (at date, id int, note text, PRIMARY KEY (at, id)) PARTITION BY RANGE (at);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE TABLE animals (id int PRIMARY KEY, name text);
CREATE TABLE dogs (breed text, PRIMARY KEY (id)) INHERITS (animals);

CREATE FUNCTION net(amount numeric, rate numeric DEFAULT 0.2) RETURNS numeric IMMUTABLE RETURN round(amount * (1 - rate), 2);
CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql IMMUTABLE STRICT AS 'SELECT $1 + $1';
CREATE FUNCTION twice(text) RETURNS text LANGUAGE sql AS $$SELECT coalesce($1, '?') || coalesce($1, '?');$$;
CREATE FUNCTION never_null(int) RETURNS int LANGUAGE sql STRICT AS 'SELECT coalesce($1, 0)';
CREATE FUNCTION sales.spent(who int) RETURNS numeric LANGUAGE sql STABLE AS 'SELECT sum(total) FROM sales.orders WHERE customer = who';
CREATE FUNCTION name_of(id int) RETURNS text LANGUAGE sql STABLE AS 'SELECT name FROM customers c WHERE c.id = name_of.id';
CREATE FUNCTION latest(who int) RETURNS date LANGUAGE sql SET search_path = sales, public AS 'SELECT placed FROM orders WHERE customer = who ORDER BY placed DESC';
CREATE FUNCTION orders_of(who int) RETURNS SETOF sales.orders LANGUAGE sql STABLE AS 'SELECT * FROM sales.orders WHERE customer = who ORDER BY id';
CREATE FUNCTION top(n int) RETURNS TABLE (who int, spent numeric) STABLE
BEGIN ATOMIC
    SELECT customer, sum(total) FROM sales.orders GROUP BY 1 ORDER BY 2 DESC LIMIT n;
END;
CREATE FUNCTION evens(upto int) RETURNS SETOF bigint LANGUAGE sql STRICT AS 'SELECT generate_series(0, upto, 2)';
CREATE FUNCTION pairs() RETURNS SETOF int[] LANGUAGE sql AS 'VALUES (ARRAY[1, 2]), (ARRAY[3])';
CREATE FUNCTION split(n int, OUT tens int, OUT ones int) LANGUAGE sql AS 'SELECT n / 10, n % 10';
CREATE FUNCTION anything() RETURNS record LANGUAGE sql AS $$SELECT 1, 'one'::text$$;
CREATE FUNCTION larger(anyelement, anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT greatest($1, $2)';
CREATE FUNCTION total(VARIADIC parts int[]) RETURNS bigint LANGUAGE sql AS 'SELECT sum(part) FROM unnest(parts) part';
CREATE FUNCTION cheer(m mood) RETURNS mood LANGUAGE sql AS $$SELECT CASE m WHEN 'sad' THEN 'ok'::mood ELSE 'happy' END$$;
CREATE FUNCTION zip_of(a address) RETURNS int LANGUAGE sql AS 'SELECT a.zip';
CREATE FUNCTION greeting(c customers) RETURNS text LANGUAGE sql AS $$SELECT 'Dear ' || c.name$$;
CREATE FUNCTION lower(int) RETURNS int LANGUAGE sql AS 'SELECT twice($1) - 1';
CREATE FUNCTION scaled(n positive, OUT passed text, OUT returned positive) LANGUAGE sql AS 'SELECT n::text, 3';
CREATE FUNCTION count_moods(VARIADIC list mood[]) RETURNS int RETURN cardinality(list);
CREATE FUNCTION procedural() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
COMMENT ON FUNCTION net IS 'Without tax';

CREATE VIEW spending (who, "Name", spent) AS
    SELECT c.id, c.name, sum(o.total) FROM customers c LEFT JOIN sales.orders o ON o.customer = c.id GROUP BY c.id;
CREATE VIEW sales.best AS
    SELECT who, net(spent) AS net, rank() OVER (ORDER BY spent DESC NULLS LAST), 'x' AS literal, NULL::int AS nothing FROM spending WHERE spent > 5;
CREATE VIEW cheerful AS
    WITH glad AS (SELECT * FROM customers WHERE feeling IN ('ok', 'happy') AND name NOT IN ('a', 'b'))
    SELECT id, cheer(feeling), (home).zip, 'customers'::regclass AS kind, 2.5::positive AS price FROM glad
    UNION ALL SELECT id, NULL, NULL, NULL, NULL FROM ONLY animals;
CREATE RECURSIVE VIEW counting (n) AS VALUES (1) UNION ALL SELECT n + 1 FROM counting WHERE n < 5;
CREATE VIEW own_tables AS SELECT table_name FROM information_schema.tables WHERE table_schema = 'sales';
COMMENT ON VIEW spending IS 'By customer';
