"""Small databases that both engines accept."""

EMP = """
CREATE TABLE emp (id INTEGER PRIMARY KEY, name TEXT NOT NULL, dept TEXT, pay INTEGER);
INSERT INTO emp VALUES (1, 'Ann', 'A', 100), (2, 'Bo', 'A', 200), (3, 'Cy', 'B', 300), (4, 'Di', NULL, 400);
"""
ORDERS = """
CREATE TABLE c (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE o (id INTEGER PRIMARY KEY, cid INTEGER NOT NULL REFERENCES c, amt INTEGER CHECK (amt >= 0));
INSERT INTO c VALUES (1, 'a'), (2, 'b');
INSERT INTO o VALUES (1, 1, 5), (2, 1, 5), (3, 2, 9);
"""
GE = "SELECT name FROM emp WHERE pay>=200"
GT = "SELECT name FROM emp WHERE pay>200"
Q200 = "Who earns at least 200?"
AT_LEAST_200 = "result = emp[emp.pay >= 200][['name']]"


def fates(selection):
    return [candidate.fate for candidate in selection.candidates]
