INSERT INTO teams VALUES (1, 'Build', 900), (2, 'Sell', 300.50), (3, 'Dream', NULL), (4, 'Count', 50);
INSERT INTO people VALUES
    (1, 'Ada', 1, NULL, 500, '2015-01-05'), (2, 'Bo', 1, 1, 300, '2016-07-01'), (3, 'Chen', 1, 1, 300, '2020-02-29'),
    (4, 'Dara', 2, 1, 250.25, '2020-03-01'), (5, 'Emil', 2, 4, NULL, NULL), (6, 'Femi', NULL, 4, 120, '2022-11-11'),
    (7, 'Gita', 9, 2, 410, '2018-05-20'), (8, 'Hugo', 4, 7, 90, '2023-01-01');
INSERT INTO hours VALUES (1, 'dome', 5), (1, 'dome', 5), (2, 'dome', 8), (2, 'arch', NULL), (3, 'arch', 2), (4, NULL, 7),
    (NULL, 'arch', 1), (7, 'wall', 40), (12, 'wall', 3);
