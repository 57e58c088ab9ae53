SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';

CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TABLE client (id int PRIMARY KEY, email text, facts jsonb, tags text[], mood mood, rate numeric, score float8);
INSERT INTO client
SELECT g, nullif('User' || g || '@' || (ARRAY['a.org', 'B.org', 'c.io'])[1 + g % 3], 'User5@c.io'),
    CASE WHEN g % 11 > 0 THEN jsonb_build_object('size', round(g % 2, g % 3), 'notes', repeat(md5((g % 4)::text), g % 2 * 3000)) END,
    ARRAY['t' || g % 3, 't' || g % 5], (enum_range(NULL::mood))[1 + g % 2], round(g % 3, g % 4), (ARRAY[0, '-0'::float8, 1.5])[1 + g % 3]
FROM generate_series(1, 60) g;
CREATE TABLE sale (client int, at timestamptz, local timestamp, quantity int, price numeric(8,2), weight real);
INSERT INTO sale
SELECT g % 70, at, at, nullif(g % 7, 6), g % 50 / 4.0, g % 9 / 4.0
FROM generate_series(1, 6000) g,
    LATERAL (SELECT CASE g WHEN 1 THEN 'infinity' WHEN 2 THEN NULL ELSE '2024-03-25'::timestamptz + g * interval '411.5 s' END) t(at);
VACUUM ANALYZE client, sale;
\set joined 'FROM sale s LEFT JOIN client c ON c.id = s.client'

