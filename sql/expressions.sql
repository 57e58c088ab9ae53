SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE item (id int, small int2, big int8, single float4, double float8, price numeric(12,2),
    rate numeric(6,4), day date, moment timestamp, word text COLLATE "C", code char(4), flag boolean);
INSERT INTO item
SELECT i, nullif(i % 41 - 20, 3), (i - 100) * 5000000000, nullif(i % 17, 2) / 7.0, (i - 90) / 3.0, nullif(i % 50, 9) * 1.25,
    i % 11 / 64.0, date '2020-02-20' + nullif(i % 30, 4), timestamp '2020-02-20' + i * interval '5 hours',
    (ARRAY['', 'apple', 'apricot', 'a_b', '50%', 'banana split'])[i % 7], (ARRAY['a', 'ab', 'abcd'])[i % 4],
    (ARRAY[true, false])[i % 3]
FROM generate_series(1, 200) i;
VACUUM ANALYZE item;

-- A row is kept if the condition is true, and doubled if it is NULL, so all three results show.
CREATE FUNCTION judged_by(condition text) RETURNS text RETURN format(
    'SELECT a.id, b.id FROM item a JOIN item b ON a.id %% 100 = b.id %% 100 + 1 AND '
    'CASE WHEN %1$s THEN b.id <= 100 ELSE (%1$s) IS NULL END', condition);

SELECT condition, needs_no_host(judged_by(condition)) FROM unnest(ARRAY[
    'a.small + b.id * 2 > 150',
    'a.small / 3 = b.small / 3',
    'a.small % 3 = -b.small % 2',
    'abs(a.big - b.big) > a.id * 3000000000',
    'a.id::int2 * 2::int2 < b.id::int8 + 70',
    'a.single * b.single > 1.5::float4',
    'a.double / 7 + b.single < a.id / 20',
    'a.double::int4 = b.double::float4::int8',
    'a.price * (1 - b.rate) > 25.125',
    'a.price - b.price = 1.25',
    '-a.price + abs(b.rate) < b.small',
    'a.day + 3 > b.day - a.small',
    'a.day - b.day = 1',
    'a.day < b.moment',
    'a.word < b.word',
    'a.code = ''ab  '' OR b.code <> a.code',
    'a.word LIKE ''ap%'' OR b.word LIKE ''%a_a%t''',
    'a.word LIKE ''a\_b'' OR b.word NOT LIKE ''%\%''',
    'a.flag AND b.small > 0',
    'a.flag OR NOT b.flag',
    'a.flag IS NOT TRUE AND b.flag IS NOT UNKNOWN',
    'a.small IS NULL OR b.price IS NULL',
    'a.small IN (1, 2, b.small)',
    'a.small + b.small NOT IN (1, 3, NULL)',
    'coalesce(a.word, b.word) IN (''apple'', '''')',
    'coalesce(a.small, b.small, 0) > 2',
    'CASE a.id % 3 WHEN 0 THEN a.price WHEN 1 THEN b.rate END > 0.1'
]) condition;

-- Wherever these are evaluated, the join stays on the device.
SELECT condition, offloads(judged_by(condition)) FROM unnest(ARRAY[
    'a.small IS DISTINCT FROM b.small + 1',
    'nullif(a.small, b.small + 1) > 0',
    'greatest(a.small, b.small) > least(a.id, 5)',
    'a.price / (b.rate + 1) > 20',
    'round(a.price) = trunc(b.price) + 1',
    'length(a.word) > length(b.code)',
    'substring(a.word, 1, 2) = substring(b.word, 1, 2)',
    'extract(month FROM a.day) = extract(month FROM b.moment)',
    'date_trunc(''day'', a.moment) = b.moment::date',
    'a.moment - b.moment > interval ''1 day''',
    '(a.small, a.id) > (b.small, b.id)'
]) condition;
