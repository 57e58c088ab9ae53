SELECT plan(8);

CREATE TABLE person (id, name) AS VALUES (1, 'Ada Lovelace'), (2, 'Ada Byron');
CREATE ROLE tap_upgraded;
GRANT SELECT ON person TO tap_upgraded;

DROP EXTENSION gpujoin;
CREATE EXTENSION gpujoin VERSION '0.1.0';
CREATE VIEW dashboard AS SELECT offloads, service_starts FROM gpujoin.stats;
SELECT hasnt_function('gpujoin', 'similarity_join', 'version 0.1.0 has no similarity join');
SELECT isnt_empty('TABLE gpujoin.stats', 'its view works with the present library');

ALTER EXTENSION gpujoin UPDATE;
SELECT is(installed_version, default_version, 'it can be upgraded') FROM pg_available_extensions WHERE name = 'gpujoin';
SELECT isnt_empty('TABLE dashboard', 'a user''s view on the statistics stays');
SET ROLE tap_upgraded;
SELECT is(count(*), 2::int8, 'then anyone has the similarity join') FROM gpujoin.similarity_join('TABLE person');
SELECT is_empty('TABLE gpujoin.activity', 'and the view of activity');
SELECT cmp_ok(queue_time, '>=', 0::float8, 'and the time in the queue') FROM gpujoin.stats;
RESET ROLE;

DROP EXTENSION gpujoin CASCADE;
SELECT is_empty($$ SELECT FROM pg_proc WHERE probin LIKE '%gpujoin%' $$, 'dropping it leaves no function');

SELECT * FROM finish();
