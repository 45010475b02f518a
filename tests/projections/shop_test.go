package projections

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// The shop has no foreign keys, so its references may be NULL or dangle.
const shop = `
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TABLE regions (code text PRIMARY KEY, name text, weight numeric(6,2));
CREATE TABLE customers (id int PRIMARY KEY, region text, segment varchar(40), mood mood, visits int NOT NULL DEFAULT 0);
CREATE TABLE items (kind smallint, serial bigint, label text NOT NULL, PRIMARY KEY (kind, serial));
CREATE TABLE sales (id bigint PRIMARY KEY, customer int, kind smallint, serial int, at timestamptz NOT NULL, day date,
	units int, price numeric(10,2), tip numeric, ratio float8, note text, wait interval);
CREATE TABLE visits (id uuid, day date, customer int, seconds int NOT NULL, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE visits_old PARTITION OF visits FOR VALUES FROM (MINVALUE) TO ('2024-02-01');
CREATE TABLE visits_new (seconds int NOT NULL, customer int, day date NOT NULL, id uuid NOT NULL);
ALTER TABLE visits ATTACH PARTITION visits_new DEFAULT;
CREATE TABLE clicks (page text, customer int);
ALTER TABLE clicks REPLICA IDENTITY FULL;
CREATE VIEW sold AS SELECT s.*, c.segment, c.mood FROM sales s JOIN customers c ON c.id = s.customer;
CREATE SEQUENCE ids;
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql AS 'SELECT CASE WHEN random() > 0.05 THEN floor(random() * n) END::int';
CREATE PROCEDURE sell(n int) LANGUAGE sql AS $$
	INSERT INTO sales SELECT nextval('ids'), pick(70), pick(3), pick(12), '2024-03-05'::timestamptz + random() * interval '40 days',
		'2023-12-20'::date + pick(30), pick(6), pick(5000) / 100.0, round(pick(500) / 7.0, pick(3)), pick(1000) / 8.0,
		'a note that is longer than sixteen bytes ' || pick(9), pick(100) * interval '1 hour'
	FROM generate_series(1, n);
	INSERT INTO visits SELECT md5(nextval('ids')::text)::uuid, '2024-01-20'::date + coalesce(pick(25), 0), pick(70), coalesce(pick(90), 0)
	FROM generate_series(1, n / 4);
	INSERT INTO clicks SELECT 'p' || pick(4), pick(70) FROM generate_series(1, n / 8)
$$;
SELECT setseed(0.5);
INSERT INTO regions SELECT 'r' || n, 'region ' || n % 4, n FROM generate_series(0, 5) n;
INSERT INTO customers SELECT n, 'r' || pick(7), 'segment ' || pick(4), (enum_range(NULL::mood))[1 + pick(3)] FROM generate_series(0, 59) n;
INSERT INTO items SELECT k, s, 'item ' || (k + s) % 5 FROM generate_series(0, 2) k, generate_series(0, 9) s;
`

// projection is a definition, and queries that it must be able to answer.
type projection struct {
	name, sql string
	queries   []string
}

