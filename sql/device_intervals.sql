SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

SET timezone = 'Europe/Berlin';
SET intervalstyle = postgres;

CREATE TABLE sample AS
SELECT i AS id, start, start::timestamp AS local,
    start + nullif(i % 23 - 8, 5) * (ARRAY['24:00', '17:31:07.654321', '0.000001 s', '99999:59:59.9'])[1 + i % 4]::interval AS finish,
    make_interval(months => i % 31 * 5 - 40, days => i % 9 * 20 - 70, secs => nullif(i % 13 - 4, 2) * 41234.567891) AS span
FROM generate_series(1, 400) i, LATERAL (SELECT timestamptz '2020-03-01' + i * interval '23:00') s(start);
ANALYZE sample;

SELECT unit, computed(format('extract(%s FROM finish - start)', unit)), computed(format('date_part(%L, finish - local)', unit)),
    computed(format('extract(%s FROM span)', unit)), computed(format('date_part(%L, span)', unit))
FROM unnest('{epoch,microseconds,milliseconds,second,minute,hour,day,month,year,quarter,dow}'::text[]) unit;

-- The days of a sum are not carried over from its hours, nor its months from its days.
SELECT aggregate, totalled(format(aggregate, 'finish - start')), totalled(format(aggregate, $$ local - '2020-07-01' $$)), totalled(format(aggregate, 'span'))
FROM unnest(ARRAY['sum(%s)', 'avg(%s)', 'min(%s)', 'max(%s)', 'avg(%s) FILTER (WHERE id %% 14 > 9)', 'max(%s) FILTER (WHERE id < 4)',
    'avg(extract(epoch FROM %s))', 'sum(extract(epoch FROM %s) / 60)']) aggregate;
SELECT totalled('sum(finish - start), avg(finish - start), min(finish - start), max(start - finish), count(*)'),
    totalled($$ sum(interval '1 year 1 day 1 s') $$), totalled('sum(span * 2)'), totalled('sum(DISTINCT finish - start)'),
    totalled('count(DISTINCT id % 5), sum(span)'), totalled('avg(span)', 'id < 0');
SELECT share('SELECT avg(finish - start), min(finish - start) FROM sample JOIN parity ON bit = id % 2 WHERE id < 0');
SELECT share($$ SELECT id % 50, sum(finish - start) FROM sample JOIN parity ON bit = id % 2 GROUP BY 1
    HAVING avg(span) > '3 years' ORDER BY 2 DESC LIMIT 3 $$);
SELECT plans_gpujoin($$ SELECT id, longest FROM sample JOIN (SELECT id % 7 AS kind, max(finish - start) AS longest
    FROM sample JOIN parity ON bit = id % 2 GROUP BY 1) kinds ON kind = id % 7 AND finish - start = longest $$);

-- Whether these are errors depends on the version.
INSERT INTO sample (id, start, finish) VALUES (501, '2020-01-01', 'infinity'), (502, '4000-01-01 BC', '294000-01-01');
SELECT plans_gpujoin(format('SELECT bit, %s FROM sample JOIN parity ON bit = id %% 2 WHERE id <> %s GROUP BY 1', aggregate, id)) IS NOT NULL
FROM unnest(ARRAY['sum(finish - start)', 'max(finish - start)', 'max(date_part(''epoch'', finish - start))']) aggregate, generate_series(501, 502) id;

-- Sums that no interval holds.
INSERT INTO sample (id, span) VALUES (601, '2147483647 months'), (608, '2147483647 months'), (602, '2562047788 hours'), (609, '2562047788 hours');
SELECT totalled('sum(span)', 'id IN (601, 602)'), totalled('sum(span)', 'id IN (601, 608)'), totalled('avg(span)', 'id IN (602, 609)'),
    computed('extract(epoch FROM span)'), computed($$ date_part('epoch', span) $$);
