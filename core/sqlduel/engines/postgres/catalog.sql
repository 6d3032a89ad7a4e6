-- name: relations
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.oid >= 16384 AND n.nspname !~ '^pg_'
  AND (%(all)s AND NOT c.relispartition AND has_any_column_privilege(c.oid, 'SELECT') OR c.relname = ANY(%(names)s::name[]))
ORDER BY n.nspname, c.relname

-- name: links
SELECT c.oid::text,
       ARRAY(SELECT DISTINCT d.refobjid::text FROM pg_rewrite r
             JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
             WHERE r.ev_class = c.oid AND r.rulename = '_RETURN' AND d.refclassid = 'pg_class'::regclass
               AND d.refobjid <> c.oid AND d.refobjid >= 16384
             UNION SELECT pg_partition_root(c.oid)::oid::text WHERE c.relispartition ORDER BY 1),
       ARRAY(SELECT confrelid::text FROM pg_constraint
             WHERE conrelid = c.oid AND contype = 'f' AND convalidated AND conparentid = 0 ORDER BY conname),
       pg_get_viewdef(c.oid)
FROM pg_class c WHERE c.oid = ANY(%(oids)s::oid[])

-- name: children
SELECT k.conrelid::text FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
WHERE k.contype = 'f' AND k.confrelid = ANY(%(oids)s::oid[]) AND NOT c.relispartition
  AND has_table_privilege(c.oid, 'SELECT')
ORDER BY array_position(%(oids)s::oid[], k.confrelid), c.relname LIMIT 200

-- name: tables
SELECT c.oid::text AS oid, n.nspname AS namespace, c.relname AS name, pg_table_is_visible(c.oid) AS visible,
       -- An unqualified CREATE goes to the first schema of the path, however many of them are searched.
       concat(nullif(quote_ident(n.nspname), quote_ident(current_schema())) || '.', quote_ident(c.relname)) AS quoted,
       obj_description(c.oid, 'pg_class') AS comment,
       CASE WHEN c.relispartition
            THEN format('SELECT * FROM %%s WHERE %%s', pg_partition_root(c.oid),
                        coalesce(pg_get_partition_constraintdef(c.oid), 'true'))
            ELSE rtrim(pg_get_viewdef(c.oid, true), ';') END AS view,
       CASE WHEN c.relkind = 'p' AND NOT c.relispartition
            THEN (SELECT string_agg(coalesce(pg_get_partition_constraintdef(relid), 'true'), ' OR ' ORDER BY relid::text)
                  FROM pg_partition_tree(c.oid) WHERE isleaf) END AS bounds
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ANY(%(oids)s::oid[])

-- name: columns
SELECT a.attrelid::text AS oid, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS declared,
       format_type(b.oid, greatest(a.atttypmod, t.typtypmod)) AS type, b.typname AS base,
       CASE WHEN b.oid >= 16384 THEN (SELECT extname FROM pg_extension e JOIN pg_depend x ON x.refobjid = e.oid
                                      WHERE x.classid = 'pg_type'::regclass AND x.objid = b.oid AND x.deptype = 'e')
       END AS extension, b.typcategory = 'S' AS stringy,
       a.attnotnull AS required, t.typnotnull AS required_by_domain, a.attcollation = 100 AS default_collation,
       CASE WHEN a.attcollation NOT IN (0, 100) THEN a.attcollation::regcollation::text END AS collation,
       CASE WHEN a.attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                                            WHERE adrelid = a.attrelid AND adnum = a.attnum) END AS generated,
       CASE WHEN b.typtype = 'e' OR b.typcategory = 'A'
            THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid IN (b.oid, b.typelem) ORDER BY enumsortorder)
       END AS labels,
       CASE WHEN t.typtype = 'd' THEN ARRAY(SELECT pg_get_expr(conbin, 0) FROM pg_constraint
                                            WHERE contypid IN (t.oid, t.typbasetype) AND contype = 'c') END AS checks,
       d.description AS comment
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_type middle ON middle.oid = t.typbasetype
JOIN pg_type b ON b.oid = coalesce(nullif(middle.typbasetype, 0), middle.oid, t.oid)
LEFT JOIN pg_description d ON d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
WHERE a.attrelid = ANY(%(oids)s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum

-- name: constraints
SELECT conrelid::text AS oid, contype::text AS kind, conname AS name, pg_get_constraintdef(oid) AS sql,
       confrelid::text AS parent,
       ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k (number, position)
             JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY position) AS columns,
       ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k (number, position)
             JOIN pg_attribute ON attrelid = confrelid AND attnum = number ORDER BY position) AS parent_columns
