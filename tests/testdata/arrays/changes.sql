INSERT INTO lists (id, ints, words, amounts, n, word) VALUES (7, '{1,2,3}', '{a,b}', '{1,2.500,NaN}', 1, 'c'), (8, '{1,2}', '{c}', '{}', 5, 'z');
UPDATE lists SET ints = ints || 11, words[3] = 'new one' WHERE id = 6;
UPDATE people SET home.city = 'Tromsø, N' WHERE id = 1;
DELETE FROM lists WHERE id = 8;