var projections = []projection{
	{"by_note", "SELECT id, units, price FROM sales ORDER BY note DESC, ratio, tip", []string{
		"SELECT id, units, price, tip, ratio FROM sales WHERE note LIKE '%3' AND ratio < 20",
		"SELECT id, wait FROM sales WHERE ratio = 5",
		"SELECT code, (SELECT max(id) FROM sales WHERE price < weight AND tip > 60) FROM regions",
	}},
	{"wide", `SELECT s.id, s.units, s.day, c.segment, r.name, i.label FROM sales s JOIN customers c ON c.id = s.customer
		LEFT JOIN regions r ON r.code = c.region JOIN items i USING (kind, serial) ORDER BY r.name, s.day`, []string{
		"SELECT s.id, c.id, c.segment, r.code, r.name FROM sales s LEFT JOIN customers c ON c.id = customer LEFT JOIN regions r ON code = region WHERE units = 1",
		"SELECT s.id, name, label, i.serial FROM sales s, customers c, regions, items i WHERE c.id = customer AND code = region AND (i.kind, i.serial) = (s.kind, s.serial) AND day = '2024-01-02'",
		"SELECT s.id, segment, weight FROM sales s JOIN customers c ON c.id = customer JOIN regions ON code = region WHERE day > '2024-01-16'",
		"SELECT s.id FROM sales s LEFT JOIN customers c ON c.id = customer WHERE c.id IS NULL AND day < '2023-12-24'",
	}},
	{"totals", `SELECT c.segment, c.mood, r.name, s.kind, count(*), count(units), sum(units), avg(price), sum(price * (1 - units)), sum(id) FILTER (WHERE units > 2)
		FROM (SELECT customer, kind, units, price, id AS id FROM sales) s JOIN (SELECT id AS key, region, segment, mood FROM customers) c ON key = customer
		JOIN regions r ON code = region GROUP BY 1, 2, 3, 4`, []string{
		"SELECT segment, count(*), sum(units), avg(units), avg(price), sum(price * (1 - units)) FROM sold GROUP BY 1",
		"SELECT name, count(units), count(DISTINCT mood), max(mood), sum(kind), count(kind) FROM sales JOIN customers c ON c.id = customer LEFT JOIN regions ON code = region WHERE kind <> 1 GROUP BY 1",
		"SELECT count(*), sum(price), sum(id) FILTER (WHERE units > 2), sum(units) FILTER (WHERE kind = 2) FROM sales",
		"SELECT count(*), sum(units) FROM sales WHERE kind = 99",
		"SELECT mood, sum(CASE WHEN kind = 1 THEN price ELSE 0 END), avg(CASE kind WHEN 0 THEN 7 WHEN 2 THEN kind END), sum(CASE WHEN segment > 'segment 1' THEN units END) FROM sold GROUP BY 1",
		"SELECT label, sum(price) FROM sales s JOIN items i ON i.kind = s.kind GROUP BY 1 HAVING count(*) > 3",
		"SELECT segment, mood, sum(units) FROM sold GROUP BY GROUPING SETS (segment, mood)",
	}},
	{"extremes", `SELECT date_trunc('day', at), min(units), max(price), min(note), max(ratio), max(day), sum(tip), avg(ratio), sum(wait), min(mood)
		FROM sales LEFT JOIN customers c ON c.id = customer GROUP BY 1`, []string{
		"SELECT date_trunc('day', at), min(units), max(price), min(note), max(ratio), max(day), sum(tip), avg(tip), avg(ratio), sum(wait) FROM sales GROUP BY 1",
		"SELECT date_trunc('week', at), min(units), max(price), min(mood) FROM sold GROUP BY 1",
		"SELECT at::date, extract(dow FROM at), sum(tip) FROM sales WHERE at >= '2024-03-20' AND at < '2024-04-08' GROUP BY 1, 2",
	}},
	{"everything", "SELECT count(*), max(seconds), sum(seconds) FROM visits", []string{"SELECT max(seconds), avg(seconds) FROM visits"}},
	{"visitors", "SELECT seconds, day, mood FROM visits JOIN customers c ON c.id = customer ORDER BY mood, seconds", []string{
		"SELECT day, seconds, customer FROM visits JOIN customers c ON c.id = customer WHERE mood = 'glad' AND seconds < 20",
	}},
	{"pages", "SELECT page, c.id, count(*) FROM clicks JOIN customers c ON c.id = customer GROUP BY 1, 2", []string{
		"SELECT page, count(*) FROM clicks GROUP BY 1",
		"SELECT segment, count(*) FROM clicks JOIN customers c ON c.id = customer WHERE page <> 'p0' AND c.id > 3 GROUP BY 1",
	}},
}

// In a change, each # is a number below 70.
var changes = []string{
	"CALL sell(#)",
	"UPDATE sales SET units = pick(6), price = pick(5000) / 100.0 WHERE id % 211 = #",
	"UPDATE sales SET customer = pick(70), serial = pick(12), at = at + interval '5 hours' WHERE id % 307 = #",
	"UPDATE sales SET note = 'x' || pick(9), tip = round(tip, pick(5)), ratio = pick(2000) WHERE id % 401 = #",
	"UPDATE sales SET id = -id WHERE id % 503 = #",
	"UPDATE sales SET price = 'NaN', tip = 'Infinity', ratio = 'NaN', day = 'infinity' WHERE id = (SELECT min(id) FROM sales WHERE customer = #)",
	"DELETE FROM sales WHERE price = 'NaN' OR tip = 'Infinity'",
	"DELETE FROM sales WHERE customer = # AND units < 2",
	"DELETE FROM sales WHERE ratio = (SELECT max(ratio) FROM sales) OR at::date = '2024-03-05'::date + # * 3",
	"UPDATE customers SET visits = visits + 1 WHERE id < #",
	"UPDATE customers SET segment = 'segment ' || pick(5), mood = (enum_range(NULL::mood))[1 + pick(3)] WHERE id = #",
	"UPDATE customers SET region = 'r' || pick(8) WHERE id IN (#, #)",
	"DELETE FROM customers WHERE id = #",
	"INSERT INTO customers VALUES (#, 'r' || pick(7), 'late'), (#, NULL, NULL) ON CONFLICT DO NOTHING",
	"UPDATE regions SET name = 'region ' || pick(5) WHERE code = 'r' || # % 8",
	"DELETE FROM regions WHERE code = 'r' || # % 14",
	"INSERT INTO regions VALUES ('r' || # % 8, 'new', 1) ON CONFLICT DO NOTHING",
	"INSERT INTO items VALUES (# % 3, # % 12, 'odd') ON CONFLICT (kind, serial) DO UPDATE SET label = 'item ' || # % 7",
	"UPDATE visits SET day = day + # - 35, seconds = seconds + 1 WHERE customer = #",
	"DELETE FROM visits WHERE seconds = (SELECT max(seconds) FROM visits) AND customer < #",
	"UPDATE clicks SET page = 'p' || pick(5) WHERE customer = #",
}

// transaction returns a few random changes.
func transaction(random *rand.Rand) string {
	sql := fmt.Sprintf("SELECT setseed(%f)", random.Float64())
	for range 1 + random.IntN(4) {
		sql += "; " + changes[random.IntN(len(changes))]
	}
	for strings.Contains(sql, "#") {
		sql = strings.Replace(sql, "#", fmt.Sprint(random.IntN(70)), 1)
	}
	return sql
}
