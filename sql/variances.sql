SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE DOMAIN quantity AS int;
CREATE TABLE reading (id int, probe int, small int2, whole int, big int8, price numeric(12,2), tiny numeric(13,12),
    hundreds numeric(8,-2), loose numeric, items quantity, ratio float8, valid boolean);
INSERT INTO reading
SELECT i, i % 23, nullif(i % 600 - 300, 5) * 100, hashint4(i), hashint4(-i) * 100003::int8, nullif(i % 997, 1) * 0.37,
    i % 7 * 1e-12, i * 100, round(i % 89 / 7.0, i % 23 % 4), i % 11, i % 64 / 4.0, nullif(i % 9, 0) > 1
FROM generate_series(1, 12000) i;
CREATE TABLE probe AS SELECT i AS id, i % 4 AS site FROM generate_series(0, 24) i;
VACUUM ANALYZE reading, probe;
\set readings 'FROM reading r JOIN probe p ON p.id = r.probe'

CREATE FUNCTION variances(argument text, filter text DEFAULT '') RETURNS text
RETURN (SELECT string_agg(format('%s(%s) %s', name, argument, filter), ', ')
        FROM unnest('{var_pop, var_samp, variance, stddev_pop, stddev_samp, stddev}'::text[]) name);

-- The last grouping has one or two rows in a group, and many different display scales.
SELECT argument, aggregates_on_device(format('SELECT %s %s', variances(argument), :'readings')),
    aggregates_on_device(format('SELECT p.id, %s %s GROUP BY 1', variances(argument), :'readings')),
    aggregates_on_device(format('SELECT r.id %% 700, %s %s WHERE r.id < 1200 GROUP BY 1', variances(argument), :'readings'))
FROM unnest(ARRAY['small', 'whole', 'big', 'price', 'tiny', 'hundreds', 'loose', 'items', 'site', '1.50',
    'price * (1 - site)', 'CASE WHEN p.id < 9 THEN price ELSE site END', '300000000000000 + site']) argument;

SELECT aggregates_on_device(format('SELECT site, avg(price), %s, %s, %s %s GROUP BY site', variances('price'),
    variances('price', 'FILTER (WHERE valid)'), variances('100 / site', 'FILTER (WHERE site > 0)'), :'readings'));
SELECT aggregates_on_device(format('SELECT %s %s WHERE r.id < 0', variances('price'), :'readings'));
SELECT aggregates_on_device(format('SELECT p.id, %s FROM reading r RIGHT JOIN probe p ON p.id = r.probe GROUP BY 1', variances('whole')));
SELECT aggregates_on_device('SELECT p.id ' || :'readings' || ' GROUP BY 1 HAVING stddev(whole) > 1240000000');
SELECT aggregates_on_device('SELECT p.id, variance(whole) ' || :'readings' || ' GROUP BY 1 ORDER BY 2 DESC LIMIT 3');
SELECT aggregates_on_device('SELECT p.id, stddev(price) ' || :'readings' || ' GROUP BY 1 ORDER BY 2 LIMIT 3');
SELECT aggregates_on_device('SELECT site, stddev(DISTINCT price), count(*) ' || :'readings' || ' GROUP BY 1');

-- A sample of one NaN has no variance. The last group's deviation is just short of a half.
CREATE TABLE special (probe int, amount numeric(20,0));
INSERT INTO special VALUES (1, 'NaN'), (2, 'NaN'), (2, 1), (3, NULL), (4, 7), (5, 7), (5, 7), (6, 0), (6, 2000000000000001);
SELECT aggregates_on_device(format('SELECT p.id, %s FROM special JOIN probe p ON p.id = probe GROUP BY 1', variances('amount')));

-- Floats are as close to the exact variance as PostgreSQL gets, however large their mean.
CREATE FUNCTION exactly(number float8) RETURNS numeric
RETURN floor(number)::int8 + ((number - floor(number)) * 2 ^ 62)::int8 / 4611686018427387904.00000000000000000000;
CREATE FUNCTION worst_error(argument text, key text, mode text) RETURNS numeric
LANGUAGE plpgsql SET gpujoin.mode = force AS $$
DECLARE
    query text := 'SELECT %s AS key, var_samp(%s) AS result FROM reading r JOIN probe p ON p.id = r.probe GROUP BY 1';
    worst numeric;
BEGIN
    IF property(offloaded_plan(format(query, key, argument)), 'Aggregation') = '[]' THEN
        RAISE 'the aggregation stayed on the host';
    END IF;
    PERFORM set_config('gpujoin.mode', mode, true);
    EXECUTE format('SELECT max(abs(rounded.result::numeric / exact.result - 1)) FROM (%s) rounded JOIN (%s) exact USING (key)',
        format(query, key, argument), format(query, key, format('exactly(%s)', argument))) INTO worst;
    RETURN worst;
END $$;
SELECT argument, key, worst_error(argument, key, 'force') <= greatest(worst_error(argument, key, 'off'), 1e-14)
FROM unnest(ARRAY['ratio', '(ratio / 3)::float4', 'whole / 7::float8', '1e6 + ratio / 7', '-1e9 + ratio / 7', '1e12 + ratio / 7',
    '1e15 + floor(price)::float8']) argument, unnest(ARRAY['r.id > 0', 'p.id', 'r.id % 4001']) key;

CREATE TABLE special_float (probe int, level float8);
INSERT INTO special_float VALUES (1, 'NaN'), (2, 'NaN'), (2, 1), (3, NULL), (4, 0.1), (5, 'Infinity'), (6, 'Infinity'), (6, 'Infinity'),
    (7, '-Infinity'), (7, 2), (8, 0), (8, '-0'), (9, 1), (9, 4), (10, 0.1), (10, 0.1), (10, 0.1);
SELECT aggregates_on_device(format('SELECT p.id, %s, %s FROM special_float JOIN probe p ON p.id = probe GROUP BY 1',
    variances('level'), variances('level::float4')));
SELECT aggregates_on_device(format('SELECT %s %s WHERE r.id < 0', variances('ratio'), :'readings'));
SELECT aggregates_on_device('SELECT p.id, round(stddev(ratio) FILTER (WHERE valid) * 1e6) ' || :'readings' || ' GROUP BY 1 ORDER BY 2, 1 LIMIT 3');
SELECT DISTINCT stddev(site + 0.1::float8) :readings GROUP BY site;

-- What does not fit is left to PostgreSQL, by the plan or once it shows.
SELECT aggregates_on_host('SELECT stddev(tiny * 0.5) ' || :'readings');
SELECT argument, falls_back(format('SELECT stddev(%s) %s', argument, :'readings'))
FROM unnest(ARRAY['big * 1000', '9000000000000000000 - r.id', 'price * 1e22', 'ratio * 1e60', 'ratio * 1e-150']) argument;
UPDATE reading SET loose = 'Infinity' WHERE id = 77;
SELECT plans_gpujoin('SELECT site, stddev(loose) ' || :'readings' || ' GROUP BY site');

-- Partial groups are spilled and merged.
SET gpujoin.work_mem = '64kB';
SELECT aggregates_on_device(query), total(plan_of(query), 'Batches') > 1
FROM format('SELECT r.id %% 5000, stddev(big), var_pop(price), bool_and(valid), bool_or(valid) FILTER (WHERE site > 0) %s GROUP BY 1',
    :'readings') query;
SELECT worst_error('1e9 + ratio / 7', 'r.id % 4001', 'force') < 1e-12;
