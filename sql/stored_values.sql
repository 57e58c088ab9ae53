SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE shelf AS SELECT i AS id FROM generate_series(1, 12) i;

-- Short, compressed and out-of-line values. Equal ones must match however they are stored.
CREATE TABLE compressed (id int, body text, numbers int[]);
CREATE TABLE external (LIKE compressed);
ALTER TABLE external ALTER body SET STORAGE external, ALTER numbers SET STORAGE external;
INSERT INTO compressed
SELECT id, repeat(md5(id::text), size), array_fill(id, ARRAY[size])
FROM unnest(ARRAY[0, 1, 3, 4, 100, 1000, 30000]) WITH ORDINALITY sizes(size, place), CAST(place AS int) id;
INSERT INTO compressed VALUES (8, NULL, NULL);
INSERT INTO external SELECT id, body || '', numbers || '{}'::int[] FROM compressed;
VACUUM ANALYZE shelf, compressed, external;
SELECT count(pg_column_compression(body)) AS compressed_values FROM compressed;
SELECT count(pg_column_compression(body)) AS compressed_values FROM external;

SELECT needs_no_host($$ SELECT id, md5(body), md5(numbers::text) FROM shelf LEFT JOIN compressed USING (id) $$);
SELECT needs_no_host($$ SELECT id, md5(body), md5(numbers::text) FROM shelf LEFT JOIN external USING (id) $$);
SELECT needs_no_host($$ SELECT c.id, e.id FROM compressed c FULL JOIN external e USING (body) $$);
SELECT offloads($$ SELECT c.id, e.id FROM compressed c JOIN external e USING (numbers) $$);
SELECT offloads($$ SELECT id FROM shelf JOIN external USING (id) WHERE body LIKE '%a%' AND length(body) > 3000 $$);
-- The device returns plain values, which would give these functions other results.
SELECT stays_stock($$ SELECT pg_column_size(body), pg_column_compression(body) FROM shelf JOIN compressed USING (id) $$);

-- Rows of three ages, which lack the columns added after them.
CREATE TABLE account (id int, obsolete text, balance int2, spare int8);
INSERT INTO account SELECT i, repeat('x', i), nullif(i, 2), i FROM generate_series(1, 4) i;
ALTER TABLE account ADD region int DEFAULT 7, ADD note text DEFAULT 'none', ADD closed date, ADD fee numeric(6,2) DEFAULT 1.5;
INSERT INTO account SELECT i, NULL, i, i, nullif(i, 6), NULL, '2020-01-01', i FROM generate_series(5, 8) i;
ALTER TABLE account ALTER region SET DEFAULT 9, ADD tags text[] DEFAULT '{new}';
INSERT INTO account (id) VALUES (9);
VACUUM ANALYZE account;
SELECT needs_no_host($$ SELECT * FROM shelf JOIN account USING (id) $$);
SELECT needs_no_host($$ SELECT s.id, a.id FROM shelf s JOIN account a ON a.region = s.id WHERE a.note = 'none' AND a.fee > 1 $$);

-- Dropped columns still take room in the old rows.
ALTER TABLE account DROP obsolete, DROP spare, DROP note;
INSERT INTO account (id, balance) VALUES (10, 10);
SELECT needs_no_host($$ SELECT * FROM shelf JOIN account USING (id) $$);
SELECT offloads($$ SELECT a FROM shelf LEFT JOIN account a USING (id) $$);

-- Deleted, superseded and rolled-back rows are still on the page.
DELETE FROM account WHERE id = 1;
UPDATE account SET balance = -balance WHERE id % 2 = 0;
BEGIN;
INSERT INTO account (id) VALUES (11);
ROLLBACK;
SELECT needs_no_host($$ SELECT * FROM shelf JOIN account USING (id) $$);

-- A null bitmap of many bytes.
SELECT format('CREATE TABLE wide AS SELECT id, %s FROM shelf',
    string_agg(format('nullif(id %% 5, %s)::%s AS c%s', n % 7, (ARRAY['int2', 'text', 'int8'])[n % 3 + 1], n), ', ')) AS create_wide
FROM generate_series(1, 90) n \gset
:create_wide;
SELECT needs_no_host($$ SELECT c1, c45, c89, c90 FROM shelf JOIN wide USING (id) $$);
SELECT offloads($$ SELECT * FROM shelf JOIN wide USING (id) $$);
