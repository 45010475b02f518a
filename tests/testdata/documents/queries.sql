SELECT body ->> 'kind', count(*), sum((body ->> 'price')::numeric), avg((body -> 'user' -> 'id')::int) FROM events GROUP BY 1;
SELECT id, raw -> 'user', raw #>> '{tags,-1}', body #> '{user,vip}', body['tags'][0], json_typeof(raw) FROM events ORDER BY id;
SELECT count(*) FROM events WHERE body @> '{"user": {"vip": true}, "tags": ["b"]}' AND body ? 'at' AND NOT body -> 'tags' ?| '{c,x}';
SELECT id FROM events WHERE body @? '$.tags[*] ? (@ == "c")' AND body @@ '$.price > 40 && $.at.date() < "2024-02-01".date()';
SELECT body -> 'user', count(*) FROM events GROUP BY 1 ORDER BY 1 DESC;
SELECT id FROM events ORDER BY body, id LIMIT 200;
SELECT count(*) FROM events a JOIN events b ON a.body = b.raw::jsonb;
SELECT tag, count(*) FROM events, jsonb_array_elements_text(body -> 'tags') tag GROUP BY 1;
SELECT key, count(value) FROM (SELECT body FROM events WHERE jsonb_typeof(body) = 'object') objects, jsonb_each_text(body) GROUP BY 1;
SELECT kind, sum(price), max(at) FROM (SELECT body FROM events WHERE body ? 'user') objects, jsonb_to_record(body) r (kind text, price numeric, at date) GROUP BY 1;
SELECT id % 3, json_agg(e ORDER BY id), jsonb_object_agg(id, body -> 'price') FROM events e WHERE id < 60 GROUP BY 1;
SELECT jsonb_build_object('id', id, 'from', client, 'when', during) || body FROM events WHERE id < 120;
SELECT JSON_VALUE(body, '$.user.id' RETURNING int DEFAULT -1 ON EMPTY), count(*) FROM events GROUP BY 1;
SELECT net, count(client), min(client), max(client) FROM events WHERE client << '10.0.0.0/14' OR family(client) = 6 GROUP BY net ORDER BY net;
SELECT count(*) FROM events a JOIN (SELECT DISTINCT net FROM events) b ON a.client <<= b.net AND a.net = b.net;
SELECT id, lower(during), upper(during), during * '[2024-03-03,2024-03-05)' FROM events WHERE during && '[2024-03-02,2024-03-04)' ORDER BY during, id;
SELECT seats, count(*), min(opens) FROM events WHERE seats @> 5 OR isempty(seats) GROUP BY seats ORDER BY seats;
SELECT count(*) FROM events WHERE client IN ('10.0.0.194', '10.0.1.35') OR seats IN ('[1,2)', '[2,3]') OR opens < '06:30+00';
SELECT id, t.* FROM events, JSON_TABLE(body, '$' PASSING id AS n COLUMNS (kind text, NESTED '$.tags[*]' COLUMNS (place FOR ORDINALITY, tag text PATH '$'),
    price numeric(8, 1) DEFAULT -1 ON EMPTY, vip int EXISTS PATH '$.user.vip', n int PATH '$n', "user" jsonb, tags text[])) t WHERE id < 100;
SELECT * FROM JSON_TABLE('[{"b": [1, 2], "c": [{"d": ["x", "y"]}, {}]}, {"a": "z"}, null]', '$[*]' COLUMNS (n FOR ORDINALITY, a text KEEP QUOTES,
    NESTED '$.b[*]' COLUMNS (b int PATH '$'), NESTED '$.c[*]' COLUMNS (m FOR ORDINALITY, NESTED '$.d[*]' COLUMNS (d text PATH '$'))));