FROM pg_constraint
WHERE conrelid = ANY(%(oids)s::oid[]) AND contype IN ('p', 'u', 'c', 'x', 'f') AND convalidated AND conparentid = 0
UNION ALL
SELECT indrelid::text, 'unique index', indexrelid::regclass::text, pg_get_indexdef(indexrelid), NULL,
       -- If an expression such as lower(email) is unique, so are its columns.
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid AND indpred IS NULL
             AND (attnum = ANY(indkey[0:indnkeyatts - 1]) OR indexprs::text ~ (':varattno ' || attnum || ' '))
             ORDER BY attnum), NULL
FROM pg_index WHERE indrelid = ANY(%(oids)s::oid[]) AND indisunique AND indisvalid
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f')
ORDER BY 2, 3

-- name: surroundings
SELECT current_schemas(false)::text[], current_setting('timezone'),
       coalesce(d ->> 'datlocale', d ->> 'daticulocale', d ->> 'datcollate')
FROM (SELECT to_jsonb(p) d FROM pg_database p WHERE datname = current_database()) own

-- name: objects
-- Types, collations and functions by name. Those of phase 0 can be created before any table.
SELECT n.nspname AS namespace, o.name, o.phase, o.sql, ARRAY[o.rank, o.oid::bigint] AS position,
       (SELECT extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        WHERE d.classid = o.class::regclass AND d.objid = o.oid AND d.deptype = 'e') AS extension
FROM (
    SELECT t.oid, 'pg_type' AS class, t.typnamespace AS namespace, t.typname AS name, 0 AS phase, 1 AS rank,
           CASE t.typtype
           WHEN 'e' THEN format('CREATE TYPE %%s AS ENUM (%%s)', qualified, (
               SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
           WHEN 'd' THEN concat_ws(' ', 'CREATE DOMAIN', qualified, 'AS', format_type(t.typbasetype, t.typtypmod),
               CASE WHEN t.typnotnull THEN 'NOT NULL' END, (
               SELECT string_agg(pg_get_constraintdef(oid), ' ' ORDER BY conname) FROM pg_constraint
               WHERE contypid = t.oid AND contype = 'c' AND convalidated))
           WHEN 'c' THEN format('CREATE TYPE %%s AS (%%s)', qualified, (
               SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
               FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped))
           WHEN 'r' THEN format('CREATE TYPE %%s AS RANGE (subtype = %%s)', qualified, (
               SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = t.oid))
           END AS sql
    FROM pg_type t, format('%%s.%%I', t.typnamespace::regnamespace, t.typname) qualified WHERE t.typname = ANY(%(words)s::name[])
      AND (t.typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = t.typrelid) = 'c')
    UNION ALL
    SELECT c.oid, 'pg_collation', c.collnamespace, c.collname, 0, 0,
           format('CREATE COLLATION %%s.%%I (provider = %%s, locale = %%L, deterministic = %%s)',
                  c.collnamespace::regnamespace, c.collname,
                  CASE c.collprovider WHEN 'i' THEN 'icu' ELSE 'libc' END,
                  coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', c.collcollate),
                  c.collisdeterministic::text)
    FROM pg_collation c WHERE c.collname = ANY(%(words)s::name[])
    UNION ALL
    SELECT p.oid, 'pg_proc', p.pronamespace, p.proname,
           (p.prosrc = '' OR EXISTS (SELECT FROM pg_type WHERE typrelid <> 0 AND oid = ANY(
               p.prorettype || coalesce(p.proallargtypes, p.proargtypes::oid[]))))::int, 1,
           CASE WHEN p.prokind = 'a' THEN (
                    SELECT format('CREATE AGGREGATE %%s.%%I(%%s) (%%s)', p.pronamespace::regnamespace, p.proname,
                                  pg_get_function_arguments(p.oid), concat_ws(', ',
                        'sfunc = ' || aggtransfn::regproc, 'stype = ' || aggtranstype::regtype,
                        'finalfunc = ' || nullif(aggfinalfn::oid, 0)::regproc, 'initcond = ' || quote_literal(agginitval)))
                    FROM pg_aggregate WHERE aggfnoid = p.oid)
                WHEN l.lanname IN ('sql', 'plpgsql') THEN rtrim(pg_get_functiondef(p.oid), E'\n') END
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE p.proname = ANY(%(calls)s::name[]) AND p.prokind <> 'p' AND p.oid >= 16384
      AND p.prorettype <> 'trigger'::regtype
) o JOIN pg_namespace n ON n.oid = o.namespace
WHERE o.oid >= 16384 AND n.nspname !~ '^pg_'
