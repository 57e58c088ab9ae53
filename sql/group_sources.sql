SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE sale AS
SELECT i AS id, nullif(i % 1500, 0) AS client, nullif(i % 17, 3) AS quantity, i::int8 * 1000000000000 AS large,
       (CASE WHEN i = 77 THEN 'NaN' WHEN i % 1500 <> 5 THEN i % 997 / 4.0 END)::numeric(9, 2) AS price,
       i % 11 * 0.5::numeric AS loose, CASE WHEN i % 1500 = 9 THEN '-0' ELSE i % 64 / 8.0::float8 END AS weight,
       'tag ' || i % 23 AS tag, date '2020-01-01' + i % 400 AS day
FROM generate_series(1, 9000) i;
CREATE TABLE client AS SELECT i AS id, i % 7 AS region, 'client ' || i AS name FROM generate_series(1, 1600) i;
CREATE TABLE parted (id int, part int) PARTITION BY LIST (part);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT i, i % 3 FROM generate_series(1, 500) i;
VACUUM ANALYZE sale, client, parted;

-- One task does it all: the plan has no other GpuJoin, and no stock aggregation.
CREATE FUNCTION is_one_task(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb := offloaded_plan(query);
BEGIN
    IF jsonb_array_length(property(plan, 'Custom Plan Provider')) <> 1
       OR property(plan, 'Node Type') ?| ARRAY['Aggregate', 'Unique', 'Group'] THEN
        RAISE 'not one task: %', property(plan, 'Node Type');
    END IF;
    RETURN needs_no_host(query);
END $$;

CREATE TABLE queries (number serial, query text);
INSERT INTO queries (query) VALUES
-- A scan with an aggregate, or with DISTINCT.
('SELECT count(*), sum(price), min(day) FROM sale WHERE quantity > 4'),
('SELECT count(*), sum(quantity) FROM sale WHERE id < 0'),
('SELECT tag, id / 1000, avg(price) FROM sale GROUP BY 1, 2'),
('SELECT id / 100, count(*) FROM parted WHERE id > 7 GROUP BY 1'),
('SELECT DISTINCT tag, quantity FROM sale'),
('SELECT DISTINCT region, quantity + 1 FROM sale s JOIN client c ON c.id = s.client'),
-- Groups as an inner side, as a source, and as the input of other groups.
('SELECT c.name, g.* FROM client c JOIN (SELECT client, count(*) n, count(quantity) q, sum(quantity) s, sum(large) l, sum(price) p,
     min(price) lo, max(price) hi, sum(weight) w, avg(weight) a, max(weight) m, min(day) d FROM sale GROUP BY 1) g ON g.client = c.id'),
('SELECT c.id, g.* FROM client c FULL JOIN (SELECT client, tag, sum(price * 2) total, 1 AS one FROM sale GROUP BY 1, 2) g ON g.client = c.id'),
('SELECT c.id, g.one FROM client c LEFT JOIN (SELECT client, true AS one FROM sale GROUP BY 1) g ON g.client = c.id + 1000'),
('SELECT name FROM client WHERE id IN (SELECT client FROM sale GROUP BY 1 HAVING sum(quantity) > 50)'),
('SELECT n, count(*) FROM (SELECT c.id, count(s.id) n FROM client c LEFT JOIN sale s ON s.client = c.id AND quantity > 9 GROUP BY 1) g GROUP BY 1'),
('SELECT max(total), count(*) FROM (SELECT sum(most) total FROM (SELECT tag, day, max(price) most FROM sale WHERE id <> 77 GROUP BY 1, 2) a GROUP BY day) b'),
('SELECT c.id, g.n FROM client c JOIN (SELECT count(*) n FROM sale WHERE id < 0) g ON g.n = c.region'),
('SELECT a.tag, b.tag FROM (SELECT tag, count(*) n FROM sale GROUP BY 1) a JOIN (SELECT tag, count(day) n FROM sale GROUP BY 1) b USING (n)'),
-- Aggregates with DISTINCT, alone and beside others.
('SELECT count(DISTINCT client) FROM sale'),
('SELECT count(DISTINCT quantity), count(*), sum(price) FROM sale WHERE id < 0'),
('SELECT tag, count(DISTINCT price), sum(DISTINCT price), avg(DISTINCT price) FROM sale GROUP BY 1'),
('SELECT region, count(DISTINCT tag) FILTER (WHERE quantity > 15), count(*), count(price), sum(quantity), sum(large), sum(price), max(day)
  FROM sale s JOIN client c ON c.id = s.client GROUP BY 1 HAVING count(*) > 1280');
SELECT number, is_one_task(query) FROM queries;
SET gpujoin.work_mem = '256kB';
SELECT number, is_one_task(query) FROM queries;
RESET gpujoin.work_mem;

-- Results that only PostgreSQL can compute pass through it, between two tasks.
SELECT offloads(format('SELECT c.id, g.* FROM client c JOIN (SELECT client, %s FROM sale GROUP BY 1) g ON g.client = c.id', result))
FROM unnest(ARRAY['avg(price)', 'sum(loose)', 'count(*) / (client - 2000)']) result;
SELECT agreed_outcome($$ SELECT count(DISTINCT tag), count(DISTINCT client) FROM sale $$);
SELECT agreed_outcome($$ SELECT count(DISTINCT tag), avg(price) FROM sale $$);

-- A closed gate stops even the one row of a plain aggregate.
SELECT offloads($$
    SELECT c.id, g.n FROM (SELECT count(*) n FROM sale HAVING true) g FULL JOIN client c ON c.id = g.n AND now() IS NULL $$);
SELECT offloads($$
    SELECT c.id, g.n FROM (SELECT * FROM (SELECT count(*) n FROM sale) g WHERE now() IS NULL) g FULL JOIN client c ON c.id = g.n $$);

-- A rescan keeps groups that its parameter does not touch, and makes the others again.
SELECT offloads(format($$
    SELECT r, (SELECT sum(g.n) || max(g.tag) FROM client c JOIN (SELECT client, tag, count(*) n FROM sale WHERE %s GROUP BY 1, 2) g
               ON g.client = c.id WHERE c.region = r)
    FROM generate_series(0, 3) r $$, filter))
FROM unnest(ARRAY['id < 900', 'quantity = r']) filter;

-- HAVING runs on the device, but never ahead of its guard.
SELECT is_one_task(query) FROM unnest(ARRAY[
    'SELECT client, sum(price) FROM sale GROUP BY 1 HAVING sum(price) > 1400',
    'SELECT client FROM sale GROUP BY 1 HAVING count(quantity) = 5 AND avg(quantity) > 9']) query;
SELECT plans_gpujoin($$ SELECT client FROM sale GROUP BY 1 HAVING avg(quantity) < 0 AND 1 / (count(*) - 6) > 0 $$);
SELECT plans_gpujoin($$ SELECT client FROM sale GROUP BY 1 HAVING 1 / (count(*) - 6) > 0 $$);

-- A subquery whose rows are wanted whole runs by itself.
SELECT offloads($$ SELECT c.id, g FROM client c JOIN (SELECT client, count(*) FROM sale GROUP BY 1) g ON g.client = c.id $$);

-- A group can carry a numeric with no scale, which depends on its key.
CREATE TABLE account (id int PRIMARY KEY, owner int, balance numeric, credit numeric(9, 2));
INSERT INTO account SELECT i, i % 40, i % 40 * 0.5, i % 40 * 0.5 FROM generate_series(1, 200) i;
ANALYZE account;
SELECT offloads($$
    SELECT * FROM account a LEFT JOIN (SELECT balance, id, count(*) FROM account GROUP BY 1, 2) g
    ON g.balance = a.credit AND g.id = a.owner $$);

SELECT is_one_task($$
    SELECT tag, count(DISTINCT client), avg(price), avg(quantity) FILTER (WHERE id > 8990), avg(large) FROM sale GROUP BY 1 $$);

-- The scale of a sum is known above it, whether or not its groups stay on the device.
SELECT is_one_task($$ SELECT extract(year FROM day), sum(s) FROM (SELECT day, sum(price) s FROM sale GROUP BY 1) g GROUP BY 1 $$);
SELECT aggregates_on_device(format('SELECT region, max(s) FROM (SELECT client, sum(price) s %s) g JOIN client c ON c.id = g.client GROUP BY 1', rest))
FROM unnest(ARRAY['FROM sale GROUP BY 1 HAVING avg(price) > 1', 'FROM sale GROUP BY 1 HAVING count(*) IN (SELECT region FROM client)']) rest;

-- Groups that PostgreSQL returns in order, up to a limit, are not computed further ahead.
SELECT agreed_outcome($$ SELECT id, sum(100 / (id - 150)) FROM account GROUP BY 1 ORDER BY 1 LIMIT 3 $$);
