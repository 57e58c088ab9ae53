# The recheck of a concurrently updated row needs the very partner that the semi join matched.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS gpujoin;
    CREATE TABLE counter AS SELECT i AS id, 0 AS value FROM generate_series(1, 2) i;
    CREATE TABLE event AS SELECT i % 3 AS counter, i AS time FROM generate_series(1, 3000) i;
}
setup { VACUUM ANALYZE counter, event; }
setup { DO $$ BEGIN PERFORM gpujoin.reset_stats(); END $$; }
teardown { DROP TABLE counter, event; }

session writer
setup { BEGIN; }
step change { UPDATE counter SET value = 10 WHERE id = 1; }
step commit { COMMIT; }

session joiner
setup { SET gpujoin.mode = force; }
step keyed { UPDATE counter c SET value = value + 1 WHERE EXISTS (SELECT FROM event e WHERE e.counter = c.id); }
step one_of_many { UPDATE counter c SET value = value + 1 WHERE EXISTS (SELECT FROM event e WHERE e.counter = c.id AND e.time - c.id = 1500); }
step looped { UPDATE counter c SET value = value + 1 WHERE EXISTS (SELECT FROM event e WHERE e.time - c.id = 1500); }
step show { SELECT id, value, offloads > 0 AS offloaded, fallbacks FROM counter, gpujoin.stats ORDER BY id; }

permutation change keyed commit show
permutation change one_of_many commit show
permutation change looped commit show
