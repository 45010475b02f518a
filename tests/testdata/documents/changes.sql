UPDATE events SET body = jsonb_set(body, '{user,id}', '99') - 'at', client = NULL WHERE id % 11 = 0;
UPDATE events SET body = '[1, {"kind": "click"}]', raw = ' 7 ', during = 'empty' WHERE id % 101 = 0;
DELETE FROM events WHERE id % 13 = 0;
