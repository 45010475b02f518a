UPDATE accounts SET tier = 'enterprise', tags = tags || '{moved}' WHERE id % 10 = 2;
UPDATE events SET at = at + interval '40 days' WHERE id % 25 = 0;
DELETE FROM events WHERE id % 31 = 0;
UPDATE billing.lines SET quantity = quantity + 1 WHERE n = 2;
INSERT INTO users (id, account_id, uid, email) VALUES (81, 30, md5('81')::uuid, 'late@a.com');
