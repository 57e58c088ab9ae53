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

-- A subquery that could fail runs only once a row needs it, and the device then has its value.
INSERT INTO entry VALUES (1000, 0, 0, 1000, 'many');
VACUUM ANALYZE entry;
CREATE FUNCTION nonzero(divisor int) RETURNS int LANGUAGE plpgsql STABLE AS
$$ BEGIN IF divisor = 0 THEN RAISE 'zero'; END IF; RETURN divisor; END $$;
\set no_entry 'e.id * 2 = 1'
SELECT value, offloads(format(query, :'joined', :'no_entry', value)), plans_gpujoin(format(query, :'joined', 'true', value))
FROM unnest(ARRAY['(SELECT id FROM bucket)', '(SELECT sum(100 / divisor) FROM entry)']) value, unnest(ARRAY[
    'SELECT e.id %s WHERE %s AND number + factor > %s',
    'SELECT e.id %s WHERE %s AND number + number + number > %s',
    'SELECT sum(number + %3$s) %1$s WHERE %2$s',
    'SELECT factor %s WHERE %s GROUP BY 1 HAVING count(*) > %s'
]) query;
SELECT offloads(format('SELECT e.id %s WHERE %s AND number + factor > factor * nonzero(0)', :'joined', :'no_entry'));
SELECT needs_no_host(format(query, :'joined', '(SELECT factor FROM bucket WHERE id = 3)')) FROM unnest(ARRAY[
    'SELECT e.id %s WHERE number < factor * %s',
    'SELECT e.id %s WHERE factor < %2$s AND number > %2$s',
    'SELECT sum(number * 0.5 + %2$s) %1$s',
    'SELECT e.id %s WHERE e.id < 9 OR number < factor * %s',
    'SELECT sum(CASE WHEN e.id > 9 THEN number + %2$s END) %1$s',
    'SELECT factor %s GROUP BY 1 HAVING factor * count(*) > 100 * %s'
]) query;

-- So does an inner side.
\set failing '(SELECT id, 1 / (id - 5) x FROM bucket OFFSET 0) s'
SELECT offloads(format(query, :'failing', :'no_entry')), plans_gpujoin(format(query, :'failing', 'true')) FROM unnest(ARRAY[
    'SELECT x FROM entry e LEFT JOIN %s ON s.id = e.bucket WHERE %s',
    'SELECT x FROM (SELECT * FROM entry e WHERE %2$s OFFSET 0) e LEFT JOIN %1$s ON s.id = e.bucket',
    'SELECT x FROM (SELECT id FROM entry e WHERE %2$s GROUP BY 1) e LEFT JOIN %1$s ON s.id > e.id',
    'SELECT factor FROM entry e LEFT JOIN bucket b ON b.id > e.bucket AND nonzero(b.id) > 0 WHERE %2$s'
]) query;
-- What came before the first such row is not run again.
SELECT total(offloaded_plan($$
    SELECT x FROM (SELECT * FROM entry OFFSET 0) e LEFT JOIN (SELECT id, 1 / factor x FROM bucket OFFSET 0) s ON s.id = e.bucket
$$) -> 'Plans' -> 0, 'Actual Rows')::int;

-- A tree's values are computed for rows that may meet no other.
SELECT offloads(query), property(plan_of(query, 'COSTS OFF'), 'Method') FROM unnest(ARRAY[
    'SELECT e.id FROM entry e LEFT JOIN nothing n ON nonzero(divisor) BETWEEN n.id AND n.id + 1',
    'SELECT b.id FROM bucket b LEFT JOIN entry e ON nonzero(b.id) BETWEEN e.id AND e.number AND e.id * 2 = 1',
    'SELECT b.id FROM bucket b WHERE NOT EXISTS (SELECT FROM nothing n WHERE nonzero(b.id) BETWEEN n.id AND n.id + 1)'
]) query;
SELECT plans_gpujoin('SELECT e.id FROM entry e LEFT JOIN bucket b ON nonzero(divisor) BETWEEN b.id AND factor');

-- Not every early stop is a LIMIT above the join.
\set checked :joined ' WHERE checked(divisor, factor)'
SELECT stays_stock(format(query, :'checked')) FROM unnest(ARRAY[
    'WITH j AS MATERIALIZED (SELECT 1 %s) SELECT count(*) FROM (TABLE j LIMIT 3) s',
    'WITH j AS MATERIALIZED (SELECT 1 %s) SELECT count(*) FROM bucket WHERE EXISTS (TABLE j)',
    'SELECT * FROM (SELECT row_number() OVER () place %s) s WHERE place <= 2'
]) query;
SELECT format('DECLARE one int; BEGIN SELECT 1 INTO one %s; RETURN one; END', :'checked') AS body \gset
CREATE FUNCTION first_row() RETURNS int LANGUAGE plpgsql AS :'body';
SELECT plans_gpujoin('SELECT 1 ' || :'checked'), first_row();

-- The error also waits if a subquery gives an argument, and an SQL function starts afresh after it.
CREATE FUNCTION noted(divisor int) RETURNS int LANGUAGE plpgsql STABLE AS
$$ BEGIN IF abs(divisor) < 2 THEN RAISE WARNING 'divisor %', divisor; END IF; RETURN divisor; END $$;
CREATE FUNCTION quotient(int, int) RETURNS int LANGUAGE sql STABLE AS 'SELECT 100 / noted($1 - $2) FROM bucket WHERE id = 1';
SELECT format('DECLARE one int; BEGIN SELECT e.id INTO one %s WHERE %s; RETURN one; END', :'joined',
    'quotient(e.id + 0 * factor, (SELECT max(id) + 491 FROM bucket)) < -60') AS body \gset
CREATE FUNCTION first_quotient() RETURNS int LANGUAGE plpgsql SET gpujoin.mode = force AS :'body';
SELECT first_quotient();
