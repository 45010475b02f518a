INSERT INTO customers VALUES
    (1, 'Ann', 'ann@example.com', 'happy', '{sad,ok}', '(High St,12345)', '{a,"b c"}', '{"a": [1, 2.50]}', '00000000-0000-4000-8000-000000000001', '2024-01-02 03:04:05.678+00'),
    (2, 'Bob', NULL, 'sad', NULL, NULL, '{}', NULL, NULL, '2024-06-01 00:00+02'),
    (3, 'Çelik', 'c@example.com', NULL, '{}', '(,7)', NULL, 'null', NULL, '1999-12-31 23:59:59+00');
INSERT INTO sales.orders (id, customer, placed, total, label, wait, flags, grade, ratio, photo, paid) OVERRIDING SYSTEM VALUE VALUES
    (10, 1, '2024-01-05', 10.50, 'new', '1 day 02:03:04.5', '101', 'A', 0.25, '\x00ff', true),
    (11, 1, '2024-02-05', 99.99, 'sent', NULL, NULL, NULL, NULL, NULL, NULL),
    (12, 2, '2024-02-06', 3, 'sent', '-5 minutes', '000', 'BB', 1e100, '', false);
INSERT INTO sales.lines VALUES (10, '2024-01-05', 1, 10.5), (11, '2024-02-05', 1, 50), (11, '2024-02-05', 2, 49.99);
INSERT INTO "Odd Name"."Mixed ""Case""" VALUES (1, 'x', 'customers', 'mood'), (2, E'tab\there', 'sales.orders', 'int[]'), (3, NULL, NULL, NULL);
INSERT INTO events VALUES ('2024-03-01', 1, 'in'), ('2030-01-01', 2, 'out');
INSERT INTO animals VALUES (1, 'cat');
INSERT INTO dogs VALUES (2, 'rex', 'collie');
