"""The small databases and queries that the tests share; both engines accept them."""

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
QUESTION = "Who earns at least 200?"
GE = "SELECT name FROM emp WHERE pay >= 200"
GT = "SELECT name FROM emp WHERE pay > 200"
LT = "SELECT name FROM emp WHERE pay < 200"


def program(test):
    return f"result = emp.loc[emp.pay {test}, ['name']]"


RIGHT = program(">= 200")


def fates(selection):
    return [candidate.fate for candidate in selection.candidates]
