SELECT plan(57);

CREATE TABLE person (id int, name text);
INSERT INTO person VALUES (1, 'Ada Lovelace'), (2, 'ada lovelace!'), (3, 'Ada Lovelock'), (4, NULL), (5, ''), (6, '?!');
CREATE SEQUENCE tickets;
CREATE FUNCTION forget_all() RETURNS text LANGUAGE sql AS $$ DELETE FROM person RETURNING name $$;
CREATE DOMAIN label AS varchar(20);
CREATE DOMAIN tag AS int;
CREATE DOMAIN tags AS tag[];
CREATE EXTENSION citext;

CREATE FUNCTION matches(left_query text, right_query text DEFAULT NULL, at_least float8 DEFAULT 0) RETURNS text
STABLE RETURN (SELECT coalesce(string_agg(format('%s>%s %s', left_id, right_id, round(similarity::numeric, 3)), ', '), '')
        FROM gpujoin.similarity_join(left_query, right_query, min_similarity => at_least));

SELECT is(matches('TABLE person'), '1>2 1.000, 1>3 0.529, 2>1 1.000, 2>3 0.529, 3>1 0.529, 3>2 0.529',
    'a self-join leaves out the row itself, NULLs and empty values, and puts the best first');
SELECT is(matches('TABLE person LIMIT 1', 'TABLE person', 0.9), '1>1 1.000, 1>2 1.000', 'two queries leave out no row');
SELECT is(matches('TABLE person LIMIT 0', 'TABLE person'), '', 'an empty left side');
SELECT is(matches('TABLE person', 'TABLE person LIMIT 0'), '', 'an empty right side');
SELECT is(matches($$ SELECT 1::int2, 'abc'::label $$, $$ SELECT -9000000000, 'ABC'::char(9) $$), '1>-9000000000 1.000',
    'any integer is an id, and any string a text');
SELECT is(matches($$ VALUES (1, '{-1, 2, 2, 3}'::int2[]), (2, '{}'), (3, '{7}') $$, $$ VALUES (4, '{3, -1, 4294967295}'::int8[]) $$),
    '1>4 0.500', 'arrays are sets, whatever their width, and those with nothing in common do not match');
SELECT is(matches($$ VALUES (1, '{3e38, 0}'::real[]), (2, '{-1e-40, 1e-40}'), (3, '{0, 0}'), (4, '{}') $$, NULL, -1),
    '1>2 -0.707, 2>1 -0.707', 'a cosine may be negative and ignores the length, and a zero vector matches nothing');
SELECT is(matches($$ VALUES (7, 'same'), (7, 'same') $$), '7>7 1.000, 7>7 1.000', 'rows may share an id');
SELECT is(matches($$ SELECT 1::tag, '[5:6]={1, 2}'::tags $$, $$ SELECT 2, '{2}'::tag[] $$), '1>2 0.500',
    'a domain counts as its base type, and bounds do not count');
SELECT is(matches($$ SELECT 1, 'Ada'::citext $$, $$ SELECT 2, 'ADA' $$), '1>2 1.000', 'citext is text');
SELECT is(matches(E'/* all */ TABLE person; -- of them\n;', NULL, 1), '1>2 1.000, 2>1 1.000',
    'a query may have comments and semicolons, and the bound may be 1');
SELECT is(matches($$ VALUES (1, '{1, 0}'::real[]) $$, $$ VALUES (2, '{-0, -5}'::real[]), (3, '{-1e-9, 1}'), (4, '{-2, 0}') $$),
    '1>2 0.000', 'a right angle meets the default bound');
SELECT is(matches($$ VALUES (1, '{1, 2, 3}'::real[]) $$, $$ VALUES (2, '{-1, -2, -3}'::real[]) $$, -1),
    '1>2 -1.000', 'opposite vectors meet the least bound');
SELECT results_eq($$ SELECT right_id::int FROM gpujoin.similarity_join('SELECT 0, ''a''',
    'SELECT i, ''a'' FROM generate_series(50, -50, -1) i', k => 3) $$, ARRAY[-50, -49, -48], 'ties go to the least ids');

SELECT throws_ok(format('SELECT FROM gpujoin.similarity_join(''TABLE person'', %s)', argument), state, message, argument)
FROM (VALUES
    ('k => 0', '22023', 'k must be between 1 and 1000, not 0'),
    ('k => 1001', '22023', 'k must be between 1 and 1000, not 1001'),
    ('k => NULL', '22004', 'k cannot be NULL'),
    ('min_similarity => 1.5', '22023', 'min_similarity must be between -1 and 1, not 1.5'),
    ('min_similarity => ''NaN''', '22023', 'min_similarity must be between -1 and 1, not NaN'),
    ('recall => 0', '22023', 'recall must be above 0 and at most 1, not 0'),
    ('recall => 95', '22023', 'recall must be above 0 and at most 1, not 95'),
    ('method => ''fast''', '22023', 'method must be "auto", "exact" or "lsh", not "fast"'),
    ('''SELECT 1, ARRAY[1]''', '42804', 'cannot compare text with integer[]')
) bad (argument, state, message);

