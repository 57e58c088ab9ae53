SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE event AS SELECT i AS id, i % 20 AS source FROM generate_series(1, 5000) i;
CREATE TABLE source AS SELECT i AS id, 'source ' || i AS name FROM generate_series(1, 15) i;
VACUUM ANALYZE event, source;
SET gpujoin.result_buffer = '8kB';
\set query 'SELECT e.id, s.name FROM event e JOIN source s ON s.id = e.source'
SELECT rows AS stock FROM outcome(:'query', 'off') \gset
SELECT offloads(:'query'), property(offloaded_plan('DECLARE c SCROLL CURSOR FOR ' || :'query'), 'Method');

CREATE TEMP TABLE fetched (cursor text, line text);
CREATE FUNCTION take(cursor text, amount text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    one record;
    taken bigint := 0;
BEGIN
    FOR one IN EXECUTE format('FETCH %s FROM %I', amount, cursor) LOOP
        INSERT INTO fetched VALUES (cursor, one::text);
        taken := taken + 1;
    END LOOP;
    RETURN taken;
END $$;
SELECT fallbacks AS fallbacks_before FROM gpujoin.stats \gset

-- Several at once, with another join and a rolled-back savepoint between their fetches.
BEGIN;
DECLARE first NO SCROLL CURSOR FOR :query;
DECLARE second NO SCROLL CURSOR FOR :query;
DECLARE abandoned NO SCROLL CURSOR FOR :query;
SELECT take('first', '1'), take('second', '1500'), count(*) FROM event e JOIN source s ON s.id = e.source;
MOVE 1 IN abandoned;
SAVEPOINT attempt;
SELECT e.id / (s.id - s.id) FROM event e JOIN source s ON s.id = e.source;
ROLLBACK TO attempt;
CLOSE abandoned;
SELECT take('first', '2000'), take('second', 'ALL'), take('first', 'ALL');
COMMIT;

-- Backwards, and again from the start.
BEGIN;
DECLARE backwards SCROLL CURSOR FOR :query;
MOVE ALL IN backwards;
SELECT take('backwards', 'BACKWARD ALL');
DECLARE rewound SCROLL CURSOR FOR :query;
MOVE 100 IN rewound;
MOVE ABSOLUTE 0 IN rewound;
SELECT take('rewound', 'ALL');
COMMIT;

-- Past the end of its transaction, and past the deletion of its rows.
BEGIN;
DECLARE held NO SCROLL CURSOR WITH HOLD FOR :query;
SELECT take('held', '10');
DELETE FROM event;
COMMIT;
SELECT take('held', 'ALL');
CLOSE held;

SELECT cursor, array_agg(line ORDER BY line COLLATE "C") = :'stock' AS as_stock FROM fetched GROUP BY 1 ORDER BY 1;
SELECT fallbacks - :fallbacks_before AS fallbacks FROM gpujoin.stats;
