CREATE EXTENSION citext;
CREATE TABLE people (id int PRIMARY KEY, mail citext, name text, aliases citext[]);
CREATE TABLE logins (mail citext PRIMARY KEY, visits int);
