UPDATE sales SET price = price + 1 WHERE id % 10 = 3;
DELETE FROM sales WHERE shop = 4;
UPDATE shops SET region = 'region 9' WHERE id = 2;
