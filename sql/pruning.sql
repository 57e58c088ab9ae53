SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE sale AS
SELECT i AS id, nullif(i % 1000, 7) AS item, hashint4(i % 1000)::int8 * 99991 AS code, i % 9 AS amount
FROM generate_series(1, 20000) i;
CREATE TABLE stock AS SELECT i % 1000 AS item, i AS shelf FROM generate_series(1, 3000) i;
CREATE TABLE item AS SELECT i AS id, hashint4(i)::int8 * 99991 AS code, i % 50 AS brand FROM generate_series(0, 999) i;
VACUUM ANALYZE sale, stock, item;
SET join_collapse_limit = 1;

CREATE FUNCTION prunes(query text) RETURNS text
RETURN offloads(query) || ', pruned: ' || round(total(offloaded_plan(query), 'Rows Pruned In Other Inputs'), -2);

-- Only the rows of the groups that will match are aggregated: by a bitmap, or by Bloom words.
SELECT prunes(format($$
    SELECT * FROM (SELECT %s AS key, %s FROM sale GROUP BY 1) g %s item i ON %s = g.key AND brand = 3 $$,
    key, total, kind, item_key))
FROM (VALUES ('item', 'sum(amount)', 'JOIN', 'i.id'), ('code', 'count(*)', 'JOIN', 'i.code'),
    ('item', 'count(DISTINCT amount)', 'JOIN', 'i.id'),
    -- Not if the join keeps the other groups, or they could raise an error.
    ('item', 'sum(amount)', 'LEFT JOIN', 'i.id'), ('item', 'sum(9 / (amount + 1))', 'JOIN', 'i.id')
) variant(key, total, kind, item_key);

-- An inner side is built only of the rows that a later depth leaves use for.
SELECT prunes($$
    SELECT s.id, k.shelf FROM sale s JOIN stock k ON k.item = s.item JOIN item i ON i.id = k.shelf AND brand = 3
    WHERE s.amount < i.brand $$);
SELECT prunes($$
    SELECT s.id, k.shelf FROM sale s LEFT JOIN stock k ON k.item = s.item
    WHERE EXISTS (SELECT FROM item i WHERE i.id = s.item AND brand = 3) $$);

-- Keys that change between scans prune nothing that could be kept.
SELECT prunes($$
    SELECT b, (SELECT sum(total) FROM (SELECT item, sum(amount) AS total FROM sale GROUP BY 1) g
               JOIN item i ON i.id = g.item AND brand = b)
    FROM generate_series(1, 3) b $$);
