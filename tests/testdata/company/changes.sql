UPDATE people SET pay = pay * 1.1 WHERE team = 1;
UPDATE people SET team = 3 WHERE id = 6;
DELETE FROM people WHERE id = 8;
INSERT INTO people VALUES (9, 'Ines', NULL, 9, 330, '2024-06-30');
DELETE FROM hours WHERE person IS NULL;
INSERT INTO hours VALUES (9, 'dome', 6);
UPDATE teams SET budget = NULL WHERE id = 2;
