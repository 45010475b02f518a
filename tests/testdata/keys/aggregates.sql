SELECT fare + coalesce(tip, 0), fare - coalesce(fine, 0), coalesce(fine, 0.5) + fine, id + coalesce(tip, 0), coalesce(tip, 0) = fine FROM fares WHERE id < 40;
SELECT id % 5, sum(coalesce(tip, 0)), sum(coalesce(tip, 0)) FILTER (WHERE id % 5 < 2), sum(fare + coalesce(tip, 0)) FROM fares GROUP BY ROLLUP (1);
SELECT sum(coalesce(tip, 0)) FROM fares WHERE id < 0;
SELECT id % 7, sum(tip / nullif(fare, 0)), max(fare / id) FROM fares GROUP BY 1;
SELECT id % 7, round(stddev(km)::numeric, 8), round(corr(km, fare)::numeric, 8), sum(floor(km) + ceil(-km) + round(km / 2) + trunc(-km)) FROM fares GROUP BY 1;
SELECT id % 5, mode() WITHIN GROUP (ORDER BY tip), mode() WITHIN GROUP (ORDER BY km DESC) FILTER (WHERE id % 5 > 1) FROM fares GROUP BY 1;
SELECT mode() WITHIN GROUP (ORDER BY grade), mode() WITHIN GROUP (ORDER BY handle DESC), count(DISTINCT grade), count(DISTINCT id) FILTER (WHERE n > 5) FROM people;
SELECT mode() WITHIN GROUP (ORDER BY handle), count(DISTINCT n), sum(DISTINCT n % 3) FROM people WHERE n < 0;
SELECT a.id, a.handle, string_agg(DISTINCT (p.n % 3)::text, '+' ORDER BY (p.n % 3)::text DESC), array_agg(DISTINCT nullif(p.n % 3, 0)), count(DISTINCT p.id) FROM people a JOIN posts p ON p.author = a.id GROUP BY a.id;