SELECT throws_ok(format('SELECT matches(%L)', query), state, message, coalesce(query, 'NULL'))
FROM (VALUES
    (NULL, '22004', 'left_query cannot be NULL'),
    ('', '22023', 'left_query must be one query that returns rows'),
    ('TABLE person; TABLE person', '22023', 'left_query must be one query that returns rows'),
    ('DROP TABLE person', '22023', 'left_query must be one query that returns rows'),
    ('person', '42601', NULL),
    ('SELECT 1', '42804', 'left_query must return two columns, not 1'),
    ('SELECT name, id FROM person', '42804', 'the first column of left_query must be an integer, not text'),
    ('SELECT 1, ARRAY[1.5]', '42804', 'cannot compare the values of left_query, which have type numeric[]'),
    ('SELECT 1, ''{1}''::float8[]', '42804', 'cannot compare the values of left_query, which have type double precision[]'),
    ('TABLE person FOR UPDATE', '0A000', NULL),
    ('SELECT NULL::int, ''a''', '22004', 'left_query returned a NULL id'),
    ('SELECT 1, ARRAY[1, NULL]', '22004', 'cannot compare an array that contains NULL'),
    ('SELECT 1, ARRAY[[1], [2]]', '2202E', 'cannot compare a multidimensional array'),
    ('VALUES (1, ''{1, 2}''::real[]), (2, ''{1, 2, 3}'')', '22000', 'cannot compare vectors of 2 and 3 dimensions'),
    ('SELECT 1, ''{1, NaN}''::real[]', '22000', 'a vector cannot contain NaN'),
    ('SELECT 1, ''{1, -Infinity}''::real[]', '22000', 'a vector cannot contain infinity'),
    ('SELECT 1, array_fill(1::real, ''{16001}'')', '54000', 'a vector cannot have more than 16000 dimensions'),
    ('SELECT 1, ARRAY(SELECT generate_series(0, 100000))', '54000',
     'a value cannot have more than 100000 distinct elements or trigrams'),
    ('DELETE FROM person RETURNING *', '0A000', NULL),
    ('WITH gone AS (DELETE FROM person RETURNING *) TABLE gone', '0A000', NULL),
    ('SELECT 1, forget_all()', '25006', NULL),
    ('SELECT nextval(''tickets''), ''a''', '25006', NULL)
) bad (query, state, message);
CREATE SCHEMA elsewhere CREATE TABLE person (id int, name int);
SELECT throws_ok($$ SELECT matches('SELECT 1, set_config(''search_path'', ''elsewhere'', true)', 'TABLE person') $$,
    '0A000', 'cached plan must not change result type', 'one query cannot change the columns of the other');
SELECT lives_ok($$ SELECT matches('TABLE person'), nextval('tickets') $$, 'the caller may still write');

SELECT is(matches('SELECT i, ARRAY(SELECT generate_series(i, 100000::int8)) FROM generate_series(1, 50001, 50000) i'),
    '1>50001 0.500, 50001>1 0.500', 'the largest set');
SELECT is(matches('SELECT i, repeat(''word '', 200000 * i) FROM generate_series(1, 2) i'), '1>2 1.000, 2>1 1.000',
    'a long text with few trigrams');
SET gpujoin.work_mem = '64kB';
SELECT throws_ok($$ SELECT matches('SELECT 1, ARRAY(SELECT generate_series(1, 50000))') $$, '53400', NULL,
    'a value that outgrows gpujoin.work_mem');
RESET gpujoin.work_mem;

WITH added AS (INSERT INTO person VALUES (7, 'Grace'), (8, 'Grace') RETURNING id)
SELECT is(matches('SELECT * FROM person WHERE id > 6'), '', 'the queries have the snapshot of their statement')
FROM (SELECT count(*) FROM added) done;
SELECT is(matches('SELECT * FROM person WHERE id > 6'), '7>8 1.000, 8>7 1.000', 'and the next one sees the rows');

SELECT is(matches($$ SELECT left_id, 'x' FROM gpujoin.similarity_join('TABLE person', k => 1) WHERE left_id > 6 $$),
    '7>8 1.000, 8>7 1.000', 'a query may hold another similarity join');
SELECT is(matches($$ SELECT 1, operation || ' ' || phase FROM gpujoin.activity $$, $$ SELECT 2, 'similarity join reading' $$),
    '1>2 1.000', 'gpujoin.activity shows the join');
SELECT is_empty('TABLE gpujoin.activity', 'and nothing after it or its errors');

CREATE ROLE tap_matcher;
SET ROLE tap_matcher;
SELECT throws_ok($$ SELECT matches('TABLE person') $$, '42501', NULL, 'the queries have the rights of the caller');
RESET ROLE;
GRANT SELECT ON person TO tap_matcher;
ALTER TABLE person ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON person USING (id IN (1, 3));
SET ROLE tap_matcher;
SELECT is(matches('TABLE person'), '1>3 0.529, 3>1 0.529', 'and its row-level security');
RESET ROLE;

SELECT * FROM finish();
