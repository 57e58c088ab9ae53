SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE TABLE sample AS
SELECT i AS id, nullif(i % 20, 19) AS n, 'w' || nullif(i % 20, 19) AS word, round(i % 20 / 2.0, 1 + i % 2) AS free FROM generate_series(1, 200) i;
CREATE TABLE member AS SELECT i::int8 AS n, 'w' || i AS word, i / 4.0 AS free FROM generate_series(0, 9) i UNION ALL SELECT NULL, NULL, NULL;
ANALYZE sample, member;

-- With values, with a NULL among them, and with no rows.
SELECT test, filtered(format(test, 'm.n < 5')), filtered(format(test, 'true')), filtered(format(test, 'm.n > 99')) FROM unnest(ARRAY[
    'n NOT IN (SELECT n FROM member m WHERE %s)',
    '(n IN (SELECT n FROM member m WHERE %s)) IS NULL',
    'id = 1 OR word IN (SELECT word FROM member m WHERE %s)',
    'free NOT IN (SELECT free FROM member m WHERE %s)',
    'free NOT IN (SELECT n FROM member m WHERE %s)',
    'n <> ALL (SELECT n FROM member m WHERE %s)',
    'id = 1 OR NOT EXISTS (SELECT FROM member m WHERE m.n = sample.n AND %s)']) test;
SELECT filtered($$ word NOT IN (SELECT m.word FROM member m JOIN sample s USING (n) WHERE m.word LIKE 'w%' AND s.id % 3 = 0) $$);
SELECT totalled('count(*) FILTER (WHERE n IN (SELECT n FROM member))');

-- Too large for PostgreSQL to hash.
SET work_mem = '64kB';
CREATE TABLE many AS SELECT 2 * i AS n FROM generate_series(1, 9000) i;
ANALYZE many;
SELECT filtered('id NOT IN (SELECT n FROM many)');
RESET work_mem;

-- A subquery that can raise runs only if a row needs it.
SELECT filtered('id < 0 AND n NOT IN (SELECT 1 / n FROM member)'), filtered('id > 0 OR n NOT IN (SELECT 1 / n FROM member)'),
    filtered('n NOT IN (SELECT 1 / n FROM member)'), filtered('n NOT IN (SELECT 9 / n FROM member WHERE n > 0)'),
    filtered('10 / n NOT IN (SELECT n FROM member WHERE n > 99)'), filtered('10 / n NOT IN (SELECT n FROM member)');
SELECT filtered('(n, word) NOT IN (SELECT n, word FROM member WHERE n < 5)'), filtered('n NOT IN (SELECT n FROM member WHERE n < id)');

-- Scanned again: the same set, and one that follows a parameter.
SELECT share(format($$
    SELECT bound, (SELECT sum(id) FROM sample JOIN parity ON bit = id %% 2 WHERE id > bound AND %s NOT IN (SELECT n FROM member WHERE n < %s))
    FROM generate_series(0, 4) bound $$, operand, top))
FROM (VALUES ('n', '5'), ('n', 'bound'), ('CASE WHEN id < 50 THEN n ELSE ascii(word) - 117 END', 'bound')) test(operand, top);
