SELECT 1 / (n - 1) FROM people WHERE id = md5('1')::uuid;
SELECT 1 / (n - 1) FROM people WHERE id = md5('1')::uuid OFFSET 1;
