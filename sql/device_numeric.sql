SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE TABLE sample AS
SELECT i AS id, ((i - 150) * 1.625)::numeric(9,3) AS fixed, round((i % 40 - 20) / 4.0, 2 + i % 3) AS free,
    (i * 1e17 + 0.5)::numeric(38,10) AS wide, (i - 150) * 1000 AS whole
FROM generate_series(1, 300) i;
INSERT INTO sample VALUES (301, 'NaN', 'NaN', 'NaN', NULL), (302, NULL, NULL, NULL, NULL), (303, 0, 0, 0, 0), (304, 999.995, 7, 1e-10, 1);
ANALYZE sample;

SELECT expression, computed(format(expression, 'fixed')), computed(format(expression, 'free')) FROM unnest(ARRAY[
    'round(%s)', 'round(%s, 2)', 'round(%s, 7)', 'round(%s, -1)', 'trunc(%s, 1)', 'trunc(%s, -2)', 'floor(%s)', 'ceil(%s)',
    '%s::numeric(6,2)', '%s::numeric(5,2)', '%s::numeric(2,-2)', '%s::numeric(45,5)', '%s::float8', 'nullif(%s, ''NaN'')::int2', '%s::int8']) expression;
SELECT computed('round(wide)'), computed('wide'), computed('whole::numeric(12,2)'), computed('whole::numeric(7,2)'),
    computed('(fixed * 1000)::int2', 'id < 300'), computed('wide::int8', 'id < 300'), computed('round(fixed, id % 3)');
SELECT filtered($$ (id - 150)::int2::oid > '100' $$);
SELECT totalled('sum(CAST(whole AS numeric(12,2))), avg(round(fixed, 1)), max(free::numeric(8,1))');

-- A sum shows as many places as the longest of its inputs.
SELECT totalled('count(free), sum(free), avg(free), count(free + 1)'), totalled('sum(free * (1 - free) + fixed)', 'id % 3 = 0'),
    totalled('sum(CASE WHEN id < 5 THEN free ELSE round(free) END)'), totalled('max(free)'), computed('free');
SELECT filtered('free = 1'), filtered('free * 2 > fixed'), filtered('free IN (1.000000000000, -0.25, 1e-30, 1e60, NULL)'),
    filtered('free NOT IN (0.5, 1e-30)'), filtered('greatest(free, fixed) < wide');
SELECT share('SELECT a.free, b.free FROM sample a JOIN sample b ON a.free = b.free AND b.id % 9 = 4');
SELECT share('SELECT a.free, b.fixed, c.id FROM sample a FULL JOIN sample b ON a.free = b.fixed LEFT JOIN sample c ON c.id = a.free');

-- Values that the statistics have not seen.
INSERT INTO sample (id, free) VALUES (401, 'Infinity'), (402, '-Infinity'), (403, 'Infinity');
SELECT filtered('free > 4'), filtered($$ free <= '-Infinity' $$), filtered('free - free = 0'), computed('round(free, 1)'),
    computed('free::float8'), computed('free::numeric(50,1)'), share('SELECT a.id, b.id FROM sample a JOIN sample b USING (free) WHERE a.id > 300');
INSERT INTO sample (id, free) VALUES (404, 1e60), (405, 1e60 + 0.0), (406, 1e-30), (407, 1e-30 * 1.0), (408, 1.00000000000000000000), (409, 1e60 + 1), (410, -1e60);
SELECT filtered('free > 0'), filtered('free IN (1, 1e60)');
SELECT share(format('SELECT a.id, b.id FROM sample a %s JOIN sample b ON a.free = b.%s', kind, key))
FROM (VALUES ('INNER', 'free'), ('FULL', 'free'), ('FULL', 'id')) test(kind, key);
SELECT falls_back('SELECT id % 7, sum(free) FROM sample JOIN parity ON bit = id % 2 GROUP BY 1');
ANALYZE sample;
SELECT totalled('sum(free)');

-- Around the largest decimal, a key that the device computes equals the host's for the same value.
CREATE TABLE edge (id int, third numeric(37), factor numeric(1), product numeric);
INSERT INTO edge SELECT row_number() OVER (), sign * third, factor, sign * third * factor + zero
FROM (VALUES (4e36, 3), (5316911983139663491615228241121378304, 8), (5316911983139663491615228241121378303, 8), (9e36, 9)) size(third, factor),
    (VALUES (1), (-1)) direction(sign), (VALUES (0), (0.000000000)) spelling(zero);
SELECT asks_host('SELECT a.id, b.id FROM edge a JOIN edge b ON a.third * a.factor = trunc(b.product)');
SELECT asks_host('SELECT a.id, b.id FROM edge a JOIN edge b ON a.third * a.factor = b.third * b.factor + 0 * ascii(b.id::text)');

