UPDATE numbers SET b = NOT b;
INSERT INTO numbers VALUES (9, true, 5, 50, 500, 0.1, 0.1, 0.10, 0.1, 0.1000000000000000000000001);
UPDATE strings SET id = id + 100 WHERE id > 4;
INSERT INTO strings VALUES (8, 'Plain', 'PLAIN', 'z', '\x00', '12345678-9abc-def0-1234-56789abcdef0');
UPDATE times SET id = -id;
INSERT INTO times VALUES (8, '9999-12-31', '00:00:00.000001', '9999-12-31 23:59', '1883-11-18 12:00+00', '1 day -24 hours');
UPDATE others SET p = 50, m = 'fine' WHERE id < 3;
