CREATE TABLE emp (id INTEGER PRIMARY KEY, name TEXT NOT NULL, dept TEXT, pay INTEGER);
INSERT INTO emp VALUES (1, 'a', 'sales', 100), (2, 'b', 'sales', 200), (3, 'c', 'support', 300), (4, 'd', NULL, 400);
