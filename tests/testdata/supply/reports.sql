-- Many aggregates over few groups.
SELECT carrier, returned, sum(quantity), sum(price * (1 - rebate)) AS net, sum(price * (1 - rebate) * (1 + rebate)),
    avg(quantity), avg(rebate), count(*)
FROM lines WHERE sent <= date '2023-12-01' - interval '90 days' GROUP BY carrier, returned ORDER BY carrier, returned;

-- Range filters alone.
SELECT sum(price * rebate) FROM lines
WHERE sent >= '2020-01-01' AND sent < date '2020-01-01' + interval '1 year' AND rebate BETWEEN 0.03 - 0.01 AND 0.04 AND quantity < 20;

-- A correlated minimum over a join.
SELECT v.balance, v.name, g.id FROM goods g, offers o, vendors v, countries c
WHERE g.id = o.good AND v.id = o.vendor AND c.id = v.country AND continent = 'east' AND g.name LIKE '%tile%' AND size < 6
    AND cost = (SELECT min(cost) FROM offers, vendors v, countries c
        WHERE good = g.id AND v.id = vendor AND c.id = v.country AND continent = 'east')
ORDER BY v.balance DESC, g.id LIMIT 20;

-- The top of many groups.
SELECT sale, sum(price * (1 - rebate)) AS net, day FROM buyers b, sales s, lines
WHERE trade = 'joinery' AND b.id = buyer AND sale = s.id AND day < '2021-03-15' AND sent > '2021-03-15'
GROUP BY sale, day ORDER BY net DESC, sale LIMIT 10;

-- A semi-join that compares two columns.
SELECT urgency, count(*) FROM sales s WHERE day >= '2021-01-01' AND EXISTS (SELECT * FROM lines WHERE sale = s.id AND due < sent)
GROUP BY urgency ORDER BY urgency;

-- A cycle in the join graph.
SELECT c.name, sum(price) AS home_trade FROM buyers b, sales s, lines, vendors v, countries c
WHERE b.id = buyer AND sale = s.id AND vendor = v.id AND b.country = v.country AND v.country = c.id AND continent = 'south'
GROUP BY c.name ORDER BY home_trade DESC;

-- A disjunction across two uses of one table.
SELECT f.name, t.name, extract(year FROM sent) AS year, sum(price) FROM vendors v, lines, sales s, buyers b, countries f, countries t
WHERE v.id = vendor AND s.id = sale AND b.id = buyer AND f.id = v.country AND t.id = b.country
    AND (f.name = 'country 1' AND t.name = 'country 2' OR f.name = 'country 2' AND t.name = 'country 1')
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- A join on two keys, and a ratio of sums.
SELECT year, sum(margin), 100.0 * sum(CASE WHEN country = 3 THEN margin ELSE 0 END) / sum(margin) AS share
FROM (SELECT extract(year FROM day) AS year, v.country, price - cost * quantity AS margin
    FROM goods g, lines l, offers o, vendors v, sales s
    WHERE g.id = l.good AND o.good = l.good AND o.vendor = l.vendor AND v.id = l.vendor AND s.id = sale AND g.name LIKE '%green%') m
GROUP BY year ORDER BY year DESC;

-- HAVING against a total.
SELECT good, sum(cost * stock) AS worth FROM offers GROUP BY good
HAVING sum(cost * stock) > (SELECT sum(cost * stock) * 0.002 FROM offers) ORDER BY worth DESC;

-- An outer join under two levels of grouping.
SELECT n, count(*) AS buyers FROM (SELECT b.id, count(s.id) FROM buyers b
    LEFT JOIN sales s ON buyer = b.id AND remark NOT LIKE '%call%first%' GROUP BY b.id) c (id, n)
GROUP BY n ORDER BY buyers DESC, n;

-- A common table expression that is read twice.
WITH takings AS (SELECT vendor, sum(price) AS total FROM lines WHERE sent >= '2022-01-01' GROUP BY vendor)
SELECT name, total FROM vendors, takings WHERE id = vendor AND total = (SELECT max(total) FROM takings);

-- A distinct count behind NOT IN.
SELECT brand, size, count(DISTINCT vendor) AS n FROM offers, goods
WHERE id = good AND brand <> 'brand 4' AND size IN (3, 9, 14, 23) AND vendor NOT IN (SELECT id FROM vendors WHERE balance < 0)
GROUP BY brand, size ORDER BY n DESC, brand, size;

-- A correlated average.
SELECT sum(price) / 5.0 FROM lines, goods g WHERE g.id = good AND brand = 'brand 2' AND size < 10
    AND quantity < (SELECT 0.3 * avg(quantity) FROM lines WHERE good = g.id);

-- IN over a grouped table.
SELECT name, s.id, sum(quantity) FROM buyers b, sales s, lines
WHERE s.id IN (SELECT sale FROM lines GROUP BY sale HAVING sum(quantity) > 250) AND b.id = buyer AND s.id = sale
GROUP BY name, s.id ORDER BY s.id;

-- A join key repeated in each branch of a disjunction.
SELECT sum(price) FROM lines, goods
WHERE id = good AND brand = 'brand 1' AND quantity <= 11 AND carrier IN ('air', 'rail')
    OR id = good AND brand = 'brand 5' AND quantity BETWEEN 20 AND 30 AND size < 15;

-- Nested IN, correlated on two keys.
SELECT name FROM vendors WHERE id IN (SELECT vendor FROM offers o WHERE good IN (SELECT id FROM goods WHERE name LIKE 'red beam%')
    AND stock > (SELECT 2.5 * sum(quantity) FROM lines WHERE good = o.good AND vendor = o.vendor)) ORDER BY name;

-- A semi-join and an anti-join, each with an inequality.
SELECT name, count(*) AS late FROM vendors v, lines l WHERE v.id = l.vendor AND v.country < 3 AND l.sent > l.due
    AND EXISTS (SELECT * FROM lines WHERE sale = l.sale AND vendor <> l.vendor)
    AND NOT EXISTS (SELECT * FROM lines WHERE sale = l.sale AND vendor <> l.vendor AND sent > due)
GROUP BY name ORDER BY late DESC, name;

-- Grouping by a substring, behind an anti-join.
SELECT substring(phone FROM 1 FOR 2) AS code, count(*), sum(balance) FROM buyers b
WHERE substring(phone FROM 1 FOR 2) IN ('13', '17', '18', '23') AND balance > (SELECT avg(balance) FROM buyers WHERE balance > 0)
    AND NOT EXISTS (SELECT * FROM sales WHERE buyer = b.id)
GROUP BY code ORDER BY code;
