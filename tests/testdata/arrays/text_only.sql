-- In binary, these show how Postgres happens to hold a value, or mix rows of different types.
SELECT id, ints[2:3], ints[:2], ints[2:], ints[:], ints[3:2], ints[-5:50], ints[n:n], grid[1:1], grid[2:][2], grid[:][2:3], grid[1:2][1:1][1:1], codes[1:1], ints[NULL:1] FROM lists;
SELECT id, columns[0], columns[1:2], columns::int2[], columns::int[], columns::text, 3 = ANY (columns), array_dims(columns), array_length(classes, 1), array_upper(columns, 1), classes[1], classes::oid[], classes = '23 25', array_to_string(columns, ',') FROM entries;
SELECT ROW(1, 2) UNION ALL SELECT ROW('a'::text);
