SELECT plan(28);

CREATE TABLE plain AS SELECT i AS id, i % 7 AS weekday, md5(i::text) AS digest FROM generate_series(1, 3000) i;
CREATE TABLE fresh WITH (autovacuum_enabled = off) AS TABLE plain;
CREATE UNLOGGED TABLE unlogged AS TABLE plain;
CREATE TEMP TABLE temporary AS TABLE plain;
CREATE TABLE empty (id int);
CREATE MATERIALIZED VIEW summary AS SELECT DISTINCT weekday FROM plain;
CREATE TABLE sliced (id int) PARTITION BY LIST (id);
CREATE TABLE first_slice PARTITION OF sliced FOR VALUES IN (1, 2);
CREATE TABLE second_slice PARTITION OF sliced DEFAULT;
INSERT INTO sliced SELECT generate_series(1, 4);
CREATE VIEW a_view AS TABLE plain;
CREATE INDEX an_index ON empty (id);
VACUUM plain, unlogged, temporary, summary, sliced;
SELECT pg_relation_size('plain') / current_setting('block_size')::int AS pages \gset

CREATE FUNCTION resident(wanted regclass) RETURNS text[]
RETURN ARRAY(SELECT attname::text FROM gpujoin.cache WHERE relation = wanted ORDER BY 1);

SELECT is(gpujoin.prewarm('plain', '{weekday, weekday}'), :pages::int8, 'prewarm returns the resident pages');
SELECT is(resident('plain'), '{weekday}', 'it loads the named columns');
SELECT is(gpujoin.prewarm('plain'), :pages::int8, 'without names, it returns the same');
SELECT is(resident('plain'), '{digest, id, weekday}', 'and loads every column');

SELECT cache_used AS used FROM gpujoin.devices \gset
SELECT is(gpujoin.prewarm('plain'), :pages::int8, 'it may be repeated');
SELECT is(cache_used, :used::int8, 'which takes no more room') FROM gpujoin.devices;

SELECT gpujoin.evict('plain') AS freed \gset
SELECT cmp_ok(:freed, '>', 0, 'evict frees bytes');
SELECT is(cache_used, :used - :freed::int8, 'as many as it says') FROM gpujoin.devices;
SELECT is(resident('plain'), '{}', 'and leaves no column');
SELECT is(gpujoin.evict('plain'), 0::int8, 'a second time there is nothing to free');

SELECT is(gpujoin.prewarm('summary'), 1::int8, 'a materialized view can be loaded');
SELECT is(gpujoin.prewarm('sliced'), 2::int8, 'a partitioned table loads its partitions');
SELECT cmp_ok(gpujoin.evict('sliced'), '>', 0::int8, 'and evicts them');
SELECT is(resident('first_slice') || resident('second_slice'), '{}', 'all of them');
SELECT is(resident('summary'), '{weekday}', 'but no other table');

SELECT is(gpujoin.prewarm(name), 0::int8, name || ' has no page to load')
FROM unnest('{fresh, unlogged, temporary, empty, pg_class}'::regclass[]) name;
SELECT is(gpujoin.prewarm('plain', '{}'), 0::int8, 'an empty list loads nothing');

SELECT throws_ok($$ SELECT gpujoin.prewarm(NULL) $$, '22004', NULL, 'prewarm of NULL');
SELECT throws_ok($$ SELECT gpujoin.evict(0) $$, '42P01', NULL, 'evict of no relation');
SELECT throws_ok($$ SELECT gpujoin.prewarm('a_view') $$, '42809', NULL, 'prewarm of a view');
SELECT throws_ok($$ SELECT gpujoin.evict('an_index') $$, '42809', NULL, 'evict of an index');
SELECT throws_ok(format('SELECT gpujoin.prewarm(''plain'', %L)', names), '42703', NULL, 'prewarm of ' || names)
FROM unnest(ARRAY['{missing}', '{ctid}', '{id, NULL}']) names;

SELECT * FROM finish();
