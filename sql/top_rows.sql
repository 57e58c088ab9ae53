SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TYPE grade AS ENUM ('low', 'high');
ALTER TYPE grade ADD VALUE 'middle' BEFORE 'high';
CREATE TABLE sale AS
SELECT i AS id, i % 7 AS shop, i % 900 AS item, nullif(i * 7919 % 1009, 5) - 500 AS whole,
       nullif(i % 100, 3) * 90000000000000000 AS large,
       CASE WHEN i % 500 = 0 THEN 'NaN' ELSE i * 31 % 977 / 8.0 - 60 END::numeric(9, 3) AS exact,
       CASE i % 400 WHEN 0 THEN 'NaN' WHEN 1 THEN '-Infinity' ELSE i * 13 % 601 / 4.0::float8 - 70 END AS inexact,
       date '2000-01-01' + (i * 17 % 811 - 400) AS day, (enum_range(NULL::grade))[1 + i % 3] AS grade
FROM generate_series(1, 3000) i;
CREATE TABLE shop AS SELECT i AS id FROM generate_series(0, 5) i;
VACUUM ANALYZE sale, shop;

-- Whether the GpuJoin left out most of its rows, given that the answer is stock's.
CREATE FUNCTION skips(query text) RETURNS boolean
RETURN offloads(query) IS NOT NULL
   AND total(offloaded_plan(query) #> '{Plans,0,Plans,0}' #- '{Plans}', 'Actual Rows') < 600;
CREATE TABLE direction (direction) AS VALUES (''), ('DESC'), ('NULLS FIRST'), ('DESC NULLS LAST');

SELECT key, bool_and(skips(format(
    'SELECT s.id, %s FROM sale s JOIN shop ON shop = shop.id ORDER BY 2 %s, 1 LIMIT 5 OFFSET 2', key, direction)))
FROM unnest('{whole, large, exact, inexact, day, grade}'::text[]) key, direction GROUP BY 1 ORDER BY 1;

SELECT key, bool_and(skips(format(
    'SELECT item, %s FROM sale s JOIN shop ON shop = shop.id GROUP BY 1 ORDER BY 2 %s, 1 LIMIT 4', key, direction)))
FROM unnest(ARRAY['sum(whole)', 'sum(large)', 'sum(exact)', 'sum(inexact)', 'min(exact)', 'max(inexact)',
                  'min(day)', 'avg(whole)']) key, direction GROUP BY 1 ORDER BY key COLLATE "C";

SELECT skips($$ SELECT whole, count(*) FROM sale JOIN shop ON shop = shop.id GROUP BY 1 ORDER BY 1 LIMIT 4 $$);

-- A group that HAVING rejects beats nothing, and ties are all kept.
SELECT skips($$
    SELECT item, sum(whole) FROM sale JOIN shop ON shop = shop.id GROUP BY 1 HAVING sum(whole) < 0
    ORDER BY 2 DESC, 1 LIMIT 4 $$);
SELECT offloads($$
    SELECT item, count(whole) FROM sale JOIN shop ON shop = shop.id GROUP BY 1 ORDER BY 2, 1 DESC LIMIT 4 $$);
-- A row that would raise is not skipped.
SELECT plans_gpujoin($$
    SELECT s.id, 1 / (s.id - 2999) FROM sale s JOIN shop ON shop = shop.id ORDER BY 1 LIMIT 3 $$);
-- The limit changes between scans.
SELECT offloads($$
    SELECT n, ARRAY(SELECT s.id FROM sale s JOIN shop ON shop = shop.id ORDER BY whole, 1 LIMIT n)
    FROM unnest('{2, 40, 0, NULL, 7}'::int[]) n $$);

-- Once the first rows have set a bound, the device drops most of the others.
CREATE TABLE reading AS
SELECT i AS id, i % 9 AS station, hashint4(i) * 0.5 AS loose, nullif(hashint4(i) % 100000, 7) AS level,
       CASE WHEN i % 9000 = 0 THEN 'NaN' WHEN i % 9001 <> 0 THEN hashint4(i) / 64.0::float8 END AS speed,
       (CASE WHEN i % 9000 = 0 THEN 'NaN' WHEN i % 9001 <> 0 THEN hashint4(i) / 100.0 END)::numeric(12, 2) AS cost
FROM generate_series(1, 60000) i;
CREATE TABLE station AS SELECT i AS id FROM generate_series(0, 8) i;
VACUUM ANALYZE reading, station;
SELECT key, direction, offloads(query), total(offloaded_plan(query), 'Rows Removed by Limit') > 20000
FROM unnest('{level, speed, cost, sum(cost), min(speed), max(level), sum(loose)}'::text[]) key,
     unnest('{ASC, DESC, NULLS FIRST}'::text[]) direction,
     format('SELECT r.id, %s FROM reading r JOIN station s ON s.id = r.station %s ORDER BY 2 %s, 1 LIMIT 30',
            key, CASE WHEN key LIKE '%(%' THEN 'GROUP BY 1' END, direction) query;
