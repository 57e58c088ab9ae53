SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE sale AS
SELECT i AS id, nullif(i % 211, 0) AS product, i % 13 AS store, i % 7 AS day, i % 100 AS quantity
FROM generate_series(1, 3000) i;
CREATE TABLE product AS SELECT i AS id, i % 9 AS maker, 'product ' || i AS name FROM generate_series(1, 200) i;
CREATE TABLE maker AS SELECT i AS id, 'maker ' || i AS name FROM generate_series(0, 7) i;
CREATE TABLE clerk AS SELECT i AS id, nullif(i % 12, 5) AS store, nullif(i % 7, 3) AS day FROM generate_series(1, 40) i;
VACUUM ANALYZE sale, product, maker, clerk;

-- Unique keys, with NULL and unmatched ones on the outer side.
SELECT needs_no_host($$ SELECT s.id, p.name FROM sale s JOIN product p ON p.id = s.product $$);
-- Duplicate and NULL keys on both sides.
SELECT needs_no_host($$ SELECT a.id, b.id FROM clerk a JOIN clerk b USING (store) $$);
SELECT needs_no_host($$ SELECT s.id, c.id FROM sale s JOIN clerk c USING (store) $$);
-- Several columns in a key, any of which may be NULL.
SELECT needs_no_host($$ SELECT s.id, c.id FROM sale s JOIN clerk c USING (store, day) $$);
SELECT needs_no_host($$ SELECT a.id, b.id FROM sale a JOIN sale b USING (product, store, day) $$);
-- Computed keys, scan filters and a further join condition.
SELECT needs_no_host($$ SELECT s.id, p.id FROM sale s JOIN product p ON p.id * 2 = s.product + s.day $$);
SELECT needs_no_host($$
    SELECT s.id, p.name FROM sale s JOIN product p ON p.id = s.product AND s.quantity > p.maker * 10
    WHERE s.day IN (1, 2, 6) AND p.maker <> 4 $$);
-- A star, a snowflake, and a join of two joins.
SELECT needs_no_host($$
    SELECT s.id, p.name, m.name, c.id
    FROM sale s JOIN product p ON p.id = s.product JOIN maker m ON m.id = p.maker JOIN clerk c USING (store, day) $$);
SET join_collapse_limit = 1;
SELECT needs_no_host($$
    SELECT s.id, m.name, c.id
    FROM (sale s JOIN clerk c USING (store, day)) JOIN (product p JOIN maker m ON m.id = p.maker) ON p.id = s.product $$);

-- Twelve depths, and more depths than one task holds.
SELECT depths, needs_no_host(format('SELECT s.id, p%s.name FROM sale s JOIN product p0 ON p0.id = s.product %s', depths - 1,
    (SELECT string_agg(format('JOIN product p%s ON p%1$s.id = p%s.id + 1', n, n - 1), ' ' ORDER BY n)
     FROM generate_series(1, depths - 1) n)))
FROM unnest(ARRAY[12, 40]) depths;
RESET join_collapse_limit;

-- Every depth multiplies the rows.
SELECT needs_no_host($$
    SELECT a.id, b.id, c.id, d.id
    FROM clerk a JOIN clerk b ON b.store = a.store JOIN clerk c ON c.day = b.day JOIN clerk d ON d.store = c.store $$);

-- No key value is reserved, and keys too far apart for a direct index are hashed.
CREATE TABLE extreme AS
SELECT unnest('{0, -1, 1, 4294967296, -4294967296, 9223372036854775807, -9223372036854775808, NULL}'::int8[]) AS key;
SELECT needs_no_host($$ SELECT * FROM extreme a JOIN extreme b USING (key) $$);

-- Sizes around a tile of 128 rows.
SELECT size, needs_no_host(format(
    'SELECT a.id, b.quantity FROM sale a JOIN sale b USING (id) WHERE a.id <= %s AND b.id <= %1$s', size))
FROM unnest(ARRAY[1, 127, 128, 129, 256, 257]) size;

-- Inputs that are not tables.
SELECT offloads($$ SELECT * FROM generate_series(1, 50) n JOIN product p ON p.id = n $$);
SELECT offloads($$ SELECT * FROM (VALUES (1, 'a'), (1, 'b'), (NULL, 'c')) v(id, tag) JOIN maker USING (id) $$);
SELECT offloads($$
    WITH sold AS MATERIALIZED (SELECT product AS id, sum(quantity) FROM sale GROUP BY 1)
    SELECT * FROM sold JOIN product USING (id) $$);
SELECT offloads($$ SELECT s.ctid, p FROM sale s JOIN product p ON p.id = s.product WHERE s.id < 50 $$);
