SELECT plan(33);

SELECT is(ARRAY[s.boot_val, s.context, s.unit], ARRAY[wanted.boot_val, wanted.context, wanted.unit],
    name || ': default, context and unit')
FROM (VALUES
    ('gpujoin.mode', 'auto', 'user', NULL),
    ('gpujoin.device', 'auto', 'postmaster', NULL),
    ('gpujoin.device_count', '1', 'postmaster', NULL),
    ('gpujoin.radix_rows', '0', 'user', NULL),
    ('gpujoin.cache_size', '-1', 'postmaster', 'kB'),
    ('gpujoin.cpu_threads', '0', 'postmaster', NULL),
    ('gpujoin.work_mem', '4194304', 'user', 'kB'),
    ('gpujoin.spill_memory', '1048576', 'user', 'kB'),
    ('gpujoin.result_buffer', '4096', 'user', 'kB'),
    ('gpujoin.feed_workers', '-1', 'user', NULL),
    ('gpujoin.use_cache', 'on', 'user', NULL),
    ('gpujoin.load_after', '2', 'superuser', NULL),
    ('gpujoin.cache_on_standby', 'off', 'superuser', NULL),
    ('gpujoin.log_declined', 'off', 'user', NULL)) wanted(name, boot_val, context, unit)
LEFT JOIN pg_settings s USING (name);
SELECT set_eq($$ SELECT unnest(enumvals) FROM pg_settings WHERE name = 'gpujoin.mode' $$, ARRAY['auto', 'force', 'off']);
SELECT set_eq($$ SELECT unnest(enumvals) FROM pg_settings WHERE name = 'gpujoin.device' $$, ARRAY['auto', 'cuda', 'cpu']);

SELECT throws_ok(statement, state::char(5), NULL, statement) FROM (VALUES
    ('SET gpujoin.mode = sometimes', '22023'),
    ('SET gpujoin.work_mem = ''63kB''', '22023'),
    ('SET gpujoin.result_buffer = ''7kB''', '22023'),
    ('SET gpujoin.feed_workers = -2', '22023'),
    ('SET gpujoin.device = cpu', '55P02'),
    ('SET gpujoin.cache_size = ''1GB''', '55P02'),
    ('SET gpujoin.misspelt = on', '42602')) refused(statement, state);
SELECT lives_ok($$ SET LOCAL gpujoin.work_mem = '64kB' $$, 'the least work_mem');
SELECT lives_ok($$ SET LOCAL gpujoin.result_buffer = '8kB' $$, 'the least result_buffer');

CREATE TABLE small AS SELECT i AS id FROM generate_series(1, 10) i;
CREATE TABLE large (id int);
INSERT INTO large SELECT i % 10 FROM generate_series(1, 300000) i;
VACUUM ANALYZE small, large;
SELECT gpujoin.prewarm('large') AS pages \gset
PREPARE small_join AS SELECT count(*) FROM small a JOIN small b USING (id);
PREPARE large_join AS SELECT count(*) FROM large JOIN small USING (id);
CREATE FUNCTION explained(statement name) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE format('EXPLAIN (ANALYZE, FORMAT YAML) EXECUTE %I', statement) INTO plan;
    RETURN plan;
END $$;

SELECT doesnt_match(explained('small_join'), 'GpuJoin', 'auto leaves a small join alone');
SELECT matches(explained('large_join'), 'GpuJoin', 'auto takes a large resident one');
SET gpujoin.mode = off;
SELECT doesnt_match(explained('large_join'), 'GpuJoin', 'off reaches a plan that is already prepared');
SET gpujoin.mode = force;
SELECT matches(explained('small_join'), 'GpuJoin', 'and so does force');

SELECT matches(explained('large_join'), 'Pages Streamed: 0\M', 'the cache is used by default');
SET gpujoin.use_cache = off;
SELECT matches(explained('large_join'), 'Pages Resident: 0\M.*gpujoin.use_cache is off', 'unless use_cache is off');
SELECT gpujoin.evict('large') AS freed \gset
SELECT matches(explained('large_join'), 'GpuJoin', 'the join still runs');
SELECT is_empty($$ SELECT FROM gpujoin.cache WHERE relation = 'large'::regclass $$, 'and fills nothing');

SELECT * FROM finish();
