create or replace schema SHOP.PUBLIC;
// it's a comment
create or replace TABLE SHOP.PUBLIC.CUSTOMERS (
	ID NUMBER(38,0) NOT NULL autoincrement start 1 increment 1 noorder,
	NAME VARCHAR(16777216) NOT NULL COLLATE 'en-ci',
	PLACE GEOGRAPHY,
	primary key (ID)
)COMMENT='Who buys';
create or replace TRANSIENT TABLE SHOP.PUBLIC.ORDERS cluster by (PLACED)(
	ID NUMBER(38,0) NOT NULL,
	CUSTOMERID NUMBER(38,0) NOT NULL,
	TOTAL NUMBER(10,2) NOT NULL COMMENT 'In euros; it''s with tax',
	WEIGHT FLOAT,
	GIFT BOOLEAN DEFAULT FALSE,
	EXTRA VARIANT,
	TAGS ARRAY,
	PLACED TIMESTAMP_NTZ(9) DEFAULT CURRENT_TIMESTAMP(),
	SHIPPED TIMESTAMP_TZ(9),
	constraint PK_ORDERS primary key (ID),
	constraint FK_CUSTOMER foreign key (CUSTOMERID) references SHOP.PUBLIC.CUSTOMERS(ID)
);
create or replace secure view SHOP.PUBLIC.LARGE(
	ID,
	TOTAL
) as select id, total from shop.public.orders where total > 50;
CREATE OR REPLACE PROCEDURE SHOP.PUBLIC.TIDY() RETURNS VARCHAR LANGUAGE JAVASCRIPT AS $$ return "it's"; $$;
