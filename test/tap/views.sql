SELECT plan(27);

CREATE TABLE fact AS SELECT i AS id, i % 10 AS kind, 'note ' || i AS note FROM generate_series(1, 5000) i;
CREATE TABLE kind AS SELECT i AS id FROM generate_series(0, 4) i;
VACUUM fact, kind;
SELECT pg_relation_size('fact') / current_setting('block_size')::int AS pages \gset
CREATE FUNCTION is_even(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 % 2 = 0; END $$;
CREATE VIEW joined AS SELECT f.id, k.id AS kind FROM fact f JOIN kind k ON k.id = f.kind;

SELECT has_view('gpujoin', name, 'gpujoin.' || name || ' exists') FROM unnest('{devices, stats, cache}'::name[]) name;
SELECT has_column('gpujoin', 'devices', 'service_pid', 'devices names the service');

SELECT isnt_empty('SELECT FROM gpujoin.devices', 'there is a device');
SELECT is(kind, current_setting('gpujoin.device'), 'it is of the chosen kind') FROM gpujoin.devices;
SELECT ok(name <> '' AND service_pid > 0, 'it has a name and a service') FROM gpujoin.devices;
SELECT ok(cache_size BETWEEN 1 AND memory_total, 'the default cache fits its memory') FROM gpujoin.devices;
SELECT ok(cache_used <= cache_size AND memory_used <= memory_total, 'no more is used than there is') FROM gpujoin.devices;
SELECT cache_used AS used_before FROM gpujoin.devices \gset

SELECT gpujoin.reset_stats();
SELECT results_eq(
    'SELECT offloads, fallbacks, rows_returned, host_verdicts, pages_resident, pages_streamed FROM gpujoin.stats',
    'VALUES (0::int8, 0::int8, 0::int8, 0::int8, 0::int8, 0::int8)', 'reset_stats zeroes the counters');
SELECT is_empty('SELECT FROM gpujoin.cache', 'the cache starts empty');

SET gpujoin.mode = off;
CREATE TEMP TABLE stock AS TABLE joined;
SELECT is(offloads, 0::int8, 'a stock join is not counted') FROM gpujoin.stats;

SET gpujoin.mode = force;
CREATE TEMP TABLE cold AS TABLE joined;
RESET gpujoin.mode;
SELECT is(ARRAY[offloads, fallbacks, rows_returned], '{1, 0, 2500}', 'an offload and its rows are counted') FROM gpujoin.stats;
SELECT is(ARRAY[pages_resident, pages_streamed], ARRAY[0::int8, :pages + 1], 'the first read streams') FROM gpujoin.stats;
SELECT set_eq('SELECT relation::text || ''.'' || attname FROM gpujoin.cache', ARRAY['fact.id', 'fact.kind', 'kind.id'],
    'only the columns that were read are resident');
SELECT is(ARRAY[pages_resident, pages_total, rows], ARRAY[:pages, :pages, 5000::int8], 'all of a column is resident')
FROM gpujoin.cache WHERE relation = 'fact'::regclass AND attname = 'kind';
SELECT is(count(streamed_because), 0::int8, 'nothing needs a reason') FROM gpujoin.cache;
SELECT cmp_ok(bytes, '<', 2 * rows, 'small integers are stored narrow')
FROM gpujoin.cache WHERE relation = 'fact'::regclass AND attname = 'kind';
SELECT is((SELECT sum(bytes)::int8 FROM gpujoin.cache), cache_used - :used_before, 'the two views agree on bytes') FROM gpujoin.devices;

SET gpujoin.mode = force;
CREATE TEMP TABLE warm AS SELECT * FROM joined WHERE is_even(id + kind);
RESET gpujoin.mode;
SELECT is(ARRAY[pages_resident, pages_streamed], ARRAY[:pages + 1, :pages + 1::int8], 'the second read does not') FROM gpujoin.stats;
SELECT is(host_verdicts, 2500::int8, 'verdicts are counted') FROM gpujoin.stats;
SELECT bag_eq('TABLE cold', 'TABLE stock', 'the cold answer is the stock one');
SELECT bag_eq('TABLE warm', 'TABLE stock', 'and so is the warm one');

DELETE FROM fact WHERE id = 1;
SELECT is(pages_resident, :pages - 1::int8, 'a changed page is no longer resident')
FROM gpujoin.cache WHERE relation = 'fact'::regclass AND attname = 'kind';
SELECT is(streamed_because, 'not vacuumed', 'and the view says why')
FROM gpujoin.cache WHERE relation = 'fact'::regclass AND attname = 'kind';

ALTER TABLE fact RENAME kind TO sort;
SELECT set_eq($$ SELECT attname::text FROM gpujoin.cache WHERE relation = 'fact'::regclass $$, ARRAY['id', 'sort'],
    'a renamed column stays resident');
ALTER TABLE fact DROP sort CASCADE;
SELECT set_eq($$ SELECT attname::text FROM gpujoin.cache WHERE relation = 'fact'::regclass $$, ARRAY['id'],
    'a dropped column is not listed');

SELECT * FROM finish();
