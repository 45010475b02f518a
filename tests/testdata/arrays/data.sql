INSERT INTO lists VALUES
(1, '{1,2,3}', '{1,5000000000}', '{a,b,c}', '{ab,c}', '{a,bb}', '{1.0,2.50,NaN}', '{0.1,1e300,-0}', '{t,f}', '{2024-01-01,infinity}',
    '{"2024-06-01 12:00+00","2024-12-01 00:00:00.5+00"}', '{"1 day",24:00}', '{"\\x00ff"}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}',
    '{happy,sad}', '{1,2}', '{{1,2,3},{4,5,6}}', 2, 'b'),
(2, '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', 0, ''),
(3, '{3,NULL,1,3}', '{NULL}', ARRAY['', 'NULL', NULL, 'a b', 'q"r', 'x\y', '{z}', 'u,v', 'é'], '{NULL,x}', '{"a  ",NULL}', '{1,2.5,NULL}',
    '{0.30000000000000004,NaN,0}', '{NULL,t}', '{0044-03-15 BC}', '{infinity,NULL}', '{"1 mon",NULL}', '{"",NULL}', '{NULL}', '{ok,NULL}', '{NULL}',
    '[0:1][-1:0]={{1,NULL},{3,4}}', 3, 'a b'),
(4, '[0:2]={1,2,3}', '{-1}', '[5:6]={b,a}', '{abc}', '{a,bb}', '{1.00,2.5,NaN}', '{0.1,1e300,0}', '{f}', '{2024-01-01}',
    '{"2024-06-01 12:00+00"}', '{24:00,"1 day"}', '{"\\x00"}', NULL, '{sad}', '{7}', '{{{1},{2}},{{3},{4}}}', NULL, NULL),
(6, '{10,9,-4}', '{3,2}', '{B,a}', NULL, NULL, '{10,9}', '{-1}', NULL, NULL, NULL, NULL, NULL, NULL, '{ok,happy}', NULL, '{{7,8,9}}', 9, 'a');
INSERT INTO lists (id, n) VALUES (5, 1);
INSERT INTO people VALUES
(1, 'Ann', ROW('Oslo', 150, '2024-06-01 12:00+00', '{old,"by sea"}'), ROW(ROW('New York', 10001, NULL, '{}'), 1.50, 'ok'),
    ARRAY[ROW('A (b)', 1, '2020-01-01 00:00+00', '{x}')::place, NULL], 'happy', 1),
(2, 'Bo "B"', ROW(NULL, NULL, NULL, NULL), ROW(NULL, 1.5, 'sad'), '{}', 'sad', 2),
(3, '', ROW('', 2, NULL, NULL), NULL, NULL, NULL, NULL),
(4, NULL, NULL, ROW(ROW('New York', 10001, NULL, '{}'), 1.5, 'ok'), NULL, 'ok', 4);
INSERT INTO entries VALUES
(1, 10, 'r', 'first', '1 3 2', '23 25', '{10,9}'), (2, 4294967295, '\303', 'second', '', '', '{}'), (3, 9, '', 'third', '0', '1043', NULL),
(4, NULL, NULL, NULL, NULL, NULL, '{NULL}');
