SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE parent AS SELECT i AS id, 'parent ' || i AS name FROM generate_series(1, 10) i;
CREATE TABLE child AS SELECT i AS id, i % 10 AS parent FROM generate_series(1, 100) i;
CREATE TABLE sliced (id int) PARTITION BY RANGE (id);
CREATE TABLE slice PARTITION OF sliced DEFAULT;
VACUUM ANALYZE parent, child;
CREATE FUNCTION is_odd(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 % 2 = 1; END $$;
\set joined 'FROM child c JOIN parent p ON p.id = c.parent'

-- Silent by default.
SELECT count(*) :joined WHERE random() < c.id + 1;
SELECT stays_stock('SELECT c.id ' || :'joined' || ' WHERE random() < c.id + 1');

SET gpujoin.log_declined = on;
-- Silent when everything is offloaded.
SELECT count(*) :joined;

-- Joins.
SELECT count(*) :joined WHERE random() < c.id + 1;
SELECT count(*) FROM parent p, LATERAL (SELECT FROM child c WHERE c.parent = p.id LIMIT 2) firsts;
SELECT max(pg_column_size(p.name)) :joined;
DELETE FROM sliced s USING parent p WHERE p.id = s.id;

-- Aggregations.
SELECT length(string_agg(p.name, '')) :joined;
SELECT count(*) :joined GROUP BY GROUPING SETS ((), ());

-- Expressions.
SELECT count(*) :joined WHERE is_odd(c.id);
SELECT count(*) :joined AND is_odd(c.id / 10 + p.id);

-- By cost.
SET gpujoin.mode = auto;
SELECT count(*) :joined;
SET gpujoin.mode = off;
SELECT count(*) :joined;
