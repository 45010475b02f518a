UPDATE sales.orders SET total = 20 WHERE id = 12;
INSERT INTO events VALUES ('2024-04-01', 3, 'later');