-- The scale of a quotient follows from the first digits of both numbers.
TRUNCATE sample;
INSERT INTO sample (id, fixed, free, whole)
SELECT row_number() OVER (), sign * (base + step * 0.001), round(sign * (base + step * 0.01), 2 + step % 2), sign * (base + step)
FROM unnest(ARRAY[0, 0.003, 0.3, 1, 2, 3, 8, 9999, 10000, 20000, 30000, 80000, 250000]) base, generate_series(-1, 1) step, unnest(ARRAY[1, -1]) sign;
INSERT INTO sample (id, fixed, free) VALUES (100, 'NaN', 'NaN'), (101, NULL, NULL);
ANALYZE sample;
SELECT divisor, share(format('SELECT id, sum(fixed / %1$s), avg(whole::numeric / %1$s) FROM sample JOIN parity ON bit = id %% 2 GROUP BY 1', divisor)),
    filtered(format('free / %1$s * %1$s = free', divisor)), computed(format('round(fixed / %s, 19)', divisor))
FROM unnest(ARRAY['1', '2', '3', '7.00', '0.3', '0.0025', '9999', '24999', '-2', '1e9', '1e40', '''NaN''', '0']) divisor;

-- Each number by each other. Their statistics would keep that from the device.
DELETE FROM pg_statistic WHERE starelid = 'sample'::regclass;
CREATE FUNCTION paired(expression text, condition text DEFAULT 'true') RETURNS text
RETURN share(format('SELECT a.id, b.id, %s FROM sample a, sample b WHERE %s GROUP BY 1, 2', expression, condition));
SELECT expression, paired(format('sum(%s)', expression), 'abs(a.fixed) BETWEEN 0.2 AND 90000 OR a.fixed IN (0, ''NaN'')'),
    paired(format('max(round(%s, 3))', expression))
FROM unnest(ARRAY['a.fixed / nullif(b.whole, 0)', 'a.free / nullif(b.free, 0)', 'a.whole / nullif(b.fixed, 0)', 'a.fixed / nullif(b.whole, 0) / 0.7',
    'a.fixed / nullif(b.whole / 7.0, 0)', 'a.fixed / b.whole']) expression;
SELECT paired('count(*)', 'a.fixed / nullif(b.free, 0) * b.free = a.fixed'),
    falls_back('SELECT sum(a.fixed * 1e6 / nullif(b.fixed, 0)) FROM sample a, sample b');
ANALYZE sample;

-- PostgreSQL adds up the quotients that the statistics show to be too large or too small.
CREATE TABLE trade AS
SELECT i AS id, (i * 5000)::numeric(12,2) AS amount, (i % 100 * 0.01)::numeric(6,2) AS fee, (0.0001 + i % 90 * 0.0001)::numeric(6,4) AS rate,
    (1e9 + i)::numeric(12,0) AS large
FROM generate_series(1, 300) i;
ANALYZE trade;
SELECT total, share(format('SELECT sum(%s) FROM trade JOIN parity ON bit = id %% 2', total)),
    share(format('SELECT sum(%s) FROM (TABLE trade UNION ALL SELECT * FROM trade WHERE id > 9) trade JOIN parity ON bit = id %% 2', total))
FROM unnest(ARRAY['amount / 1.2', 'fee / rate', 'large / amount', 'amount / rate', 'fee / amount', 'amount * amount / 1.2', 'fee / rate * amount * id',
    'rate / (amount * id)', 'CASE WHEN id > 1 THEN coalesce(amount, 0) / nullif(rate, 0) END']) total;

-- Buckets run either way. Floats round differently from version 16 on.
SELECT bounds, computed(format('width_bucket(fixed, %s)', bounds), 'id <> 100'), computed(format('width_bucket(free, %s)', bounds), 'id <> 100'),
    computed(format('width_bucket(fixed::float8, %s)', bounds), 'id <> 100'), computed(format('width_bucket(whole, %s)', bounds))
FROM unnest(ARRAY['0, 3, 10', '8, -1, 9000', '-0.3, 0.3, 7', '-1e9, 30000, 2147483646', '-1e17, 3.0000000000001, 1', 'whole - 2, 90000.5, 49',
    '1, 1, 5', '0, ''NaN'', 5', '0, ''Infinity'', 5', '0, 1, 0', '0, 1, 2147483647']) bounds;
SELECT computed('width_bucket(fixed, 0, 1, 5)'), computed('width_bucket(fixed::float8, 0, 1, 5)');
TRUNCATE sample;
INSERT INTO sample (id, free) SELECT i, i FROM generate_series(1, 1000) i UNION ALL VALUES (1001, 'Infinity'::numeric), (1002, '-Infinity');
SELECT count, computed(format('width_bucket(free::float8 / 10, 0, 49, %s)', count)), computed(format('width_bucket(free, 490, 0, %s)', count))
FROM unnest('{49,490,100}'::int[]) count;
