CREATE EXTENSION citext;
CREATE TABLE people (id uuid PRIMARY KEY, n int NOT NULL, handle text, grade char(4));
CREATE TABLE posts (id uuid PRIMARY KEY, author uuid, n int NOT NULL);
CREATE TABLE settings (tenant int, name text, value int, PRIMARY KEY (tenant, name));
CREATE TABLE grades (grade char(6) PRIMARY KEY, handle citext);
CREATE TABLE tags (tag text);
ALTER TABLE tags REPLICA IDENTITY FULL;
CREATE TABLE fares (id int PRIMARY KEY, fare numeric(8, 2), tip numeric(8, 2), fine numeric(8, 3), km float8);
