CREATE TYPE mood AS ENUM ('first', 'last');

CREATE TABLE plain (id int PRIMARY KEY, amount bigint NOT NULL, mood mood, body text);
ALTER TABLE plain ALTER body SET STORAGE EXTERNAL;

CREATE TABLE scattered (LIKE plain INCLUDING STORAGE, token uuid NOT NULL DEFAULT gen_random_uuid(),
    CONSTRAINT scattered_key PRIMARY KEY (token), UNIQUE (id));

CREATE TABLE bag (LIKE plain INCLUDING STORAGE);
ALTER TABLE bag REPLICA IDENTITY FULL;

CREATE TABLE parted (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (1000);
CREATE TABLE high PARTITION OF parted DEFAULT;

-- Its amounts balance those of the other tables.
CREATE TABLE journal (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, amount numeric NOT NULL);

CREATE TABLE clock (id int PRIMARY KEY, ticks bigint NOT NULL);
INSERT INTO clock VALUES (1, 0);

-- Runs a statement on one of the columns that migrations have added to a table, if it has any.
CREATE PROCEDURE on_extra(ledger text, choice int, statement text) LANGUAGE plpgsql AS $$
DECLARE
    extra text := (SELECT attname FROM pg_attribute WHERE attrelid = ledger::regclass AND attname ~ '^x\d' ORDER BY md5(attname || choice) LIMIT 1);
BEGIN
    IF extra IS NOT NULL THEN
        EXECUTE format(statement, ledger, extra);
    END IF;
END $$;

CREATE PROCEDURE relabel(label text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TYPE mood RENAME VALUE %L TO %L', enum_first(NULL::mood), label);
END $$;
