INSERT INTO sales SELECT id + 1, buyer, day, 4 - urgency, remark FROM sales WHERE id % 23 = 0;
INSERT INTO lines SELECT sale + 1, line, good, vendor, quantity, price + 1, rebate, due, sent, 'drone', returned
FROM lines WHERE sale % 23 = 0;
UPDATE lines SET rebate = 0.10 - rebate, sent = sent + 5 WHERE good % 19 = 0;
DELETE FROM lines WHERE sale % 29 = 0;
DELETE FROM sales WHERE id % 29 = 0;
UPDATE buyers SET country = (country + 1) % 12 WHERE id % 7 = 0;
UPDATE offers SET cost = cost / 2 WHERE vendor = 5;
UPDATE countries SET continent = 'east' WHERE id = 0;
