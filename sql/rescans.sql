SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE trip AS SELECT i AS id, i % 30 AS driver, i % 97 AS miles FROM generate_series(1, 1500) i;
CREATE TABLE driver AS SELECT i AS id, i % 4 AS depot, 'driver ' || i AS name FROM generate_series(1, 32) i;
VACUUM ANALYZE trip, driver;

-- A parameter in the outer side, the inner side, the condition, a gate and an aggregate's argument.
SELECT use, offloads(format(
    'SELECT n, (SELECT sum(t.miles) FROM trip t JOIN driver d ON d.id = t.driver WHERE %s) '
    'FROM unnest(ARRAY[1, 2, 2, NULL, 0, 99, 3]) n', use))
FROM unnest(ARRAY['t.miles > n * 20', 'd.depot = n', 't.miles % 5 + d.depot = n', 'n > 1']) use;
SELECT offloads($$
    SELECT n, (SELECT sum(t.miles * n) + n FROM trip t JOIN driver d ON d.id = t.driver) FROM generate_series(1, 4) n $$);

-- The marks on matched inner rows start afresh for each scan.
SELECT offloads($$
    SELECT n, (SELECT count(*) FROM (SELECT * FROM trip WHERE id < n) t FULL JOIN driver d ON d.id = t.driver)
    FROM unnest(ARRAY[100, 3, 20, 0]) n $$);

-- A scan that was left unfinished.
SELECT offloads($$
    SELECT n, ARRAY(SELECT d.depot FROM trip t JOIN driver d ON d.id = t.driver WHERE d.depot = n LIMIT 2)
    FROM generate_series(0, 5) n $$);

-- An input that is a plan node, and one that is a recursion's work table.
SELECT offloads($$
    SELECT n, (SELECT count(*) FROM generate_series(1, n) g JOIN trip t ON t.driver = g) FROM generate_series(0, 4) n $$);
SELECT offloads($$
    WITH RECURSIVE reached(id) AS (VALUES (1) UNION SELECT t.miles FROM reached r JOIN trip t ON t.id = r.id + 3)
    SELECT * FROM reached $$);

-- Generic plans.
SET plan_cache_mode = force_generic_plan;
PREPARE trips(int, text, int[]) AS
SELECT t.id, d.name FROM trip t JOIN driver d ON d.id = t.driver WHERE t.miles > $1 AND d.name <> $2 AND d.depot = ANY ($3);
SELECT offloads(format('EXECUTE trips(%s)', arguments))
FROM unnest(ARRAY[$$50, 'driver 1', '{1,2}'$$, $$90, '', '{0,NULL}'$$, $$NULL, '', '{1}'$$, $$0, '', '{}'$$]) arguments;

-- One plan, with new parameters, new rows and a new column type. No change of mode discards it here.
PREPARE miles(int) AS SELECT count(*), sum(t.miles) FROM trip t JOIN driver d ON d.id = t.driver WHERE d.depot = $1;
EXECUTE miles(1);
EXECUTE miles(2);
UPDATE driver SET depot = 2 WHERE depot = 1;
EXECUTE miles(1);
EXECUTE miles(2);
ALTER TABLE driver ALTER id TYPE int8;
EXECUTE miles(2);
SELECT offloads('EXECUTE miles(2)');

-- A subquery's result from below an outer join is read in two places, and changes between scans.
CREATE TABLE digit AS SELECT i AS id FROM generate_series(1, 9) i;
VACUUM ANALYZE digit;
SELECT offloads(format($$
    SELECT g, (SELECT %s FROM digit f LEFT JOIN
               (SELECT d.id, d.id + %s IN (SELECT id * 2 FROM digit WHERE id < g) x FROM %s) s ON s.id = f.id
               WHERE x IS NOT FALSE)
    FROM generate_series(2, 4) g $$, total, addend, source))
FROM unnest(ARRAY['array_agg(x ORDER BY f.id)', 'count(*) FILTER (WHERE x)']) total,
     (VALUES ('0', 'digit d'), ('e.id - d.id', 'digit d JOIN digit e USING (id)')) below (addend, source);
