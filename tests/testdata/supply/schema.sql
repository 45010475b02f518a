-- A wholesaler, large enough to span several blocks, for decision-support queries of many joins.
CREATE TABLE countries (id int PRIMARY KEY, name char(12) NOT NULL, continent text NOT NULL);
CREATE TABLE vendors (id int PRIMARY KEY, name text NOT NULL, country int NOT NULL, balance numeric(12, 2) NOT NULL);
CREATE TABLE buyers (id int PRIMARY KEY, name varchar(30) NOT NULL, country int NOT NULL, trade char(10) NOT NULL,
    balance numeric(12, 2) NOT NULL, phone text NOT NULL);
CREATE TABLE goods (id int PRIMARY KEY, name text NOT NULL, brand char(8) NOT NULL, size int NOT NULL);
CREATE TABLE offers (good int, vendor int, stock int NOT NULL, cost numeric(12, 2) NOT NULL, PRIMARY KEY (good, vendor));
CREATE TABLE sales (id bigint PRIMARY KEY, buyer int NOT NULL, day date NOT NULL, urgency int NOT NULL, remark text);
CREATE TABLE lines (sale bigint, line int, good int NOT NULL, vendor int NOT NULL, quantity numeric(12, 2) NOT NULL,
    price numeric(12, 2) NOT NULL, rebate numeric(4, 2) NOT NULL, due date NOT NULL, sent date NOT NULL,
    carrier varchar(8) NOT NULL, returned bool NOT NULL, PRIMARY KEY (sale, line));
CREATE INDEX ON lines (good, vendor);

-- A repeatable number from 0 to n - 1.
CREATE FUNCTION pick(seed bigint, salt int, n int) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN (hashint8extended(seed, salt) & 2147483647) % n;
