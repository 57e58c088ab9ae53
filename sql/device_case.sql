SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE COLLATION unicode_case (locale = 'C.UTF-8');

-- Every ASCII character, and matches that lie across words.
CREATE TABLE sample AS
SELECT row_number() OVER ()::int AS id, word COLLATE unicode_case, word::char(12) COLLATE unicode_case AS padded, word::name AS label
FROM (SELECT repeat('x', i % 9) || chr(i) || 'Mail' FROM generate_series(1, 127) i
    UNION ALL VALUES (''), ('I'), ('i'), ('@[`{'), ('A%_b '), ('GMAIL'), ('gmail'), (NULL)) words(word);
ANALYZE sample;

SELECT pattern, computed(format('word ILIKE %L', pattern)), computed(format('padded NOT ILIKE %L', pattern)), computed(format('label ILIKE %L', pattern)),
    computed(format('lower(word) LIKE %L', pattern)), computed(format('upper(padded) NOT LIKE %L', pattern))
FROM unnest(ARRAY['', 'i', '%gmail%', '%GMAIL', '%zM_iL%', '%@m%', '%`M%', '%[%', 'a\%\_\B %', 'X%X_MA%', '%é%']) pattern;
SELECT computed('lower(word)'), computed('upper(word)'), computed('upper(label)'), computed('lower(upper(padded)) = lower(word)'),
    computed($$ upper(word) ILIKE '%m%' $$), filtered($$ lower(word) IN ('i', 'gmail') $$), filtered('word ILIKE (SELECT NULL::text) IS NULL'),
    filtered($$ word ILIKE (SELECT 'g\') $$), filtered('word ILIKE padded');
SELECT share('SELECT a.id, b.id FROM sample a FULL JOIN sample b ON lower(a.word) = lower(b.word)');

CREATE FUNCTION under(name text) RETURNS text[] RETURN ARRAY[
    filtered(format($$ word COLLATE %I ILIKE '%%i%%' $$, name)), filtered(format($$ lower(word COLLATE %I) LIKE 'k' $$, name)),
    computed(format('lower(word COLLATE %I)', name)), computed(format('upper(word COLLATE %I)', name))];
-- A server without ICU has none of these collations, and passes.
CREATE FUNCTION icu_gives(name text, expected text[]) RETURNS boolean
RETURN CASE WHEN to_regcollation(quote_ident(name || '-x-icu')) IS NULL THEN true ELSE under(name || '-x-icu') = expected END;
SELECT under('C'), under('unicode_case'), icu_gives('en', under('C')), icu_gives('lt', under('C')),
    icu_gives('tr', '{with host verdicts,with host verdicts,aggregated by the host,aggregated by the host}');
DO $do$ BEGIN
    IF to_regcollation('"en-x-icu"') IS NOT NULL THEN
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        ASSERT filtered($$ word COLLATE loose ILIKE (SELECT 'i') $$) = 'error 0A000';
        ASSERT filtered($$ lower(word COLLATE loose) = 'I' $$) = 'with host verdicts';
    END IF;
END $do$;

-- Other characters can change into ASCII ones, into several, or with their neighbours.
INSERT INTO sample (id, word) SELECT 200 + place, word
FROM unnest(ARRAY['É', 'é', 'İ', 'ı', U&'\212A', 'ß', 'ΑΣ', U&'I\0300', 'ÁÚá']) WITH ORDINALITY words(word, place);
SELECT under('C'), under('unicode_case'), icu_gives('en', under('unicode_case')), icu_gives('lt', under('unicode_case'));
SELECT share('SELECT a.id, b.id FROM sample a JOIN sample b ON lower(a.word) = lower(b.word)'),
    share('SELECT upper(word), count(*) FROM sample JOIN parity ON bit = id % 2 GROUP BY 1');

-- A long text needs the host only if it is copied.
DELETE FROM sample WHERE id > 200;
INSERT INTO sample (id, word) VALUES (301, repeat('long ', 20));
SELECT computed('lower(word)'), computed('upper(word)'), filtered($$ upper(word) LIKE '%G L%' $$);

-- The host hears of an undecided dictionary entry once, and keeps a column that is mostly such.
CREATE TABLE visit AS
SELECT i % 2 AS id, (ARRAY['Köln', 'KIEL', 'Zürich', 'kassel', NULL])[1 + i % 5] COLLATE unicode_case AS city FROM generate_series(1, 40000) i;
VACUUM ANALYZE visit;
SELECT offloads(query), total(plan_of(query), 'Host Verdicts')
FROM (VALUES ($$ SELECT count(*) FROM visit JOIN parity ON bit = id WHERE city ILIKE 'k%L%' $$)) test(query);
SELECT share('SELECT lower(city), count(*) FROM visit JOIN parity ON bit = id GROUP BY 1');
SELECT share(format('SELECT lower(%s), count(*) FROM %s JOIN parity ON bit = id GROUP BY 1', word, source))
FROM unnest(ARRAY['city', $$ coalesce(city, '') $$, 'left(city, 4)']) word,
    unnest(ARRAY['visit', '(TABLE visit UNION ALL SELECT * FROM visit WHERE id > 0) twice']) source;

-- A row that the host decides keeps the display scales of its other values.
CREATE TABLE fare AS
SELECT i AS id, (CASE i WHEN 7 THEN 'É' ELSE 'E' END || i) COLLATE unicode_case AS name, round(i / 7.0, CASE i WHEN 7 THEN 3 ELSE 1 END) AS price
FROM generate_series(1, 50) i;
ANALYZE fare;
SELECT share($$ SELECT lower(name), sum(price), avg(price / id), sum(nullif(price, 1)) FROM fare JOIN parity ON bit = id % 2 GROUP BY 1 $$),
    share($$ SELECT sum(price) FILTER (WHERE name ILIKE '%7') FROM fare JOIN parity ON bit = id % 2 $$);
