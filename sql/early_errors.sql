SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

-- Only the last row has a zero divisor, a huge number and a text that is no number.
CREATE TABLE entry AS
SELECT i AS id, i % 10 AS bucket, 1000 - i AS divisor, CASE i WHEN 1000 THEN 2147483647 ELSE i END AS number,
    CASE i WHEN 1000 THEN 'many' ELSE i::text END AS digits
FROM generate_series(1, 1000) i;
CREATE TABLE bucket AS SELECT i AS id, i + 2 AS factor FROM generate_series(0, 9) i;
CREATE TABLE nothing (id int);
VACUUM ANALYZE entry, bucket, nothing;
\set joined 'FROM entry e JOIN bucket b ON b.id = e.bucket'

-- Errors are PostgreSQL's own.
SELECT condition, plans_gpujoin(format('SELECT e.id %s WHERE %s', :'joined', condition)) FROM unnest(ARRAY[
    '100 / divisor > 0',
    'factor / divisor > 0',
    'factor % divisor > 0',
    'factor::float8 / divisor > 0',
    'factor::numeric / divisor > 0',
    'number + factor > 0',
    '-number - factor < 0',
    'number * factor > 0',
    'number::int8 * number * factor * factor > 0',
    'number::int2 > factor',
    'number * 1e300::float8 > factor',
    'date ''2000-01-01'' + number > date ''2000-01-01'' + factor',
    'digits::int > factor'
]) condition;
SELECT plans_gpujoin('SELECT sum(factor / divisor) ' || :'joined');
SELECT plans_gpujoin('SELECT count(*) ' || :'joined' || ' GROUP BY factor / divisor');
SELECT plans_gpujoin('SELECT factor / divisor ' || :'joined');
SELECT plans_gpujoin('SELECT FROM entry e JOIN bucket b ON b.id = 100 / e.divisor');
SELECT plans_gpujoin('SELECT FROM entry a JOIN entry b ON 100 / a.divisor = 200 / b.divisor');
SELECT e.id :joined WHERE digits::int < factor - 20;

-- A guard keeps them from being raised.
SELECT condition, offloads(format('SELECT e.id %s WHERE %s', :'joined', condition)) FROM unnest(ARRAY[
    'CASE WHEN divisor = 0 THEN false ELSE factor / divisor = 0 END',
    'CASE WHEN divisor <> 0 THEN factor / divisor END = 0',
    'divisor = 0 OR factor / divisor > 0',
    '(divisor <> 0 AND factor / divisor > 0) IS TRUE',
    'coalesce(factor, 1 / divisor) > 5',
    'divisor <> 0 AND 100 / divisor > 0',
    'CASE WHEN digits <> ''many'' THEN digits::int > factor * 100 END'
]) condition;
SELECT aggregates_on_device('SELECT sum(factor * 1000 / divisor) FILTER (WHERE divisor <> 0) ' || :'joined');
SELECT aggregates_on_device('SELECT sum(CASE WHEN number < 5000 THEN number * factor END) ' || :'joined');

-- The bad row is filtered out, or has no partner, before the expression sees it.
SELECT offloads('SELECT factor / divisor ' || :'joined' || ' WHERE b.id > 0');
SELECT offloads('SELECT e.id ' || :'joined' || ' AND factor / divisor = 0 WHERE b.id > 0');
SELECT offloads('SELECT FROM entry e JOIN nothing n ON n.id = e.id AND n.id / e.divisor > 0');

-- LIMIT stops before the bad row, though the device reads ahead of it.
SELECT offloads('SELECT 1 ' || :'joined' || ' WHERE factor / divisor >= 0 LIMIT 5');
SELECT offloads('SELECT 1 ' || :'joined' || ' WHERE 100 / divisor >= 0 LIMIT 5');
SELECT offloads('SELECT 1 ' || :'joined' || ' WHERE digits::int + factor > 0 LIMIT 5');
SELECT offloads('SELECT EXISTS (SELECT ' || :'joined' || ' WHERE factor / divisor >= 0)');
SELECT plans_gpujoin('SELECT 1 ' || :'joined' || ' WHERE factor / divisor >= 0 LIMIT 1000');
CREATE FUNCTION checked(divisor int, factor int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS
$$ BEGIN IF divisor = 0 THEN RAISE 'zero'; END IF; RETURN true; END $$;
SELECT agreed_outcome('SELECT 1 ' || :'joined' || ' WHERE checked(divisor, factor) LIMIT 5');
SELECT plans_gpujoin('SELECT 1 ' || :'joined' || ' WHERE checked(divisor, factor)');

-- A closed gate keeps the inputs from being read.
SELECT offloads('SELECT e.id ' || :'joined' || ' WHERE 100 / divisor > 0 AND now() < ''2000-01-01''');

-- The bad row is deleted, but is still on its page and in the cache.
DELETE FROM entry WHERE divisor = 0;
SELECT offloads('SELECT e.id ' || :'joined' || ' WHERE 100 / divisor >= 0 AND digits::int > 0');

-- PostgreSQL computes a subquery's outputs for rows that find no partner too.
SELECT plans_gpujoin('SELECT x FROM (SELECT id, 1 / (id - 500) x FROM entry OFFSET 0) s JOIN bucket USING (id)');

-- Only its reader ends this recursion before it overflows.
\set doubling 'WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM r)'
SELECT agreed_outcome(:'doubling' || $$,
    j AS MATERIALIZED (SELECT n FROM r JOIN bucket ON id = n) SELECT * FROM (SELECT * FROM j LIMIT 3) s $$);
SELECT agreed_outcome(:'doubling' || $$
    SELECT * FROM (SELECT n, row_number() OVER () place FROM r JOIN bucket ON id = n) s WHERE place <= 2 $$);
