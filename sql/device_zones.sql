SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/device_checks.psql

CREATE TABLE sample (id serial, tz timestamptz, ts timestamp, day date);

-- Fills the sample with times around the zone's transitions in some years, and a spread over all of time.
CREATE PROCEDURE sample_zone(zone text) LANGUAGE plpgsql AS $$
DECLARE
    transitions timestamptz[] := '{}';
    early timestamptz;
    late timestamptz;
    middle timestamptz;
BEGIN
    PERFORM set_config('timezone', zone, false);
    FOR early, late IN
        SELECT start, start + interval '240:00'
        FROM unnest('{1883,1893,1911,1914,1972,2011,2014,2038,2099,2100,2499,2500,2769,9999}'::int[]) year,
            generate_series(0, 36) step, LATERAL (SELECT make_timestamptz(year, 1, 1, 0, 0, 0, 'UTC') + step * interval '240:00') s(start)
        WHERE extract(timezone FROM start) <> extract(timezone FROM start + interval '240:00')
    LOOP
        WHILE late - early > '1 second' LOOP
            middle := date_trunc('second', early + (late - early) / 2);
            IF extract(timezone FROM middle) = extract(timezone FROM early) THEN early := middle; ELSE late := middle; END IF;
        END LOOP;
        transitions := transitions || late;
    END LOOP;
    TRUNCATE sample;
    INSERT INTO sample (tz, ts)
    SELECT transition + step, (transition - side)::timestamp + side + step
    FROM unnest(transitions) transition, unnest('{0,0.000001 s}'::interval[]) side,
        unnest('{-1 month,-24:00,-00:30,-0.000001 s,0,00:29:59,01:00,23:30}'::interval[]) step;
    INSERT INTO sample (tz, ts)
    SELECT ts, ts FROM (
        SELECT date '3999-01-01 BC' + i * i * 2600 + i * interval '1:01:01.234567' FROM generate_series(1, 200, 5) i
        UNION ALL VALUES ('9999-12-31 23:59:59'::timestamp), ('0001-01-01'), ('2100-01-01'), ('2500-01-01'), ('2500-01-02'),
            ('infinity'), ('-infinity'), (NULL)) moment(ts);
    UPDATE sample SET day = ts;
    ANALYZE sample;
END $$;

CREATE FUNCTION all_computed(VARIADIC expressions text[]) RETURNS text
RETURN (SELECT string_agg(DISTINCT computed(expression), ', ') FROM unnest(expressions) expression);

CREATE FUNCTION in_zone(zone text) RETURNS text LANGUAGE plpgsql AS $f$
BEGIN
    CALL sample_zone(zone);
    RETURN all_computed('tz::timestamp', 'ts::timestamptz', 'tz::date', 'day::timestamptz', 'tz = ts', 'ts < tz', 'tz >= day',
        'extract(hour FROM tz)', 'extract(second FROM tz)', $$ date_part('dow', tz) $$, $$ date_trunc('minute', tz) $$,
        $$ date_trunc('hour', tz) $$, $$ date_trunc('day', tz) $$, $$ date_trunc('week', tz) $$, $$ date_trunc('month', tz) $$,
        $$ date_trunc('century', tz) $$, $$ tz + interval '1 day' $$, $$ tz + interval '1 month' $$, $$ tz + interval '1 hour' $$,
        $$ tz - interval '1 year 1 day 00:30' $$, $$ tz + interval '1 month -1 day' $$);
END $f$;

-- Among them are half hours, a skipped day, a skipped midnight, a negative summer time and offsets with seconds.
SELECT zone, in_zone(zone) FROM unnest(ARRAY['Europe/Berlin', 'America/New_York', 'Australia/Lord_Howe', 'Pacific/Apia',
    'America/Sao_Paulo', 'Europe/Dublin', 'Africa/Monrovia', 'Europe/Moscow', 'Africa/Casablanca', 'Asia/Kolkata', '<-0330>3:30']) zone;

-- A zone that a call names. An abbreviation whose meaning has changed, and a POSIX rule, are PostgreSQL's to apply.
CALL sample_zone('America/New_York');
SET timezone = 'Asia/Tokyo';
SELECT zone, computed(format('tz AT TIME ZONE %L', zone)), computed(format('ts AT TIME ZONE %L', zone)),
    computed(format($$ date_trunc('day', tz, %L) $$, zone)), computed(format($$ date_trunc('hour', tz, %L) $$, zone))
FROM unnest(ARRAY['america/new_york', 'UTC', 'EDT', 'CET', 'UTC+3', '-05:45:10', 'MSK', 'AAA5BBB,M3.2.0,M11.1.0', 'Nowhere']) zone;
SELECT shift, computed(format('tz AT TIME ZONE interval %L', shift)), computed(format('ts AT TIME ZONE interval %L', shift))
FROM unnest('{-08:00,05:45:10.9,1 day}'::text[]) shift;
SELECT computed($$ extract(hour FROM ts AT TIME ZONE 'America/New_York' AT TIME ZONE 'Europe/Berlin') $$),
    computed($$ tz AT TIME ZONE (SELECT 'Pacific/Apia') $$), computed('tz AT TIME ZONE (SELECT NULL::text)'),
    filtered($$ tz AT TIME ZONE (SELECT 'Nowhere') > ts $$), filtered($$ tz AT TIME ZONE (ARRAY['UTC', 'EST'])[1 + id % 2] > ts $$);

-- A constant is converted once.
SET timezone = 'America/New_York';
SELECT filtered($$ tz >= timestamp '2011-03-13 02:30' $$), filtered($$ timestamp '2011-11-06 01:00' = tz $$), filtered($$ tz < date '2014-03-10' $$),
    filtered($$ tz < date 'infinity' $$), filtered($$ tz < date '5874897-12-31' $$), filtered('tz > (SELECT NULL::date)');
SELECT share('SELECT a.id, b.id FROM sample a JOIN sample b ON a.tz::date = b.day');

-- A plan outlives the setting.
PREPARE days AS SELECT tz::date, count(*) FROM sample JOIN parity ON bit = id % 2 GROUP BY 1;
SELECT aggregates_on_device('EXECUTE days');
SET timezone = 'Pacific/Apia';
SELECT aggregates_on_device('EXECUTE days'), outcome('EXECUTE days', 'force') = outcome('SELECT tz::date, count(*) FROM sample GROUP BY 1', 'off');

-- At the ends of time the host decides.
INSERT INTO sample (tz, ts) VALUES ('4714-11-24 00:00+00 BC', '4714-11-24 BC'), ('294276-12-31 23:59:59+00', '294276-12-31 23:59:59');
SELECT computed('extract(year FROM tz)'), computed('tz < ts'), computed('tz::timestamp'), computed($$ date_trunc('year', tz) $$);
