SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE client (id int, region text);
INSERT INTO client SELECT g, 'r' || g % 4 FROM generate_series(1, 50) g;
CREATE TABLE sale (client int, quantity int, price numeric(8,2), total numeric, note text, token uuid);
INSERT INTO sale SELECT g % 60, nullif(g % 7, 6), g % 50 / 4.0, round(g % 9, g % 3), 'n' || g % 5, md5((g % 3)::text)::uuid FROM generate_series(1, 3000) g;
CREATE TABLE refund (reason text, amount numeric(6,1), buyer int, fee numeric, weight float8);
INSERT INTO refund SELECT nullif('why' || g % 3, 'why0'), g % 20, g % 55, round(g % 4, 3), g % 5 FROM generate_series(1, 700) g;
CREATE TABLE old_sale (LIKE sale) PARTITION BY RANGE (client);
CREATE TABLE old_sale_0 PARTITION OF old_sale FOR VALUES FROM (0) TO (20);
CREATE TABLE old_sale_1 PARTITION OF old_sale DEFAULT;
INSERT INTO old_sale SELECT * FROM sale WHERE quantity < 3;
VACUUM ANALYZE client, sale, refund, old_sale;

-- Requires the stock answer, and that the second run reads every table from the cache.
CREATE FUNCTION reads_tables(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    agreed text := agreed_outcome(query);
    plan jsonb := offloaded_plan(query);
BEGIN
    IF total(plan, 'Pages Streamed') > 0 OR total(plan, 'Pages Resident') <> (
        SELECT sum(relpages) FROM jsonb_array_elements_text(property(plan, 'Relation Name')) name
        JOIN pg_class ON oid = name::regclass)
    THEN
        RAISE 'a table was read by PostgreSQL';
    END IF;
    RETURN agreed;
END $$;

CREATE TABLE arms (sql text);
INSERT INTO arms VALUES
    ('SELECT client, price, note FROM sale UNION ALL SELECT buyer, -amount, reason FROM refund'),
    ('SELECT client, total, ''sold'' FROM sale UNION ALL SELECT buyer, -fee, ''back'' FROM refund UNION ALL SELECT id, NULL, region FROM client'),
    ('SELECT client, quantity, note FROM sale UNION ALL SELECT buyer, buyer, ''x'' FROM refund'),
    ('SELECT 7, 1, ''a''::text FROM client UNION ALL SELECT client, quantity * 2, left(note, 1) FROM sale'),
    ('SELECT client, 0::float8, NULL::text FROM sale WHERE total > 3 UNION ALL SELECT buyer, weight, reason FROM refund WHERE reason LIKE ''%1'''),
    ('SELECT client, 10 / quantity, note FROM sale WHERE quantity > 0 UNION ALL SELECT client, quantity, note FROM old_sale WHERE price > 2'),
    ('SELECT client, quantity, note FROM old_sale UNION ALL SELECT client, -quantity, note FROM sale');
SELECT reads_tables(format(query, format('(%s) u(client, value, label)', sql))) FROM arms, unnest(ARRAY[
    'SELECT u.*, region FROM %s JOIN client c ON c.id = u.client WHERE value <> 2',
    'SELECT region, label, sum(value), count(value) FROM %s JOIN client c ON c.id = u.client GROUP BY 1, 2',
    'SELECT id, label, value FROM %s FULL JOIN client c ON c.id = u.client + 30',
    'SELECT id FROM client WHERE id < 9 AND NOT EXISTS (SELECT FROM %s WHERE client = id + 53 AND label > '''' COLLATE "C")'
]) query ORDER BY sql COLLATE "C", query COLLATE "C";

-- Parameters, and pruning by them.
SELECT offloads($$
    SELECT n, (SELECT sum(v) FROM (SELECT client, quantity FROM old_sale UNION ALL SELECT buyer, -1 FROM refund) u(k, v)
               JOIN client ON id = k WHERE k < n)
    FROM unnest(ARRAY[5, 30, 10]) n $$);

CREATE FUNCTION is_recent(client int) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF client < 20 THEN
        RAISE 'a pruned partition was read';
    END IF;
    RETURN true;
END $$;
CREATE VIEW recent_sale WITH (security_barrier) AS SELECT * FROM old_sale WHERE is_recent(client);
SELECT offloads($$ SELECT region FROM recent_sale JOIN client ON id = quantity WHERE client = (SELECT 30) AND quantity + 1 > 0 $$);
SELECT total(offloaded_plan($$
    SELECT region FROM (SELECT client, price FROM old_sale WHERE quantity > 0 UNION ALL SELECT id, 0 FROM client) u(k, v)
    JOIN client ON id = v WHERE k = (SELECT 30) $$), 'Pages Resident') = 2 + relpages
FROM pg_class WHERE oid = 'old_sale_1'::regclass;

-- Each level reads the last one's output thrice.
WITH RECURSIVE nested(depth, sql) AS (
    SELECT 0, 'SELECT client, total FROM sale'
    UNION ALL
    SELECT depth + 1, format('SELECT client, CASE WHEN total > 1 THEN total ELSE -total END total FROM (%s OFFSET 0) s', sql)
    FROM nested WHERE depth < 30)
SELECT offloads(format('SELECT sum(total) FROM (%s) s JOIN client ON id = client', sql)) FROM nested WHERE depth = 30;

-- An arm computes its outputs for all its rows, and only for those.
SELECT plans_gpujoin(format($$
    SELECT count(v) FROM (SELECT client + 1000 * (quantity = 0)::int, 10 / quantity FROM sale %s UNION ALL SELECT buyer, 1 FROM refund) u(k, v)
    JOIN client ON id = k $$, filter))
FROM unnest(ARRAY['', 'WHERE quantity > 0', 'WHERE nullif(quantity, 0) > 0 AND 10 / quantity > 1']) filter;

-- PostgreSQL runs these arms.
SELECT offloads(query), total(offloaded_plan(query), 'Pages Resident') = 1
FROM unnest(ARRAY[
    'SELECT buyer, md5(reason) FROM refund',
    'SELECT buyer, reason FROM refund WHERE reason ~ ''1''',
    'SELECT client, note FROM sale WHERE token > ''a0000000-0000-0000-0000-000000000000''',
    'SELECT buyer, reason FROM refund WHERE buyer NOT IN (SELECT id + 9 FROM client)',
    '(SELECT buyer, reason FROM refund ORDER BY 1, 2 LIMIT 9)'
]) arm, format('SELECT v FROM (SELECT client, note FROM sale UNION ALL %s) u(k, v) JOIN client ON id = k', arm) query;

-- A security barrier's filter still comes first.
CREATE FUNCTION peek(note text) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.001 AS $$
BEGIN
    IF note IN ('n1', 'why1') THEN
        RAISE 'saw %', note;
    END IF;
    RETURN true;
END $$;
CREATE VIEW open_sale WITH (security_barrier) AS SELECT client, note FROM sale WHERE nullif(note, 'n1') <> '';
CREATE VIEW open_refund WITH (security_barrier) AS SELECT buyer, reason FROM refund WHERE reason <> 'why1';
SELECT reads_tables(format('SELECT region, note FROM %s s JOIN client c ON c.id = s.client WHERE peek(note)', source))
FROM unnest(ARRAY['open_sale', '(TABLE open_sale UNION ALL TABLE open_refund)']) source;
