CREATE SCHEMA hr;
CREATE SCHEMA "Sales";
CREATE SCHEMA extensions;
CREATE EXTENSION citext SCHEMA extensions;
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, hr, extensions', current_database()); END $$;
SET search_path = public, hr, extensions;

CREATE TYPE hr.grade AS ENUM ('low', 'mid', 'high');
CREATE DOMAIN hr.percent AS integer CHECK (VALUE BETWEEN 50 AND 100);
CREATE TYPE pair AS (a integer, b text);
CREATE COLLATION hr.english (provider = icu, locale = 'en-US');

CREATE TABLE hr.team (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, lead integer NOT NULL);
CREATE TABLE hr.person (
    id serial PRIMARY KEY,
    team integer NOT NULL REFERENCES hr.team,
    boss integer REFERENCES hr.person,
    email varchar(60) NOT NULL CHECK (email ~ '^[^@]+@[^@]+$'),
    pay integer NOT NULL CHECK (pay > 0),
    yearly integer GENERATED ALWAYS AS (pay * 12) STORED,
    grade hr.grade NOT NULL DEFAULT 'low',
    score hr.percent,
    tenant text DEFAULT current_setting('app.tenant', true)
);
CREATE UNIQUE INDEX ON hr.person (lower(email));
INSERT INTO hr.team (lead) VALUES (1), (3);
INSERT INTO hr.person (team, boss, email, pay, grade, score)
VALUES (1, NULL, 'a@x.org', 500, 'high', 90), (1, 1, 'b@x.org', 150, 'low', 55), (2, 1, 'c@x.org', 250, 'low', NULL);
ALTER TABLE hr.team ADD FOREIGN KEY (lead) REFERENCES hr.person;

CREATE VIEW hr.rich AS SELECT id, pay FROM hr.person WHERE pay > 100;
CREATE VIEW hr.richest AS SELECT * FROM hr.rich WHERE pay > 300 AND current_date > '2000-01-01';
CREATE MATERIALIZED VIEW payroll AS SELECT team, sum(pay) AS total FROM hr.person GROUP BY team;

CREATE FUNCTION hr.taxed(pay integer) RETURNS integer LANGUAGE sql IMMUTABLE RETURN pay - 100;
CREATE FUNCTION hr.headcount(wanted integer) RETURNS bigint LANGUAGE plpgsql SET search_path = hr AS $$
BEGIN
    -- Do not update this; it's set by hand.
    RETURN (SELECT count(*) FROM person WHERE team = wanted AND email <> 'delete me');
END $$;
CREATE AGGREGATE hr.total(integer) (sfunc = int4pl, stype = integer);
CREATE FUNCTION pay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE hr.team SET lead = lead; RETURN NEW; END $$;
CREATE TRIGGER audit AFTER UPDATE ON hr.person EXECUTE FUNCTION pay();

CREATE TABLE "Sales".person (id integer PRIMARY KEY, quota smallint);
CREATE TABLE "Sales"."Order" ("select" bigint PRIMARY KEY, "Total" numeric(6, 2) NOT NULL);
CREATE TABLE line ("order" bigint REFERENCES "Sales"."Order", no smallint, units integer, PRIMARY KEY ("order", no));
CREATE TABLE shipment (id integer PRIMARY KEY, "order" bigint, no smallint, FOREIGN KEY ("order", no) REFERENCES line);
INSERT INTO "Sales".person VALUES (1, 9);
INSERT INTO "Sales"."Order" VALUES (1, 20.5), (2, 3);
INSERT INTO line VALUES (1, 1, 5), (1, 2, 1);
INSERT INTO shipment VALUES (1, 1, 2);

CREATE TABLE event (id integer, at date, level integer, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
CREATE TABLE event_2024_01 PARTITION OF event FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE event_2024_02 PARTITION OF event FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
INSERT INTO event VALUES (1, '2024-01-05', 1), (2, '2024-02-05', 5);

CREATE TABLE thing (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    size smallint NOT NULL,
    tags text[] NOT NULL,
    grades hr.grade[],
    doc jsonb NOT NULL,
    raw json,
    ratio numeric(2, 2) NOT NULL,
    lasts interval NOT NULL,
    seen timestamptz,
    until date,
    opens time,
    host inet,
    span int4range,
    price money,
    code char(4),
    words tsvector,
    photo bytea,
    flags bit(3) NOT NULL,
    spot point,
    both_of pair,
    grid integer[][]
);
COMMENT ON COLUMN thing.ratio IS 'Share of the stock; it''s below 1';
INSERT INTO thing VALUES
    ('00000000-0000-4000-8000-000000000001', 1, '{red,"a \"b\", c"}', '{low}', '{"colour": "teal", "n": [1]}', '"x"', 0.1,
     '1 mon 3 hours', '2024-02-10 23:30+00', 'infinity', '08:00', '10.0.0.1', '[1,5)', 3, 'x', 'cat', '\x00ff', '101',
     '(1,2)', '(1,one)', '{{1,2},{3,NULL}}'),
    ('00000000-0000-4000-8000-000000000002', 9, '{}', NULL, '{}', 'null', 0.9, '-5 minutes', '-infinity', '0044-03-15 BC',
     '24:00', '::1', 'empty', NULL, NULL, '', NULL, '000', NULL, NULL, NULL);

CREATE TABLE account (id integer PRIMARY KEY, handle citext NOT NULL UNIQUE, sorted text COLLATE hr.english);
INSERT INTO account VALUES (5, 'Ann', 'Z'), (6, 'bo', 'a');
