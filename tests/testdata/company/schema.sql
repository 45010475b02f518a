CREATE TABLE teams (id int PRIMARY KEY, name text NOT NULL, budget numeric(10, 2));
CREATE TABLE people (id int PRIMARY KEY, name text NOT NULL, team int, boss int, pay numeric(8, 2), hired date);
CREATE TABLE hours (person int, project text, worked int);
ALTER TABLE hours REPLICA IDENTITY FULL;
