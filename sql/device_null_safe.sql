SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE TABLE sample AS
SELECT i AS id, n, n::int8 AS big, n::float8 AS real, n / 4.0 AS free, repeat('x', n) AS word, repeat('x', n)::char(12) AS padded,
    n * interval '1 day' AS span, lpad(n::text, 32, '0')::uuid AS code, to_jsonb(n) AS document, ARRAY[n] AS list
FROM generate_series(1, 60) i, nullif(i % 12, 11) n;
ANALYZE sample;

CREATE FUNCTION keyed(query text) RETURNS text
RETURN share(query) || ', ' || CASE WHEN property(offloaded_plan(query), 'Table') ? 'List' THEN 'loop' ELSE 'hash' END;

SELECT property(offloaded_plan('SELECT FROM sample a JOIN sample b ON a.n IS NOT DISTINCT FROM b.n'), 'Method');

-- Each column has NULLs, and also the value that stands in for them.
SELECT key, keyed(format('SELECT a.id, b.id FROM sample a JOIN sample b ON a.%1$s IS NOT DISTINCT FROM b.%1$s', key))
FROM unnest('{n,real,free,word,padded,span,code,document,list}'::text[]) key;
SELECT name, keyed(format(query, 'b.big IS NOT DISTINCT FROM a.n AND b.id < 12 AND b.id > 3')) FROM (VALUES
    ('left', 'SELECT a.id, b.id FROM sample a LEFT JOIN sample b ON %s'),
    ('semi', 'SELECT a.id FROM sample a WHERE EXISTS (SELECT FROM sample b WHERE %s)'),
    ('anti', 'SELECT a.id FROM sample a WHERE NOT EXISTS (SELECT FROM sample b WHERE %s)'),
    ('full', 'SELECT a.id, b.id FROM sample a FULL JOIN sample b ON a.id %% 2 = b.id %% 2 AND %s')) kind(name, query);
SELECT keyed('SELECT a.id, b.id FROM sample a JOIN sample b ON (a.n, a.word) IS NOT DISTINCT FROM (b.n, b.word)');
SELECT keyed('SELECT a.id, b.id, c.id FROM sample a LEFT JOIN sample b ON b.id = a.id + 50 JOIN sample c ON b.n IS NOT DISTINCT FROM c.n');

-- No key: a filter after null extension, the opposite test, and a value that can raise.
SELECT keyed('SELECT a.id, b.id FROM sample a LEFT JOIN sample b ON a.id > b.id + 50 WHERE a.n IS NOT DISTINCT FROM b.n');
SELECT keyed('SELECT a.id, b.id FROM sample a JOIN sample b ON a.n IS DISTINCT FROM b.n AND b.id < 3');
SELECT keyed('SELECT a.id, b.id FROM sample a JOIN sample b ON a.n > b.n AND 10 / a.n IS NOT DISTINCT FROM b.n');
