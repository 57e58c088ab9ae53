SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

SET timezone = 'UTC';

-- The turns of years and of February in every kind of year, and a spread over all of time.
CREATE TABLE sample AS
SELECT row_number() OVER ()::int AS id, ts, ts::date AS day, ts::timestamptz AS tz,
    timestamp '2020-02-28' + row_number() OVER () * interval '7:00' AS recent,
    make_interval(months => row_number() OVER ()::int % 3, days => row_number() OVER ()::int % 4 * 30,
        hours => row_number() OVER ()::int % 5 * 360 - 720) AS span
FROM (
    SELECT make_date(year, 1, 1) + days + time '23:59:58.999501' * (days & 1)
    FROM unnest('{-4700,-1001,-1000,-401,-101,-100,-11,-10,-5,-2,-1,1,10,100,101,1900,1969,1999,2000,2001,2004,2021,2100}'::int[]) year,
        unnest('{-3,-1,0,2,3,30,58,59,60}'::int[]) days
    UNION ALL SELECT date '4713-01-01 BC' + i * i * 2600 + i * interval '1:01:01.234567' FROM generate_series(1, 200) i
    UNION ALL VALUES ('infinity'::timestamp), ('-infinity'), (NULL)) moment(ts);
ANALYZE sample;

CREATE TABLE unit AS SELECT * FROM unnest('{microseconds,milliseconds,second,minute,hour,day,week,month,quarter,year,decade,century,millennium,isoyear,epoch,dow,isodow,doy,julian}'::text[]) WITH ORDINALITY unit(name, place);
SELECT name, computed(format('extract(%s FROM ts)', name)), computed(format('extract(%s FROM day)', name)),
    computed(format('date_part(%L, ts)', name)), computed(format('date_trunc(%L, ts)', name), $$ ts NOT BETWEEN '4714-11-24 BC' AND '4000-01-01 BC' $$)
FROM unit ORDER BY place;
SELECT computed($$ date_part('YRS', day) $$), computed($$ date_trunc('fortnight', ts) $$), computed($$ date_trunc(NULL, ts) $$);

SELECT step, computed(format('ts + interval %L', step)), computed(format('day - interval %L', step))
FROM unnest('{1 month,-13 months,1 year 1 day -00:00:00.000001,36 hours,0,200000 years,100000000 days}'::text[]) step;
SELECT computed('ts::date'), computed('day::timestamp'), filtered($$ ts < (SELECT timestamp '2000-01-01') + (SELECT NULL::interval) $$),
    filtered($$ ts + (SELECT NULL::interval) IS NULL $$), filtered('recent + span > ts');

-- A zone with one offset is a shift.
CREATE VIEW zoned AS SELECT expression, computed(expression) FROM unnest(ARRAY[
    'extract(hour FROM tz)', 'extract(epoch FROM tz)', 'date_part(''doy'', tz)', 'date_trunc(''month'', tz)', 'date_trunc(''week'', day)',
    'tz + interval ''1 month 1 day 1 hour''', 'tz::date', 'tz::timestamp', 'ts::timestamptz', 'tz < ts', 'day <= tz']) expression;
TABLE zoned;
SET timezone = '<+0545>-05:45';
TABLE zoned;
SET timezone = 'America/New_York';
TABLE zoned;
SET timezone = 'UTC';

-- A month is 30 days and a day 24 hours.
SELECT filtered($$ span = '1 month' $$), filtered($$ span > '45 days' $$), filtered($$ span IS DISTINCT FROM '720:00' $$),
    filtered($$ recent - timestamp '2020-03-01' < span $$), filtered($$ nullif(span, '1 month') IS NULL $$);
SELECT share('SELECT a.id, b.span FROM sample a JOIN sample b ON a.span = b.span AND b.id < 9');
SELECT share('SELECT a.id, b.span FROM sample a JOIN sample b ON a.span * 2 = b.span AND b.id < 9');
SELECT share('SELECT a.id, b.id FROM sample a JOIN sample b ON a.span = b.span AND a.id + ascii(a.id::text) = b.id');

-- Bins count from the origin in both directions.
SELECT stride, computed(format($$ date_bin(%L, ts, '2001-01-01 00:00:59') $$, stride)), computed(format($$ date_bin(%L, tz, date '2000-01-01') $$, stride)),
    computed(format($$ date_bin(%L, recent, ts) $$, stride), 'id < 400')
FROM unnest('{15 minutes,1 day,1 microsecond,7 days -1 second,30000 days,1000000 days,0,-1 hour,1 month}'::text[]) stride;
SELECT computed($$ date_bin('1 hour', recent, ts) $$), computed($$ date_bin(span, recent, recent) $$, 'id % 3 = 0 AND id % 5 > 2');

-- At the ends of time the host decides.
INSERT INTO sample (id, ts, day) VALUES (1001, '4714-11-24 BC', '4714-11-24 BC'), (1002, '294276-12-31 23:59:59', '5874897-12-31');
SELECT computed('extract(year FROM day)'), computed('extract(isoyear FROM ts)'), computed($$ ts + interval '1 second' $$),
    computed($$ date_trunc('year', ts) $$), filtered($$ CASE WHEN id < 1000 THEN ts + interval '1 year' > recent END $$);
