SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE big AS SELECT i AS id, i * 1000003::int8 AS key, md5(i::text) AS digest FROM generate_series(1, 60000) i;
CREATE TABLE small AS SELECT i AS id FROM generate_series(1, 100) i;
VACUUM ANALYZE big, small;
\set self_join 'SELECT count(*), sum(hashtext(a.digest || b.digest)) FROM big a JOIN big b USING (key)'
SELECT offloads(:'self_join');

SET gpujoin.work_mem = '1MB';
SELECT fallbacks_memory AS before FROM gpujoin.stats \gset
-- An inner side, and a table of groups, that do not fit.
SELECT falls_back(:'self_join');
SELECT falls_back($$
    SELECT count(*), sum(hashtext(g::text)) FROM (
        SELECT digest, count(*) FROM big b JOIN small s ON s.id = b.id % 100 GROUP BY digest) g $$);
SELECT fallbacks_memory - :before AS fallbacks FROM gpujoin.stats;

-- Inputs that were partly read start again.
SELECT falls_back($$
    WITH rows AS MATERIALIZED (SELECT * FROM big)
    SELECT count(*), sum(hashtext(a.digest || b.digest)) FROM rows a JOIN rows b USING (key) $$);

-- A scan that fits, one that does not, and one more.
SELECT falls_back($$
    SELECT n, (SELECT sum(hashtext(a.md5 || b.md5))
        FROM (SELECT g, md5(g::text) FROM generate_series(1, n) g OFFSET 0) a
        JOIN (SELECT g, md5(g::text) FROM generate_series(1, n) g OFFSET 0) b USING (g))
    FROM unnest(ARRAY[10, 40000, 20]) n $$);

-- The bound is not on the size of the outer side.
SET gpujoin.work_mem = '8MB';
SET gpujoin.use_cache = off;
SELECT aggregates_on_device($$ SELECT count(digest), sum(key) FROM big b JOIN small s ON s.id = b.id % 200 $$);
