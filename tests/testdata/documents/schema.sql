CREATE TABLE events (id int PRIMARY KEY, body jsonb, raw json, client inet, net cidr, during tstzrange, seats int4range, opens timetz);
