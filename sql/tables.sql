SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE FUNCTION keyed(n int, OUT dense int, OUT sparse int, OUT wide int8, OUT name text, OUT token uuid,
                      OUT amount numeric) IMMUTABLE LANGUAGE sql
AS $$ SELECT n, hashint4(n), hashint4extended(n, 1), 'key ' || n, md5(n::text)::uuid, n * 1e25 $$;
CREATE TABLE probe AS SELECT i AS id, i % 10 AS weight, key.* FROM generate_series(1, 30000) i, keyed(nullif(i % 9000, 7)) key;
CREATE TABLE build AS SELECT i AS id, i % 7 AS weight, key.* FROM generate_series(1, 8000) i, keyed(nullif(i % 7000 + 4000, 4007)) key;
CREATE TABLE small AS SELECT i AS weight, 'weight ' || i AS label FROM generate_series(0, 9) i;
VACUUM ANALYZE probe, build, small;

CREATE FUNCTION shows(query text, name text) RETURNS text
RETURN needs_no_host(query) || ', ' || property(offloaded_plan(query), name);
CREATE FUNCTION rows_partitioned(query text) RETURNS numeric
RETURN (SELECT total(plan, 'Probed In One Shared Table') + total(plan, 'Probed In Several Shared Tables')
               + total(plan, 'Probed In Global Table')
        FROM offloaded_plan(query) plan);
CREATE TABLE keys AS SELECT unnest('{dense, sparse, wide, name, token, amount, "sparse, wide"}'::text[]) AS key;

-- The table suits the key.
SELECT key, shows(format('SELECT p.id, b.id FROM probe p JOIN build b USING (%s)', key), 'Table') FROM keys;

-- A large inner side is partitioned, and so are the rows that probe it.
SET gpujoin.radix_rows = 100;
SELECT key, shows(query, 'Table'), rows_partitioned(query)
FROM keys, format('SELECT p.id, p.name, p.amount, b.id, b.token FROM probe p JOIN build b USING (%s)', key) query
WHERE key <> 'dense';
SELECT shows(query, 'Join Type'), rows_partitioned(query) FROM unnest(ARRAY[
    'SELECT p.id, b.id FROM probe p LEFT JOIN build b ON p.wide = b.wide AND p.weight < b.weight',
    'SELECT p.id, b.id FROM build b LEFT JOIN probe p ON p.wide = b.wide AND p.weight < b.weight',
    'SELECT p.id, b.id FROM probe p FULL JOIN build b ON p.name = b.name AND p.weight < b.weight',
    'SELECT id FROM probe p WHERE EXISTS (SELECT FROM build b WHERE p.token = b.token AND p.weight < b.weight)',
    'SELECT id FROM probe p WHERE NOT EXISTS (SELECT FROM build b WHERE p.token = b.token)',
    'SELECT id FROM build b WHERE NOT EXISTS (SELECT FROM probe p WHERE p.token = b.token)']) query;
-- It is one depth among others, and feeds an aggregate.
SELECT shows(query, 'Table'), rows_partitioned(query) FROM format($$
    SELECT s.label, count(*), sum(b.id) FROM probe p JOIN small s USING (weight) JOIN build b USING (wide)
    GROUP BY 1 $$) query;
-- Rows that are filtered first, or whose key is computed, find their partition's table one by one.
SELECT shows(query, 'Table'), rows_partitioned(query) FROM unnest(ARRAY[
    'SELECT p.id, b.id FROM probe p JOIN build b USING (wide) WHERE p.weight > 0',
    'SELECT p.id, b.id FROM probe p JOIN build b ON p.wide / 2 = b.wide / 2']) query;
RESET gpujoin.radix_rows;

-- A selective inner side filters the scan, unless the join keeps unmatched rows.
SET join_collapse_limit = 1;
SELECT shows(format($$
    SELECT p.id, s.label, b.id FROM probe p LEFT JOIN small s USING (weight)
    %s JOIN build b ON b.name = p.name AND b.weight = 3 $$, kind), 'Bloom Filter')
FROM unnest('{INNER, LEFT}'::text[]) kind;
RESET join_collapse_limit;

-- A key goes when all its rows are claimed, and is back for a rescan.
SELECT shows($$ SELECT id FROM build b WHERE NOT EXISTS (SELECT FROM probe p WHERE p.wide = b.wide) $$, 'Deletes Keys');
SELECT offloads($$
    SELECT s.weight, (SELECT count(*) FROM build b
                      WHERE NOT EXISTS (SELECT FROM probe p WHERE p.wide = b.wide AND p.weight <> s.weight))
    FROM small s $$);

-- All warps share a key that has half of the inner side. Its rows match all, some or none of them.
CREATE TABLE hot AS SELECT i AS id, CASE WHEN i % 2 = 0 THEN 0 ELSE i END AS key FROM generate_series(1, 80000) i;
CREATE TABLE many AS SELECT i * i * 9000 AS id, CASE WHEN i < 4 THEN 0 ELSE i END AS key FROM generate_series(0, 400) i;
INSERT INTO many SELECT 0, -i FROM generate_series(1, 300000) i;
VACUUM ANALYZE hot, many;
SELECT shows(query, 'Shares Hot Keys') FROM unnest(ARRAY[
    'SELECT count(*), sum(h.id) FROM many m JOIN hot h USING (key)',
    'SELECT count(*), count(h.id), sum(m.id) FROM many m LEFT JOIN hot h ON h.key = m.key AND h.id > m.id',
    'SELECT count(*), count(h.id), count(m.id) FROM many m FULL JOIN hot h ON h.key = m.key AND h.id > m.id',
    'SELECT count(*), sum(id) FROM many m WHERE EXISTS (SELECT FROM hot h WHERE h.key = m.key AND h.id > m.id)',
    'SELECT count(*), sum(id) FROM many m WHERE NOT EXISTS (SELECT FROM hot h WHERE h.key = m.key AND h.id > m.id)'
]) query;

-- A row whose condition raised is not unmatched, whichever warp met the error.
CREATE TABLE lone AS SELECT 0 AS key, 50000 AS id;
SELECT plans_gpujoin($$
    SELECT * FROM lone l WHERE NOT EXISTS (SELECT FROM hot h WHERE h.key = l.key AND 100 / (h.id - l.id) = 1000) LIMIT 1 $$);

-- Once a hot key's rows are all claimed, the others with that key skip them: 12G pairs would take minutes.
CREATE TABLE crowd AS SELECT i AS id, 0 AS key FROM generate_series(1, 300000) i;
VACUUM ANALYZE crowd;
-- PostgreSQL 18's own plan tries them all, so the answer is the known one: half of hot.
SELECT outcome(query, 'force'), property(offloaded_plan(query), 'Join Type')
FROM unnest(ARRAY['c.key = h.key', 'c.key * 3000000000 = h.key * 3000000000']) keys,
     format('SELECT count(*) FROM hot h WHERE EXISTS (SELECT FROM crowd c WHERE %s AND c.id <> h.id)', keys) query;
SET gpujoin.work_mem = '256kB';
SELECT shows($$ SELECT count(*) FROM hot h WHERE NOT EXISTS (SELECT FROM crowd c WHERE c.key = h.key) $$, 'Join Type');
