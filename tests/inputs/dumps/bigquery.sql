# it's a comment
CREATE TABLE `my-project.shop.customers`
(
  id INT64 NOT NULL,
  name STRING NOT NULL,
  address STRUCT<city STRING, zip INT64>,
  PRIMARY KEY (id) NOT ENFORCED
);
CREATE TABLE `my-project.shop.orders`
(
  id INT64 NOT NULL,
  customerId INT64 NOT NULL,
  total NUMERIC NOT NULL OPTIONS(description="In euros; it's with tax"),
  weight FLOAT64,
  gift BOOL,
  tags ARRAY<STRING>,
  lines ARRAY<STRUCT<sku STRING, units INT64>>,
  photo BYTES,
  placed TIMESTAMP,
  due DATETIME,
  PRIMARY KEY (id) NOT ENFORCED,
  FOREIGN KEY (customerId) REFERENCES `my-project.shop.customers`(id) NOT ENFORCED
)
PARTITION BY DATE(placed)
CLUSTER BY customerId
OPTIONS(description="A \"sale\"; one a row", labels=[("team", "shop")]);
CREATE VIEW `my-project.shop.large` OPTIONS(description="Over 50")
AS SELECT id, total FROM `my-project.shop.orders` WHERE total > 50;
