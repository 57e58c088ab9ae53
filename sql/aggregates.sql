SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE line (id int, shop int, small int2, big int8, weight float8, price numeric(12,2), rate numeric(5,3),
    day date, label text, paid boolean);
INSERT INTO line
SELECT i, i % 23, nullif(i % 300, 5), 9000000000000000000 - i, i % 64 / 4.0, nullif(i % 997, 1) * 0.37, i % 9 / 100.0,
    date '2021-01-01' + i % 400, 'label ' || nullif(i % 5, 0), i % 4 > 0
FROM generate_series(1, 20000) i;
CREATE TABLE shop (id int PRIMARY KEY, city text, size int);
INSERT INTO shop SELECT i, 'city ' || nullif(i % 4, 0), i FROM generate_series(1, 25) i;
VACUUM ANALYZE line, shop;
\set sales 'FROM line l JOIN shop s ON s.id = l.shop'

-- The weights are quarters, so their sum is the same in any order.
SELECT outputs, aggregates_on_device(format('SELECT %s %s', outputs, :'sales')),
    aggregates_on_device(format('SELECT city, %s %s GROUP BY city', outputs, :'sales'))
FROM unnest(ARRAY[
    'count(*), count(small), count(label)',
    'sum(small), sum(l.id), sum(big), sum(price), sum(weight)',
    'avg(small), avg(l.id), avg(big), avg(price), avg(weight)',
    'min(small), min(big), min(price), min(weight), min(day)',
    'max(small), max(big), max(price), max(weight), max(day)',
    'bool_and(paid), bool_or(paid), every(size > 0)',
    'count(*) FILTER (WHERE paid), sum(price) FILTER (WHERE size > 20), min(day) FILTER (WHERE size < 0)',
    'sum(price * (1 - rate) * (1 + rate)), avg(price * size)',
    'sum(price) / count(*) + max(size)'
]) outputs;

-- A sum has the largest scale among its own group's inputs.
SELECT aggregates_on_device($$
    SELECT size, sum(CASE WHEN size < 5 THEN price WHEN size < 9 THEN rate ELSE 0 END) $$ || :'sales' || ' GROUP BY size');

-- Grouping keys: several, computed, nullable, of each kind, and with dependent columns.
SELECT keys, aggregates_on_device(format('SELECT %s, count(*) %s GROUP BY %1$s', keys, :'sales'))
FROM unnest(ARRAY['city, label, paid', 'small % 7 + size', 'price', 'weight', 'day', 'big, city']) keys;
SELECT aggregates_on_device('SELECT s.*, sum(price) ' || :'sales' || ' GROUP BY s.id');
SELECT aggregates_on_device('SELECT city ' || :'sales' || ' GROUP BY city');

-- HAVING.
SELECT aggregates_on_device('SELECT size ' || :'sales' || ' GROUP BY size HAVING avg(price) > 183.5 OR size = 2');
SELECT aggregates_on_device('SELECT count(*) ' || :'sales' || ' HAVING count(*) < 0');

-- No input gives one row without GROUP BY, and none with it.
SELECT aggregates_on_device('SELECT count(*), sum(price), avg(small), max(day) ' || :'sales' || ' WHERE l.id < 0');
SELECT aggregates_on_device('SELECT city, count(*) ' || :'sales' || ' WHERE l.id < 0 GROUP BY city');

-- Null-extended rows count as rows, but not as values.
SELECT aggregates_on_device($$
    SELECT s.id, count(*), count(l.id), sum(price) FROM line l FULL JOIN shop s ON s.id = l.shop GROUP BY s.id $$);

-- Far more groups than the planner expects, so the table must grow.
SELECT aggregates_on_device($$
    SELECT count(*), sum(hashtext(g::text)) FROM (
        SELECT l.id, s.id, sum(price), count(*) FROM line l JOIN shop s ON s.id + 0 < l.shop - 12 GROUP BY 1, 2) g $$);

-- Special values.
CREATE TABLE special (shop int, amount numeric(10,2), ratio float8);
INSERT INTO special VALUES (1, 'NaN', 'NaN'), (1, 1, 1), (2, 2, 'Infinity'), (2, -2, '-Infinity'), (3, NULL, NULL), (4, 0, 'Infinity');
SELECT aggregates_on_device($$
    SELECT s.id, sum(amount), avg(amount), min(amount), max(amount), sum(ratio), min(ratio), max(ratio)
    FROM special JOIN shop s ON s.id = shop GROUP BY s.id $$);

-- A sum past 128 bits is still exact.
CREATE TABLE huge AS SELECT 1 AS shop, (repeat('9', 37))::numeric(37,0) AS amount FROM generate_series(1, 100);
SELECT plans_gpujoin($$ SELECT sum(amount), avg(amount) FROM huge JOIN shop s ON s.id = shop $$);

-- Whoever aggregates these, the join stays on the device.
SELECT offloads('SELECT count(DISTINCT small), min(label), round(stddev(price), 6) ' || :'sales');
SELECT offloads('SELECT md5(string_agg(label, city ORDER BY l.id)) ' || :'sales');
SELECT offloads('SELECT city, paid, grouping(city), count(*) ' || :'sales' || ' GROUP BY ROLLUP (city, paid)');
