SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE orders (id int, month int, customer int, note text) PARTITION BY RANGE (month);
CREATE TABLE early PARTITION OF orders FOR VALUES FROM (1) TO (4);
CREATE TABLE reordered (note text, customer int, dropped int8, month int, id int);
ALTER TABLE reordered DROP dropped;
ALTER TABLE orders ATTACH PARTITION reordered FOR VALUES FROM (4) TO (7);
CREATE TABLE late PARTITION OF orders FOR VALUES FROM (7) TO (13) PARTITION BY HASH (id);
CREATE TABLE late_even PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE late_odd PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE unused PARTITION OF orders DEFAULT;
INSERT INTO orders SELECT i, i % 12 + 1, i % 53, 'note ' || i % 7 FROM generate_series(1, 2400) i;
CREATE TABLE customer AS SELECT i AS id, 'customer ' || i AS name FROM generate_series(10, 60) i;
VACUUM ANALYZE orders, customer;
\set joined 'FROM orders o JOIN customer c ON c.id = o.customer'

CREATE FUNCTION tables_read(query text) RETURNS text RETURN (
    SELECT string_agg(name #>> '{}', ', ' ORDER BY name #>> '{}' COLLATE "C")
    FROM jsonb_path_query(offloaded_plan(query), 'strict $.** ? (@."Actual Loops" > 0 && exists(@."Relation Name"))."Relation Name"') name);

SELECT needs_no_host($$ SELECT * FROM orders o FULL JOIN customer c ON c.id = o.customer $$);
SELECT needs_no_host($$ SELECT * FROM orders a JOIN orders b ON a.id = b.id + 5 AND a.note <> b.note $$);
SELECT aggregates_on_device('SELECT note, count(*), sum(month) ' || :'joined' || ' GROUP BY note');
SELECT offloads('SELECT o.tableoid::regclass, o ' || :'joined');

-- Pruning while planning, at start-up, and at run time.
SET plan_cache_mode = force_generic_plan;
PREPARE in_month(int) AS SELECT * :joined WHERE month = $1;
SELECT offloads(query), tables_read(query) FROM unnest(ARRAY[
    'SELECT * ' || :'joined' || ' WHERE month = 5',
    'SELECT * ' || :'joined' || ' WHERE month IN (1, 12)',
    'EXECUTE in_month(5)',
    'EXECUTE in_month(8)',
    'SELECT * ' || :'joined' || ' WHERE month = (SELECT 5)',
    'SELECT n, (SELECT sum(o.id) ' || :'joined' || ' WHERE month = n) FROM unnest(ARRAY[5, 1, 6]) n'
]) query;
SELECT offloads('EXECUTE in_month(NULL)');

-- Partitionwise joins and aggregation.
SET enable_partitionwise_join = on;
SET enable_partitionwise_aggregate = on;
SELECT offloads($$ SELECT month, count(*), sum(b.id) FROM orders a JOIN orders b USING (month, customer) GROUP BY month $$);
RESET enable_partitionwise_join;
RESET enable_partitionwise_aggregate;

-- Inheritance, with rows in the parent and a child whose columns lie elsewhere.
CREATE TABLE vehicle (owner int, plate text);
CREATE TABLE lorry (axles int, plate text, owner int);
ALTER TABLE lorry INHERIT vehicle;
INSERT INTO vehicle VALUES (10, 'car'), (1, 'stray');
INSERT INTO lorry VALUES (11, 'lorry', 12), (3, NULL, 10);
SELECT needs_no_host($$ SELECT * FROM vehicle v JOIN customer c ON c.id = v.owner $$);
SELECT needs_no_host($$ SELECT * FROM ONLY vehicle v JOIN customer c ON c.id = v.owner $$);

-- UNION ALL may take a table's columns in any order, and add constants.
SELECT offloads($$
    SELECT * FROM (SELECT owner, axles, 1 FROM lorry UNION ALL SELECT axles, owner, 2 FROM lorry) u(id, other, branch)
    JOIN customer USING (id) $$);
SELECT offloads($$
    SELECT * FROM (SELECT customer, month FROM early UNION ALL SELECT month, customer FROM reordered) u(id, other)
    JOIN customer USING (id) $$);
