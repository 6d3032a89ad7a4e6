CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  product TEXT NOT NULL
);
INSERT INTO customers VALUES (1, 'Acorn Cafe'), (2, 'Birch Books'), (3, 'Cedar Inn'), (4, 'Dune Studio');
INSERT INTO orders VALUES (1, 1, 'mug'), (2, 1, 'lamp'), (3, 2, 'lamp'), (4, 3, 'mug'), (5, 4, 'rug'), (6, 4, 'lamp');
