UPDATE people SET handle = 'renamed' WHERE n IN (2, 8000);
UPDATE people SET id = md5('moved')::uuid WHERE n = 3;
DELETE FROM people WHERE n = 4;
UPDATE settings SET value = -value WHERE tenant = 2;
DELETE FROM tags WHERE ctid = (SELECT min(ctid) FROM tags WHERE tag = 'tag5');
INSERT INTO tags VALUES ('tag6'), (NULL);
UPDATE visits SET id = md5('moved' || n)::uuid WHERE n IN (1, 2);
ALTER TABLE tokens DROP COLUMN IF EXISTS gone;
ALTER TABLE logs DROP COLUMN IF EXISTS gone, DROP COLUMN level, ADD COLUMN level int DEFAULT 7;
