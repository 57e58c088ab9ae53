SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

-- Inner sides of several tiles with no NULL, which have a quicker way through the kernel.
CREATE TABLE spot AS
SELECT i AS id, i * 7919 % 2003 - 1000 AS x, i * 104729 % 1009 - 500 AS y, (i % 90)::int2 AS small,
       i * 3000000000 % 70001 AS big, i % 3 = 0 AS flag,
       CASE i % 97 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN 'Infinity' ELSE i % 41 / 4.0::float8 END AS f
FROM generate_series(1, 1300) i;
CREATE TABLE probe AS SELECT * FROM spot WHERE id < 12 OR id = 97;
INSERT INTO probe (id) VALUES (0);
VACUUM ANALYZE spot, probe;

-- A left join, so that the long side is the inner one.
CREATE FUNCTION looped(condition text) RETURNS text
RETURN format('SELECT a.id, count(b.id), sum(b.id) FROM probe a LEFT JOIN spot b ON %s GROUP BY 1', condition);

SELECT condition, needs_no_host(looped(condition)) FROM unnest(ARRAY[
    'a.x + b.x < a.y - b.y',
    'b.x - a.x BETWEEN -3 AND 3',
    '(a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) <= 2500',
    'b.x - (b.y - (b.id - (b.x - a.y))) > -b.y',
    'b.flag AND b.x > a.x OR b.small <> a.small AND b.y >= a.big',
    'b.x < a.big * 100000',
    'b.f <= a.f',
    'abs(b.f - a.f) < 0.3 OR -b.f = a.f']) condition;
SELECT needs_no_host($$ SELECT id FROM probe a WHERE EXISTS (SELECT FROM spot b WHERE b.id - a.id > 1294) $$);
SELECT needs_no_host($$ SELECT id FROM probe a WHERE NOT EXISTS (SELECT FROM spot b WHERE b.id - a.id > 1294) $$);

-- Overflow raises, unless a guard keeps PostgreSQL from it.
SELECT condition, plans_gpujoin(looped(condition)) FROM unnest(ARRAY[
    'b.id + 2147483000 > a.id',
    '-2147483000 - b.id > a.id',
    'b.id * 3000000 > a.id',
    'b.small * b.small * b.small > a.id',
    'b.big * 9000000000000000 > a.id',
    'b.f * 1e308 > a.f',
    'b.id > a.id + 600 OR b.id + 2147483000 < a.id']) condition;

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text VOLATILE
RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION random_term(depth int, leaves text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 OR random() < 0.2 THEN
        RETURN pick(VARIADIC leaves);
    END IF;
    RETURN format(pick('(%s + %s)', '(%s - %s)', '(%s - %s)', '(%s * %s)', 'abs(%s)', '(-%s)'),
                  random_term(depth - 1, leaves), random_term(depth - 1, leaves));
END $$;

SELECT setseed(0.25);
SELECT count(plans_gpujoin(looped(format('%s %s %s %s b.y %s a.y',
    random_term(3, leaves), pick('<', '<=', '>', '>=', '<>'), random_term(2, leaves),
    pick('AND', 'OR'), pick('<', '>', '>=')))))
FROM generate_series(1, 40), (VALUES
    ('{a.x, b.x, b.y, b.id, 7}'::text[]), ('{a.big, b.big, b.small, b.x, a.y}'), ('{a.f, b.f, b.f}')) kind (leaves);
