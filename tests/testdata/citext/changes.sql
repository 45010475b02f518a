UPDATE logins SET mail = 'NOBODY' WHERE visits = 3;
INSERT INTO people VALUES (8, 'BOB@example.com', 'B', '{c}');
