CREATE SCHEMA billing;
CREATE TYPE tier AS ENUM ('free', 'team', 'business', 'enterprise');
CREATE TYPE billing.state AS ENUM ('draft', 'open', 'paid', 'void');
CREATE TYPE place AS (city text, country char(2));
CREATE DOMAIN email AS varchar(80) CHECK (VALUE LIKE '%@%');
CREATE DOMAIN cents AS bigint;
CREATE DOMAIN rate AS numeric(5,4) CHECK (VALUE BETWEEN 0 AND 1);
CREATE TABLE accounts (
  id int PRIMARY KEY, parent_id int REFERENCES accounts, name text NOT NULL, tier tier NOT NULL, region char(4), office place,
  discount rate, tags text[] NOT NULL DEFAULT '{}', settings jsonb, created_at timestamptz NOT NULL, closed_on date
);
CREATE TABLE users (
  id bigint PRIMARY KEY, account_id int NOT NULL REFERENCES accounts, uid uuid NOT NULL UNIQUE, email email NOT NULL, "fullName" varchar(40),
  admin boolean, roles int[], born date, last_seen timestamp(3), ip inet, avatar bytea, score real
);
CREATE TABLE billing.invoices (
  id int PRIMARY KEY, account_id int NOT NULL REFERENCES accounts, state billing.state NOT NULL, issued date NOT NULL, period daterange,
  terms interval, total cents NOT NULL, tax numeric(10,2), currency char(3) NOT NULL, reference text
);
CREATE TABLE billing.lines (
  invoice_id int REFERENCES billing.invoices, n smallint, sku varchar(12) NOT NULL, quantity int NOT NULL, price numeric(8,2) NOT NULL,
  amount numeric GENERATED ALWAYS AS (quantity * price) STORED, PRIMARY KEY (invoice_id, n)
);
CREATE TABLE events (id bigint, at timestamptz, user_id bigint, kind text NOT NULL, ms float8, props jsonb, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
CREATE TABLE events_q1 PARTITION OF events FOR VALUES FROM ('2024-01-01 00:00+00') TO ('2024-04-01 00:00+00');
CREATE TABLE events_q2 PARTITION OF events FOR VALUES FROM ('2024-04-01 00:00+00') TO ('2024-07-01 00:00+00') PARTITION BY HASH (id);
CREATE TABLE events_q2_a PARTITION OF events_q2 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_q2_b PARTITION OF events_q2 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE TABLE unused (id int PRIMARY KEY, at timestamptz, note text);
CREATE VIEW open_accounts AS SELECT * FROM accounts WHERE closed_on IS NULL;
CREATE VIEW billing.revenue AS
  SELECT a.id AS account_id, a.tier, date_trunc('month', issued)::date AS month, sum(total) / 100.0 AS amount, count(*) AS invoices
  FROM open_accounts a JOIN billing.invoices i ON i.account_id = a.id WHERE state = 'paid' GROUP BY 1, 2, 3;
CREATE VIEW billing.growth AS
  SELECT *, amount - lag(amount) OVER (PARTITION BY account_id ORDER BY month) AS change FROM billing.revenue;
CREATE VIEW contacts AS
  SELECT a.id, a.name, (SELECT email FROM users u WHERE u.account_id = a.id AND admin) AS admin_email FROM accounts a;
CREATE FUNCTION dollars(amount cents, digits int DEFAULT 2) RETURNS numeric IMMUTABLE RETURN round(amount / 100.0, digits);
CREATE FUNCTION ratio(a numeric, b numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT CASE WHEN b <> 0 THEN a / b END';
CREATE FUNCTION owner(a accounts) RETURNS email LANGUAGE sql STABLE AS 'SELECT email FROM users WHERE account_id = a.id ORDER BY id LIMIT 1';
CREATE FUNCTION members(account int) RETURNS SETOF users LANGUAGE sql STABLE AS 'SELECT * FROM users WHERE account_id = account ORDER BY id';
CREATE FUNCTION activity(since timestamptz, VARIADIC kinds text[]) RETURNS TABLE (day date, n bigint) LANGUAGE sql STABLE
  AS 'SELECT at::date, count(*) FROM events WHERE at >= since AND kind = ANY (kinds) GROUP BY 1';
CREATE FUNCTION shown(cents) RETURNS text RETURN dollars($1)::text;
CREATE FUNCTION shown(bigint) RETURNS text RETURN $1::text;
CREATE FUNCTION label(r billing.revenue) RETURNS text RETURN r.tier::text || r.invoices;