-- Requires the stock answer and no fallback, and tells how many groups the device returned.
CREATE FUNCTION regroups(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb := jsonb_path_query_first(offloaded_plan(query), 'strict $.** ? (@."Custom Plan Provider" == "Regroup")');
BEGIN
    IF plan IS NULL THEN
        RAISE 'the aggregation was not split';
    END IF;
    RETURN agreed_outcome(query) || ', groups: ' ||
        round(jsonb_path_query_first(plan, 'strict $.** ? (exists(@."Aggregation"))."Actual Rows"')::numeric);
END $$;

EXPLAIN (COSTS OFF) SELECT md5(email), count(*), avg(price) :joined GROUP BY 1;

-- Keys that only PostgreSQL can compute.
\set totals 'count(*), count(quantity), sum(quantity), sum(price), avg(price), avg(quantity), avg(weight), sum(weight), min(at), bool_or(quantity > 4) FILTER (WHERE price > 9)'
SELECT regroups(format('SELECT %s, %s %s GROUP BY 1', key, :'totals', :'joined')) FROM unnest(ARRAY[
    'initcap(substring(email FROM ''@.*''))',
    'facts ->> ''size''',
    'tags[2]',
    'rate::text',
    'mood::text || quantity',
    'md5((quantity / 2)::text)',
    'CASE WHEN quantity > 0 THEN md5((10 / quantity)::text) END',
    'CASE quantity WHEN 1 THEN md5(mood::text) END',
    '(SELECT max(email) FROM client o WHERE o.id < quantity)',
    'to_char(at, ''YYYY-MM'')',
    'to_char(local, ''Dy HH24'')',
    'to_char(at, ''a.m.'')',
    'to_char(at, ''MI'')',
    'to_char(at, ''SS'')'
]) key;
SET TimeZone = 'Asia/Kathmandu';
SELECT offloads(format('SELECT to_char(at, %L), count(*) %s GROUP BY 1', shown, :'joined'))
FROM unnest(ARRAY['YYYY-MM-DD', 'DD HH24', 'TZ OF']) shown;
SET TimeZone = 'UTC';

-- A string that the device could compute, but from few values.
SELECT regroups('SELECT upper(left(email, 5)), count(*) FROM client, sale GROUP BY 1');

-- Aggregates of what only PostgreSQL can compute, and any aggregate with DISTINCT.
SELECT regroups(format('SELECT mood, count(*), %s %s GROUP BY 1', total, :'joined')) FROM unnest(ARRAY[
    'sum(ascii(email)), avg(ascii(email)), count(md5(email)), count(ROW(NULL, nullif(md5(email), md5(email))))',
    'sum(sqrt(price)), avg(ln(price + 1)), sum((facts ->> ''size'')::numeric)',
    'sum(price) FILTER (WHERE email ~ ''[ab].org''), count(*) FILTER (WHERE ''t1'' = ANY (tags))',
    'sum(ascii(email) / quantity) FILTER (WHERE quantity > 0)',
    'max(md5(email)), bool_and(email ~ ''7'')',
    'string_agg(DISTINCT email, '','' ORDER BY email DESC), array_agg(DISTINCT quantity)',
    'count(DISTINCT quantity), count(DISTINCT rate), sum(DISTINCT price)'
]) total;

-- The rest of the query.
SELECT regroups(format(query, :'joined')) FROM unnest(ARRAY[
    'SELECT md5(email), count(*) %s WHERE quantity > 9 GROUP BY 1',
    'SELECT sum(ascii(email)), count(md5(email)), count(*) %s WHERE quantity > 9',
    'SELECT c.id, facts, to_char(at, ''MM''), count(*) %s GROUP BY c.id, 3',
    'SELECT length(md5(email)) + max(quantity) %s GROUP BY md5(email) HAVING sum(price) > (SELECT 500) AND md5(email) > ''4''',
    'SELECT md5(email), rank() OVER (ORDER BY sum(price), md5(email)) %s GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 5',
    'SELECT DISTINCT to_char(at, ''Day''), mood %s',
    'SELECT month, sum(price) FROM (SELECT to_char(at, ''Mon'') AS month, price %s) v GROUP BY month',
    'SELECT md5(mood::text), quantity, GROUPING(quantity), avg(price) %s GROUP BY CUBE (1, 2)',
    'SELECT 1 + 1, mood, count(*) %s GROUP BY CUBE (1, 2)',
    'SELECT coalesce(quantity, -1), count(DISTINCT coalesce(quantity, -1)) %s GROUP BY ROLLUP (quantity)',
    'SELECT quantity / 2, md5((quantity / 2)::text), count(*) %s GROUP BY ROLLUP (quantity, 2)',
    'SELECT mood, avg(-(0 * weight)), avg(CASE WHEN client = 1 AND quantity = 1 AND price = 0.25 THEN 5e-324::float8 ELSE 0 END) %s GROUP BY ROLLUP (1)',
    'SELECT mood, sum(rate), count(DISTINCT quantity) %s GROUP BY ROLLUP (1)',
    'SELECT mood, count(*) %s WHERE quantity > 9 GROUP BY GROUPING SETS (1, (), ())',
    'SELECT n, (SELECT max(total) FROM (SELECT count(*) total %s WHERE quantity < n GROUP BY md5(email || n)) g) FROM generate_series(1, 3) n',
    'SELECT to_char(at, ''MM''), sum(price) FROM sale GROUP BY 1',
    'SELECT md5(email), count(*) FROM client WHERE now() IS NOT NULL GROUP BY 1',
    'SELECT md5(email), count(*) FROM (SELECT id, email FROM client OFFSET 0) c WHERE (SELECT true) GROUP BY 1'
]) query;
ALTER TABLE client ADD visits int DEFAULT 3;
SELECT regroups('SELECT DISTINCT md5(email) FROM client');
SET enable_hashagg = off;
SELECT regroups(format('SELECT md5(email), count(*) %s GROUP BY %s ORDER BY 1', :'joined', keys)) FROM unnest(ARRAY['1', 'ROLLUP (1)']) keys;
RESET enable_hashagg;

CREATE TABLE event (kind int, at timestamp, size int) PARTITION BY LIST (kind);
CREATE TABLE event_0 PARTITION OF event FOR VALUES IN (0);
CREATE TABLE event_1 (size int, at timestamp, kind int);
ALTER TABLE event ATTACH PARTITION event_1 DEFAULT;
INSERT INTO event SELECT client % 3, local, quantity FROM sale;
CREATE TABLE late_sale () INHERITS (sale);
INSERT INTO late_sale SELECT * FROM sale WHERE quantity = 1;
ANALYZE event, sale, late_sale;
SELECT regroups(query) FROM unnest(ARRAY[
    'SELECT to_char(at, ''MM''), sum(size) FROM event GROUP BY 1',
    'SELECT to_char(at, ''MM''), sum(size) FROM event WHERE now() IS NOT NULL GROUP BY 1',
    'SELECT to_char(at, ''MM''), sum(price) FROM sale GROUP BY 1',
    'SELECT to_char(at, ''MM''), sum(size) FROM (TABLE event UNION ALL SELECT 1, local, -quantity FROM sale WHERE price > 3) e GROUP BY 1'
]) query;
DROP TABLE late_sale;

-- The order of the rows, or each one of them, matters to these.
SELECT aggregates_on_host(format(query, :'joined')) FROM unnest(ARRAY[
    'SELECT score::text, count(*) %s GROUP BY 1',
    'SELECT count(*) %s GROUP BY facts -> ''size''',
    'SELECT trim_scale(min(rate)) %s GROUP BY md5(email)',
    'SELECT length(string_agg(email, '''')) %s GROUP BY md5(email)',
    'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY quantity) %s GROUP BY md5(email)'
]) query;
CREATE SEQUENCE ticket;
SELECT agreed_outcome(format('SELECT count(*) %s GROUP BY md5(email) IS NULL, nextval(''ticket'')', :'joined'));
SELECT offloads(format('SELECT count(email) %s WHERE quantity > 9 GROUP BY ROLLUP (md5(now()::text))', :'joined'));

-- An error is raised if and only if a row causes it.
SELECT plans_gpujoin(format('SELECT avg(quantity * 1e200::float8), count(email) %s GROUP BY md5((%s)::text)', :'joined', key))
FROM unnest(ARRAY['mood', 'quantity / 9', 'quantity']) key;
SELECT plans_gpujoin(format('SELECT %s %s %s GROUP BY 1', outputs, :'joined', filter))
FROM unnest(ARRAY['md5((10 / quantity)::text), count(*)', 'mood, sum(ascii(email) / quantity)', 'md5(email), sum(10 / quantity)']) outputs,
    unnest(ARRAY['', 'WHERE quantity > 0']) filter;
