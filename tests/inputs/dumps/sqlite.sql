PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE customers (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, [it's; odd] TEXT, a$b$ TEXT);
INSERT INTO customers VALUES(1,'a\''; CREATE TABLE x (y);',NULL,NULL);
CREATE TABLE IF NOT EXISTS "orders" (
  id INTEGER PRIMARY KEY, -- it's the key; truly
  customerId INTEGER NOT NULL REFERENCES customers,
  total REAL NOT NULL,
  weight REAL
);
CREATE TABLE sqlite_sequence(name,seq);
DELETE FROM sqlite_sequence;
CREATE VIRTUAL TABLE nearby USING a_module_that_is_not_here (x);
CREATE TRIGGER tidy AFTER DELETE ON customers BEGIN DELETE FROM orders; SELECT 1; END;
CREATE VIEW large AS SELECT id, total FROM orders WHERE total > 50
/* large(id,total) */;
COMMIT;
