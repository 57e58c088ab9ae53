SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE part AS SELECT i AS id, 'brand ' || i % 1000 AS brand, 'kind ' || i % 25 AS kind FROM generate_series(1, 20000) i;
CREATE TABLE line AS SELECT i % 20000 AS part FROM generate_series(1, 200000) i;
VACUUM ANALYZE part, line;
SET gpujoin.mode = auto;
SET max_parallel_workers_per_gather = 2;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 100;

-- A parallel scan would read `part` a little faster this once, but then it would always have to.
SELECT kind, count(*) FROM line JOIN part ON part = id WHERE brand = 'brand 7' GROUP BY 1;
SELECT attname, pages_resident = pages_total FROM gpujoin.cache WHERE relation = 'part'::regclass ORDER BY 1;
