SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE fact AS SELECT i AS id, i % 10 AS kind, i % 4 AS place FROM generate_series(1, 10000) i;
CREATE TABLE kind AS SELECT i AS id, 'kind ' || i AS name FROM generate_series(0, 4) i;
CREATE TABLE place AS SELECT i AS id FROM generate_series(1, 2) i;
VACUUM (FREEZE, ANALYZE) fact, kind, place;
SET join_collapse_limit = 1;

-- Leaves out what depends on the device, the server's version or the clock.
CREATE FUNCTION explained(options text, query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE format('EXPLAIN (COSTS OFF, BUFFERS OFF, SUMMARY OFF, %s) %s', options, query) LOOP
        CONTINUE WHEN line ~ '^ *Device: (cpu|cuda)$';
        line := regexp_replace(line, '(rows=\d+)\.00', '\1');
        line := regexp_replace(line, 'time=[\d.]+ ', '');
        RETURN NEXT regexp_replace(line, '(Time|Launches|Memory): [\d.]+', '\1: N');
    END LOOP;
END $$;

\set rows 'SELECT f.id, k.name FROM fact f JOIN kind k ON k.id = f.kind AND f.id > k.id * 10 LEFT JOIN place p ON p.id > f.place WHERE f.id <= 8000'
\set groups 'SELECT k.name, count(*) FROM fact f JOIN kind k ON k.id = f.kind GROUP BY k.name HAVING count(*) > 1'
SELECT explained('ANALYZE OFF', :'rows');
SELECT explained('VERBOSE', :'groups');

-- Cold, then warm.
SELECT explained('ANALYZE, TIMING OFF', :'rows');
SELECT explained('ANALYZE', :'groups');
SELECT offloads(:'rows'), offloads(:'groups');

-- JSON gives each figure a key of its own.
SELECT offloaded_plan(:'rows') AS plan \gset
SELECT jsonb_pretty(:'plan'::jsonb -> 'Depths');
SELECT key, jsonb_typeof(:'plan'::jsonb -> key)
FROM unnest(ARRAY['Device', 'Pages Resident', 'Pages Streamed', 'Feed Workers', 'Host Verdicts', 'Feed Time',
    'Build Time', 'Kernel Time', 'Return Time', 'Launches', 'Peak Device Memory', 'Fallback']) key;
SELECT :'plan'::jsonb ->> 'Device' = kind AS names_the_device FROM gpujoin.devices;
SELECT property(:'plan', 'Relation Name');

-- Without ANALYZE nothing runs.
SELECT offloads AS before FROM gpujoin.stats \gset
SELECT property(require_gpujoin(plan_of(:'rows', 'VERBOSE')), 'Pages Streamed');
SELECT offloads - :before AS offloads FROM gpujoin.stats;
