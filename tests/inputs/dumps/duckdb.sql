CREATE SCHEMA shop;;
CREATE TYPE state AS ENUM ( 'new', 'paid' );;
CREATE SEQUENCE ids INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START 1 NO CYCLE;;
CREATE TABLE shop.customers(id INTEGER DEFAULT(nextval('ids')) PRIMARY KEY, "name" VARCHAR NOT NULL, address STRUCT(city VARCHAR, zip INTEGER), facts MAP(VARCHAR, INTEGER), UNIQUE("name"));;
CREATE TABLE shop.orders(id HUGEINT PRIMARY KEY, customerId INTEGER NOT NULL, total DECIMAL(10,2) NOT NULL, weight DOUBLE, "state" state, size ENUM('s', 'l'), tags VARCHAR[], token UUID, units UTINYINT, placed TIMESTAMP WITH TIME ZONE, CHECK((total >= 0)), FOREIGN KEY (customerId) REFERENCES shop.customers(id));;
COMMENT ON COLUMN shop.orders.total IS 'In euros; it''s with tax';
CREATE VIEW shop."large" (id, total) AS SELECT id, total FROM shop.orders WHERE (total > 50);;
