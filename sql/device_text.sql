SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE TABLE sample AS
SELECT row_number() OVER ()::int AS id, word, word::char(6) AS padded, word::varchar(9) AS short, word::bpchar AS loose, word::name AS label, place
FROM unnest(ARRAY['', ' ', 'a', 'ab ', 'abc', 'é', 'aé€😀z', '€€€€€€€', 'a%_ b  ', 'abcdefgh', NULL]) word,
    unnest('{-2147483647,-9,-1,0,1,2,5,2147483647,NULL}'::int[]) place;
ANALYZE sample;

SELECT expression, computed(expression) FROM unnest(ARRAY[
    'length(word)', 'char_length(padded)', 'length(loose)', 'octet_length(word)', 'octet_length(padded)',
    'starts_with(word, ''a'')', 'starts_with(word, short)', 'substring(word FROM place)', 'substr(word, place, 3)',
    'substring(word, 2, abs(place))', 'substr(word, place, abs(place))', 'substr(word, 1, place)', 'left(word, place)', 'right(word, place)',
    'left(right(padded, 4), 2)', 'rtrim(word)', 'word::varchar(2)', 'word::char(3)', 'padded::char(9)', 'short::text', 'label', 'label::text',
    'padded = short', 'loose = padded', 'label < ''ab''', 'label = word', 'label IN (''a'', ''é'')',
    'CASE WHEN place > 0 THEN left(word, 1) ELSE right(word, 1) END']) expression;
SELECT pattern, computed(format('padded LIKE %L', pattern)), computed(format('label NOT LIKE %L', pattern))
FROM unnest(ARRAY['a', 'a%', 'abc   ', '______', '% ', '%z_', '_ %', 'a\%\_%']) pattern;
SELECT filtered($$ loose LIKE '% ' $$), filtered('word LIKE (SELECT NULL::text) IS NULL');

-- Computed strings as keys, on both sides of a join.
SELECT share('SELECT a.id, b.id FROM sample a FULL JOIN sample b ON left(a.word, 2) = substr(b.word, 2, 2) AND a.place = b.place');
SELECT share('SELECT a.label, b.id FROM sample a JOIN sample b ON a.label = b.word AND a.place = b.place');
SELECT share('SELECT a.loose, b.padded FROM sample a JOIN sample b ON a.loose = b.padded AND a.place = b.place');

-- Fields count from either end, and a delimiter may overlap itself.
SELECT delimiter, computed(format($$ split_part(word, %L, nullif(place, 0)) $$, delimiter)), computed(format($$ split_part(word, %L, -2) $$, delimiter))
FROM unnest(ARRAY['', ' ', 'b', '€', '€€', 'abcdefgh', 'abcdefghi']) delimiter;
SELECT computed('split_part(word, right(short, 1), 1)'), computed($$ split_part(word, 'b', place) $$);

-- A long result, and more strings than a program holds at once.
INSERT INTO sample (id, word, place) VALUES (101, repeat('long ', 20), 1), (102, 'abc', -2147483648);
SELECT computed('left(word, 32)'), computed('left(word, 33)'), computed('left(word, 100)'), computed('substr(word, 1, 1) = left(word, 1)'),
    computed('right(word, place)', 'id > 100'),
    filtered('coalesce(left(word, 1), left(word, 2), left(word, 3), left(word, 4), left(word, 5)) = ''a'''),
    filtered('left(word, 1) = ''x'' OR left(word, 2) = ''x'' OR left(word, 3) = ''x'' OR left(word, 4) = ''x'' OR left(word, 5) = ''abc''');

-- With many rows to each dictionary entry, a filter is evaluated once for each. Matches lie across words.
CREATE TABLE remark AS
SELECT i % 5 AS id, nullif(repeat('spec é', i % 9) || 'special' || repeat(' ', i % 4) || i % 3 || 'requests', 'special0requests') AS note
FROM generate_series(1, 40000) i;
VACUUM ANALYZE remark;
SELECT needs_no_host(format('SELECT count(*), sum(id) FROM remark WHERE %s', test))
FROM unnest(ARRAY[$$note LIKE '%special%1req%'$$, $$note NOT LIKE '%éspecial _r%'$$, $$note IN ('special1requests', 'spec éspecial 1requests')$$,
                  $$coalesce(note, 'none') < 'p' COLLATE "C"$$]) test;
