SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE parcel (id int, depot int, label text COLLATE "C", code varchar(12) COLLATE "POSIX", bay char(6) COLLATE "C",
    rising text COLLATE "C", loose bpchar COLLATE "C", fragile boolean);
INSERT INTO parcel
SELECT i, i % 23, CASE WHEN i % 23 > 0 THEN 'same start ' || left(md5(i::text), i % 20) END, nullif(left(md5(i::text), i % 12), 'c'),
    (ARRAY['a', E'a\t', 'a b', '', 'é', 'z'])[1 + i % 23 % 5 + i % 2], repeat('x', 60) || 100000 + i, rpad('a', 1 + i % 3), i % 4 = 0
FROM generate_series(1, 12000) i;
CREATE TABLE depot AS SELECT i AS id, i % 4 AS region, ('town ' || nullif(i * 7 % 10, 0)) COLLATE "C" AS town FROM generate_series(0, 24) i;
VACUUM ANALYZE parcel, depot;
\set parcels 'FROM parcel p JOIN depot d ON d.id = p.depot'

-- Strings of either side, computed ones, and keys that are the argument too.
SELECT argument, aggregates_on_device(format('SELECT %s %s', extremes, :'parcels')),
    aggregates_on_device(format('SELECT d.id, %s %s GROUP BY 1', extremes, :'parcels')),
    aggregates_on_device(format('SELECT town, p.id %% 500, %s %s GROUP BY 1, 2', extremes, :'parcels'))
FROM unnest(ARRAY['label', 'code', 'bay', 'rising', 'town', 'right(label, 5)', 'bay::text',
    'CASE WHEN fragile THEN label ELSE town END', $$'fixed' COLLATE "C"$$]) argument,
    format('min(%1$s), count(%1$s), max(%1$s), max(%1$s) FILTER (WHERE fragile), sum(p.id)', argument) extremes;

-- The host computes the parts that are too long for the device.
SELECT asks_host(query), aggregates_on_device(query)
FROM format('SELECT region, min(substr(rising, 30)), max(substr(rising, 30)), count(*) %s GROUP BY 1', :'parcels') query;

SELECT aggregates_on_device('SELECT d.id, max(code::char(3)) ' || :'parcels' || ' GROUP BY 1');
SELECT aggregates_on_device('SELECT min(label), max(bay) ' || :'parcels' || ' WHERE p.id < 0');
SELECT aggregates_on_device('SELECT d.id, min(label), max(bay) FROM parcel p RIGHT JOIN depot d ON d.id = p.depot GROUP BY 1');
SELECT aggregates_on_device('SELECT d.id ' || :'parcels' || $$ GROUP BY 1 HAVING max(code) > 'ff' AND min(bay) <> 'a' $$);
SELECT aggregates_on_device('SELECT d.id, max(label) ' || :'parcels' || ' GROUP BY 1 ORDER BY 2 DESC LIMIT 3');
SELECT aggregates_on_device('SELECT d.id, max(label), sum(p.id) ' || :'parcels' || ' GROUP BY 1 ORDER BY 3 LIMIT 3');

-- The device goes on with an extreme: beside DISTINCT, and as the key of a later join.
SELECT aggregates_on_device('SELECT region, count(DISTINCT label), min(code), max(DISTINCT label) ' || :'parcels' || ' GROUP BY 1');
SELECT offloads('SELECT region, count(DISTINCT code), max(bay) ' || :'parcels' || ' GROUP BY 1');
\set latest 'SELECT p.id, last, first FROM parcel p JOIN (SELECT max(rising) AS last, min(label) AS first FROM parcel JOIN depot d ON d.id = depot GROUP BY parcel.id % 3000) g ON last = rising'
SELECT aggregates_on_device(:'latest'), property(plan_of(:'latest'), 'Custom Plan Provider');

-- When the strings fill their heap, only some of a tile's rows with one key wait.
SELECT aggregates_on_device('SELECT p.id / 20, count(*), sum(p.id), max(coalesce(rising, town)) ' || :'parcels' || ' GROUP BY 1');

-- The order of the rows decides between 'a' and 'a '.
SELECT aggregates_on_host('SELECT max(loose)::text ' || :'parcels');

-- Partial groups are spilled and merged, as are a few groups whose replaced strings fill the memory.
SET gpujoin.work_mem = '64kB';
SELECT key, aggregates_on_device(query), total(plan_of(query), 'Batches') > 0
FROM unnest(ARRAY['p.id % 5000', 'p.id % 100', 'code']) key,
    format('SELECT %s, min(label), max(bay), max(right(rising, 30)), min(town), count(*) %s GROUP BY 1', key, :'parcels') query;
SELECT aggregates_on_device(:'latest');

-- A string that is larger than the first heap must not be spilled for ever.
UPDATE parcel SET label = repeat('z', 9000) WHERE id = 6000;
SELECT aggregates_on_device('SELECT max(coalesce(label, town)), count(*) ' || :'parcels');
SELECT aggregates_on_device('SELECT region, max(coalesce(label, town)), count(*) ' || :'parcels' || ' GROUP BY 1');
