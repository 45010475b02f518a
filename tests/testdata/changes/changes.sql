UPDATE keyed SET n = n + 1 WHERE id % 5 = 0;
UPDATE keyed SET n = n + 1 WHERE id % 10 = 0;
UPDATE keyed SET id = -id WHERE id % 100 = 0;
DELETE FROM keyed WHERE id % 3 = 0;
INSERT INTO keyed VALUES (3, 0, 'the key of a deleted row'), (100, 0, 'the key of a moved row'), (30000, 0, 'short-lived');
DELETE FROM keyed WHERE id = 30000;
UPDATE compound SET tenant = tenant || ' moved' WHERE n % 4 = 0;
DELETE FROM compound WHERE n % 5 = 0;

-- The source leaves out large values that an update keeps.
UPDATE toasted SET n = 1;
UPDATE toasted SET n = 2 WHERE id <= 2;
UPDATE toasted SET id = id + 10 WHERE id IN (2, 3);
UPDATE toasted SET body = NULL WHERE id = 4;
UPDATE toasted SET body = repeat('new', 3000) WHERE id = 5;
UPDATE toasted SET n = 3 WHERE id IN (4, 5);

-- Exactly one of several equal rows goes, and rows that only compare equal are told apart.
DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless WHERE n IS NULL);
DELETE FROM keyless WHERE amount::text = '1.00';
UPDATE keyless SET n = 11 WHERE ctid = (SELECT min(ctid) FROM keyless WHERE n = 1);
DELETE FROM keyless WHERE f::text = '-0';
UPDATE keyless SET n = 33 WHERE n = 3;

UPDATE by_index SET id = id + 100 WHERE id <= 3;
UPDATE by_index SET code = 'new ' || code WHERE id IN (4, 101);
DELETE FROM by_index WHERE id = 5;
UPDATE keyed_full SET id = id + 100, n = NULL WHERE id <= 3;
DELETE FROM keyed_full WHERE id IN (4, 101);

INSERT INTO emptied VALUES (11);
TRUNCATE emptied;
INSERT INTO emptied VALUES (1), (11);

UPDATE holes SET n = 21 WHERE id = 2;
UPDATE "Odd Schema"."quote""d; table" SET "Two Words" = NULL WHERE "select" = 2;
UPDATE parted SET year = year + 3 WHERE id % 2 = 0;
UPDATE parent SET n = n + 1 WHERE id = 1;
