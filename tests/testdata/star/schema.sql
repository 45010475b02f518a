CREATE TABLE shops (id int PRIMARY KEY, region text, open boolean, rate numeric(4, 2));
CREATE TABLE tags (shop int, tag text);
ALTER TABLE tags REPLICA IDENTITY FULL;
CREATE TABLE sales (id int PRIMARY KEY, shop int, sold timestamp, n int, price numeric(8, 2), loose numeric, note text);
