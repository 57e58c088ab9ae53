SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

-- Requires the stock outcome, no fallback, several batches, and a peak within gpujoin.work_mem.
CREATE FUNCTION in_batches(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    agreed text := agreed_outcome(query);
    plan jsonb := offloaded_plan(query);
BEGIN
    IF total(plan, 'Batches') < 2 THEN
        RAISE 'it ran in % batches', total(plan, 'Batches');
    END IF;
    IF total(plan, 'Peak Device Memory') * 1024 > pg_size_bytes(current_setting('gpujoin.work_mem')) THEN
        RAISE 'it took % kB', total(plan, 'Peak Device Memory');
    END IF;
    RETURN agreed;
END $$;

-- The rows go to the host, which adds them up.
CREATE FUNCTION digest(query text) RETURNS text
RETURN format('SELECT count(*), sum(hashtext(q::text)) FROM (%s OFFSET 0) q', query);

CREATE TABLE a AS
SELECT i AS id, nullif(i % 30000, 7) * 1000003::int8 AS key, nullif(md5((i % 35000)::text), md5('9')) AS name,
    (i % 20011 / 8.0)::numeric(30, 3) * CASE WHEN i % 997 = 0 THEN 1e22 ELSE 1 END AS amount,
    (i % 25013 - 500) / 4.0::float8 AS ratio, CASE WHEN i % 2 = 0 THEN 0 ELSE i END AS skewed
FROM generate_series(1, 40000) i;
ALTER TABLE a ALTER amount TYPE numeric(30, 3);
CREATE TABLE b AS
SELECT id + 10000 AS id, CASE WHEN id % 10 > 0 THEN key + 5000015000 END AS key, name, amount, ratio, -id AS rank
FROM a;
CREATE TABLE small AS SELECT i AS id, 'name ' || i % 7 AS name FROM generate_series(0, 120, 2) i;
VACUUM ANALYZE a, b, small;
SET join_collapse_limit = 1;

-- What fits does not spill.
SELECT property(offloaded_plan('SELECT count(*) FROM a JOIN b USING (key)'), 'Batches');

SET gpujoin.work_mem = '1MB';
SELECT fallbacks AS fallbacks_before FROM gpujoin.stats \gset

-- Every join type, with NULL keys on both sides, and strings that cross the cut.
SELECT type, in_batches(digest(format('SELECT a.id, a.name, b.name, b.amount FROM a %s JOIN b USING (key)', type)))
FROM unnest(ARRAY['INNER', 'LEFT', 'RIGHT', 'FULL']) type;
SELECT test, in_batches(digest(format('SELECT id, name FROM a WHERE %s (SELECT FROM b WHERE b.key = a.key AND b.id > a.id - 9000)', test)))
FROM unnest(ARRAY['EXISTS', 'NOT EXISTS']) test;
SELECT keys, in_batches(digest(format('SELECT a.id, b.id FROM a FULL JOIN b ON %s', keys)))
FROM unnest(ARRAY['a.name = b.name', 'a.amount = b.amount', 'a.ratio = -b.ratio', 'a.id + 1 = b.id',
    'a.name = b.name AND a.ratio = b.ratio']) keys;

-- Depths before and after a cut, two cuts, and an inner side that is itself a join in batches.
SELECT in_batches(digest($$
    SELECT s.name, t.name, t.id, a.name, b.rank FROM a FULL JOIN small s ON s.id = a.id % 100
    FULL JOIN b ON b.key = a.key FULL JOIN small t ON t.id = b.id % 100 $$));
SELECT in_batches(digest($$
    SELECT a.name, b.name, c.name FROM a FULL JOIN b ON b.key = a.key FULL JOIN a c ON c.id = b.id $$));
SELECT in_batches(digest($$
    SELECT a.name, b.name, c.name FROM a FULL JOIN (b FULL JOIN a c ON c.id = b.id) ON b.key = a.key $$));

-- Keys and conditions that PostgreSQL evaluates.
SELECT in_batches(digest($$
    SELECT a.id, b.id FROM a FULL JOIN b ON reverse(a.name) = reverse(b.name) AND md5(a.id::text) < b.name $$));

-- Each batch is partitioned in turn.
SET gpujoin.radix_rows = 1;
SELECT keys, in_batches(digest(format('SELECT a.id, b.name FROM a FULL JOIN b USING (%s)', keys)))
FROM unnest(ARRAY['key', 'name']) keys;
SELECT in_batches(digest('SELECT a.name, sum(b.rank) FROM a JOIN b USING (key) GROUP BY 1'));
RESET gpujoin.radix_rows;

-- One key holds half of the inner side. A full join keeps the sides as they are written.
CREATE TABLE hot AS SELECT id, skewed, name FROM a;
CREATE TABLE probes AS SELECT id, CASE WHEN id % 10000 = 0 THEN 0 ELSE id END AS skewed FROM generate_series(1, 90000) id;
VACUUM ANALYZE hot, probes;
SELECT type, in_batches(digest(format($$
    SELECT p.id, h.id, h.name FROM probes p %s JOIN hot h ON h.skewed = p.skewed AND h.id >= p.id $$, type)))
FROM unnest(ARRAY['INNER', 'LEFT', 'RIGHT', 'FULL']) type;
SELECT test, in_batches(digest(format($$
    SELECT id FROM probes p WHERE %s (SELECT FROM hot h WHERE h.skewed = p.skewed AND h.name > md5(p.id::text) AND h.id >= p.id) $$, test)))
FROM unnest(ARRAY['EXISTS', 'NOT EXISTS']) test;

-- The hot key is on the outer side, and then the rows are so many that buckets are split again.
SELECT in_batches(digest('SELECT h.id, p.id FROM hot h FULL JOIN a p ON p.id - 1 = h.skewed'));
SET gpujoin.work_mem = '64kB';
SELECT in_batches(digest($$
    SELECT a.id, p.id FROM a FULL JOIN (SELECT generate_series(1, 150000) id) p USING (id) $$));
SELECT in_batches(digest('SELECT p.id, count(*), max(a.id) FROM probes p LEFT JOIN a USING (id) GROUP BY 1'));
SET gpujoin.work_mem = '1MB';

-- A nested loop's inner side goes in pieces.
SELECT in_batches(digest($$ SELECT s.id, a.name FROM small s LEFT JOIN a ON abs(a.id * 7 - s.id * 4000 - 10) <= 10 $$));

-- Groups, alone and after a join in batches.
SELECT in_batches(digest($$
    SELECT a.name, count(*), count(a.key), sum(a.id), sum(a.key), sum(a.amount), sum(a.ratio), avg(s.id),
        min(a.id), max(-a.key), min(a.ratio), max(a.ratio)
    FROM a JOIN small s ON s.id = a.id % 50 * 2 GROUP BY a.name $$));
SELECT in_batches(digest($$
    SELECT b.name, a.key, count(*), sum(-b.amount), min(b.rank) FROM a FULL JOIN b USING (id) GROUP BY 1, 2 $$));

-- An estimate that is 1,000 times too low.
CREATE FUNCTION many() RETURNS SETOF int8 LANGUAGE plpgsql STABLE ROWS 40
AS $$ BEGIN RETURN QUERY SELECT generate_series(1, 40000)::int8; END $$;
SELECT in_batches('SELECT count(*), sum(a.id), sum(m) FROM a JOIN many() m ON m = a.id');

-- A scan that stops early, and rescans that keep a spilled inner side or build another.
SELECT in_batches('SELECT count(*) FROM (SELECT a.id FROM a JOIN b USING (key) LIMIT 20000) q');
SET gpujoin.result_buffer = '8kB';
SELECT in_batches($$
    SELECT n, (SELECT count(*) FROM (SELECT b.name FROM a FULL JOIN b ON a.key = b.key AND a.id % 5 < n LIMIT n * 15000) q)
    FROM generate_series(1, 5) n $$);
RESET gpujoin.result_buffer;
SELECT in_batches($$
    SELECT n, (SELECT sum(hashtext(a.md5 || b.md5))
        FROM (SELECT g, md5(g::text) FROM generate_series(1, n) g OFFSET 0) a
        JOIN (SELECT g, md5(g::text) FROM generate_series(1, n) g OFFSET 0) b USING (g))
    FROM unnest(ARRAY[10, 40000, 20, 30000]) n $$);

-- A cursor rests in the midst of a batch while another join spills, and may be closed there.
SET gpujoin.spill_memory = 0;
SET gpujoin.result_buffer = '8kB';
CREATE VIEW temporary_files AS
SELECT count(*) FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql\_tmp' || pg_backend_pid() || '.%';
BEGIN;
DECLARE first NO SCROLL CURSOR FOR SELECT a.id, b.name FROM a FULL JOIN b USING (id);
DECLARE second NO SCROLL CURSOR FOR SELECT a.id, b.name FROM a FULL JOIN b USING (id);
SAVEPOINT before_reading;
MOVE 20000 IN first;
MOVE 20000 IN second;
ROLLBACK TO before_reading;
TABLE temporary_files;
CLOSE first;
TABLE temporary_files;
MOVE ALL IN second;
\echo :ROW_COUNT
COMMIT;
TABLE temporary_files;
RESET gpujoin.result_buffer;
RESET gpujoin.spill_memory;

-- An error waits until the query has read the other rows.
SELECT in_batches('SELECT count(*) FROM (SELECT a.id FROM a LEFT JOIN b ON a.id = b.id AND 1 / (40000 - a.id) >= b.rank LIMIT 9000) q');
SELECT plans_gpujoin('SELECT count(*) FROM (SELECT a.id FROM a LEFT JOIN b ON a.id = b.id AND 1 / (40000 - a.id) >= b.rank OFFSET 0) q');

-- EXPLAIN counts each row once.
SELECT property(plan, 'Rows In') AS rows_in, property(plan, 'Rows Out') AS rows_out, property(plan, 'Inner Rows') AS inner_rows
FROM offloaded_plan('SELECT a.id FROM a FULL JOIN b USING (id) FULL JOIN small s ON s.id = a.id') plan;

-- Past gpujoin.spill_memory, batches go to a temporary file.
\set wide 'SELECT count(*), sum(hashtext(a.name || b.name)) FROM a JOIN b USING (key)'
SELECT total(plan, 'Spill Memory') > 0, total(plan, 'Spill Disk') FROM offloaded_plan(:'wide') plan;
SET gpujoin.spill_memory = '2MB';
SELECT in_batches(:'wide');
SELECT total(plan, 'Spill Memory'), total(plan, 'Spill Disk') > 0 FROM offloaded_plan(:'wide') plan;
SET gpujoin.spill_memory = 0;
SELECT in_batches(digest('SELECT b.name, count(*) FROM a FULL JOIN b USING (id) GROUP BY 1'));
SET temp_file_limit = '3MB';
SELECT error FROM outcome(:'wide', 'force');
RESET temp_file_limit;
SELECT in_batches(:'wide');
TABLE temporary_files;
RESET gpujoin.spill_memory;
SELECT fallbacks - :fallbacks_before AS fallbacks FROM gpujoin.stats;

-- A row that no batch can hold is found before the first row is returned.
SELECT falls_back($$
    WITH rows AS MATERIALIZED (SELECT id, repeat(name, 3000) AS long FROM a WHERE id <= 40)
    SELECT count(*), sum(hashtext(a.long || b.long)) FROM rows a JOIN rows b USING (id) $$);

-- The bound is not on the size of the outer side.
SET gpujoin.use_cache = off;
SELECT property(offloaded_plan('SELECT count(a.name), sum(key) FROM a JOIN small s ON s.id = a.id % 200'), 'Batches');
