SELECT plan(19);

CREATE ROLE tap_owner;
CREATE ROLE tap_reader;
CREATE ROLE tap_monitor IN ROLE pg_monitor;
CREATE TABLE salary AS SELECT i AS amount FROM generate_series(1, 100) i;
ALTER TABLE salary OWNER TO tap_owner;
GRANT SELECT ON salary TO tap_reader;
VACUUM salary;

SET ROLE tap_owner;
SELECT is(gpujoin.prewarm('salary'), 1::int8, 'the owner may prewarm');
SELECT isnt_empty('SELECT FROM gpujoin.cache', 'and sees the table in the cache');

SET ROLE tap_reader;
SELECT isnt_empty('SELECT FROM gpujoin.devices', 'anyone sees the devices');
SELECT isnt_empty('SELECT FROM gpujoin.stats', 'and the counters');
SELECT is_empty('SELECT FROM gpujoin.cache', 'a reader does not see the table in the cache');
SELECT is_empty('SELECT FROM gpujoin.cache()', 'nor through the function');
SELECT lives_ok('SET gpujoin.mode = force', 'anyone may choose the mode');
SELECT is(count(*), 100::int8, 'and join what they may read') FROM salary a JOIN salary b USING (amount);
RESET gpujoin.mode;
SELECT throws_ok(statement, '42501', NULL, 'a reader may not ' || statement) FROM unnest(ARRAY[
    'SELECT gpujoin.prewarm(''salary'')',
    'SELECT gpujoin.evict(''salary'')',
    'SELECT gpujoin.reset_stats()',
    'SET gpujoin.cache_on_standby = on',
    'CREATE TABLE gpujoin.intruder ()',
    'DROP EXTENSION gpujoin']) statement;

SET ROLE tap_monitor;
SELECT isnt_empty('SELECT FROM gpujoin.cache', 'a monitor sees every table in the cache');
SELECT throws_ok($$ SELECT gpujoin.evict('salary') $$, '42501', NULL, 'but may not evict one');

SET ROLE tap_owner;
SELECT cmp_ok(gpujoin.evict('salary'), '>', 0::int8, 'the owner may');

RESET ROLE;
GRANT EXECUTE ON FUNCTION gpujoin.reset_stats() TO tap_monitor;
SET ROLE tap_monitor;
SELECT lives_ok('SELECT gpujoin.reset_stats()', 'the right to reset can be granted');

RESET ROLE;
DROP EXTENSION gpujoin;
GRANT CREATE ON DATABASE :"DBNAME" TO tap_owner;
SET ROLE tap_owner;
SELECT throws_ok('CREATE EXTENSION gpujoin', '42501', NULL, 'only a superuser creates the extension');

SELECT * FROM finish();
