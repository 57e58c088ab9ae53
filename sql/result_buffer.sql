SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE word AS SELECT i AS id, nullif(i % 50, 7) AS page, repeat('w', i % 90) AS spelling FROM generate_series(1, 3000) i;
CREATE TABLE page AS SELECT i AS id, i % 2 AS side, repeat(md5(i::text), i % 4) AS heading FROM generate_series(10, 900) i;
CREATE TABLE scroll AS SELECT i AS id, repeat(md5(i::text), i * 150) AS body FROM generate_series(1, 12) i;
VACUUM ANALYZE word, page, scroll;
SET gpujoin.result_buffer = '8kB';

-- Each result takes many buffers, so the kernel is suspended and resumed.
\set joined 'SELECT * FROM word w JOIN page p ON p.id = w.page'
SELECT needs_no_host(:'joined'), total(offloaded_plan(:'joined'), 'Launches') > 20 AS resumed;
SELECT needs_no_host($$ SELECT * FROM word w FULL JOIN page p ON p.id = w.page $$);
SELECT needs_no_host($$ SELECT * FROM word w WHERE NOT EXISTS (SELECT FROM page p WHERE p.id = w.page + 870) $$);
SELECT needs_no_host($$ SELECT w.id, p.id FROM word w LEFT JOIN page p ON p.id < w.page - 30 $$);
SELECT asks_host($$ SELECT * FROM word w FULL JOIN page p ON p.id = w.page AND md5(spelling) < heading $$);

-- One row's matches fill several buffers, at two depths.
SELECT needs_no_host($$
    SELECT a.id, b.* FROM word w JOIN page a ON a.id = w.id + 9 JOIN page b ON b.side = a.side WHERE w.id <= 10 $$);

-- Groups.
SELECT aggregates_on_device($$
    SELECT w.id, spelling, count(*), avg(side) FROM word w JOIN page p ON p.id = w.page GROUP BY 1, 2 $$);

-- Values larger than the buffer, in results, groups and questions to the host.
SELECT needs_no_host($$ SELECT * FROM scroll a LEFT JOIN scroll b ON b.id = a.id + 3 $$);
SELECT aggregates_on_device($$ SELECT body, count(*) FROM scroll s JOIN word w ON w.page = s.id GROUP BY body $$);
SELECT asks_host($$ SELECT a.id FROM scroll a JOIN scroll b ON b.id = a.id + 1 AND md5(a.body) < md5(b.body) $$);

-- A resume counts nothing twice.
SELECT total(offloaded_plan(:'joined'), 'Rows Out') = cardinality(rows) AS counted_once FROM outcome(:'joined', 'off');
