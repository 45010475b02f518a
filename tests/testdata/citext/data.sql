INSERT INTO people VALUES (1, 'Ann@Example.com', 'ann@example.com', '{A,b}'), (2, 'ann@example.COM', 'Ann', '{a,B}'),
    (3, 'bob@example.com', 'Bob', '{}'), (4, NULL, NULL, NULL), (5, 'Émile@example.com', 'Émile', '{É}'), (6, 'Zed@x', 'Zed', NULL), (7, '', '', '{""}');
INSERT INTO logins VALUES ('ANN@EXAMPLE.COM', 1), ('émile@example.com', 2), ('nobody', 3);
