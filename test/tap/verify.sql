SELECT plan(16);

CREATE TABLE pair AS SELECT i AS id, nullif(i % 7, 0) AS k FROM generate_series(1, 300) i;
CREATE FUNCTION write() RETURNS int LANGUAGE sql AS 'INSERT INTO pair VALUES (0, 0) RETURNING 1';
ANALYZE pair;
SET gpujoin.mode = force;

SELECT results_eq(
    $$ SELECT equal, offloaded, rows, stock_ms > 0 AND gpujoin_ms > 0
       FROM gpujoin.verify('SELECT a.id, b.k, point(a.id, 1) FROM pair a LEFT JOIN pair b ON b.id = a.k') $$,
    $$ VALUES (true, true, 300::int8, true) $$, 'a join is offloaded and agrees');
SELECT is(current_setting('gpujoin.mode'), 'force', 'the mode is as it was');
SELECT is((equal, offloaded, rows), (true, false, 0::int8), 'no rows, and nothing to offload')
FROM gpujoin.verify('SELECT WHERE false');

SELECT is(equal, expected, name) FROM (VALUES
    ($$SELECT 1 WHERE is_off$$, false, 'a missing row'),
    ($$SELECT is_off$$, false, 'another value'),
    ($$SELECT CASE WHEN is_off THEN '' END$$, false, 'NULL for an empty string'),
    ($$SELECT is_off, NOT is_off$$, false, 'swapped columns'),
    ($$SELECT is_off FROM generate_series(1, 2)$$, false, 'other duplicates'),
    ($$SELECT id FROM pair ORDER BY id * (is_off::int * 2 - 1)$$, true, 'only another order')
) AS cases (query, expected, name),
    gpujoin.verify(replace(query, 'is_off', $$(current_setting('gpujoin.mode') = 'off')$$));

SELECT throws_ok(format('SELECT gpujoin.verify(%L)', query), state::char(5), NULL, query) FROM (VALUES
    ('SELECT 1; SELECT 2', '22023'), ('DROP TABLE pair', '22023'), ('', '22023'),
    ('DELETE FROM pair RETURNING id', '0A000'), ('SELECT write()', '25006')) AS cases (query, state);
SELECT lives_ok('SELECT write()', 'the caller may still write');

CREATE ROLE verifier;
GRANT USAGE ON SCHEMA public TO verifier;
SET ROLE verifier;
SELECT throws_ok($$ SELECT gpujoin.verify('TABLE pair') $$, '42501', NULL, 'it has the caller''s rights');
RESET ROLE;
DROP OWNED BY verifier;
DROP ROLE verifier;

SELECT * FROM finish();
