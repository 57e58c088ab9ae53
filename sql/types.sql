SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

SET timezone = 'UTC';
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TYPE pair AS (number int, word text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);

-- "native" types are compared by the device itself.
CREATE TABLE sample (type text, native boolean, literals text[]);
INSERT INTO sample VALUES
    ('bool', true, '{t, f}'),
    ('int2', true, '{0, -1, 127, 128, 32767, -32768}'),
    ('int4', true, '{0, -1, 65536, 2147483647, -2147483648}'),
    ('int8', true, '{0, -1, 4294967296, 9223372036854775807, -9223372036854775808}'),
    ('oid', true, '{0, 1, 2147483648, 4294967295}'),
    ('positive', true, '{1, 127, 2147483647}'),
    ('float4', true, '{0, -0, 1.5, 1e-45, 3.4e38, NaN, Infinity, -Infinity}'),
    ('float8', true, '{0, -0, 0.1, 5e-324, 1.7e308, NaN, Infinity, -Infinity}'),
    ('numeric(12,2)', true, '{0, 1, 1.5, -0.01, 9999999999.99, NaN}'),
    ('numeric(30,10)', true, '{0, 0.0000000001, -99999999999999999999.9999999999, 18446744073709551616, NaN}'),
    ('numeric(5,-2)', true, '{0, 149, 150, -9999900}'),
    ('date', true, '{2000-01-01, 1999-12-31, 0044-03-15 BC, infinity, -infinity}'),
    ('time', true, '{00:00, 12:00:00.000001, 24:00}'),
    ('timestamp', true, '{2000-01-01, 1999-12-31 23:59:59.999999, infinity, -infinity}'),
    ('timestamptz', true, '{2000-01-01 00:00+00, 2000-01-01 02:00+02, 1970-01-01, infinity}'),
    ('text COLLATE "C"', true, '{"", " ", a, "a ", A, abcdefgh, abcdefghi, abcdefghijklmnopq}'),
    ('varchar(20) COLLATE "C"', true, '{"", a, "a ", b}'),
    ('char(5) COLLATE "C"', true, '{"", a, "a ", " a", abcde}'),
    ('bytea', true, '{"", "\\x00", "\\x0000", "\\xff", "\\x7f"}'),
    ('uuid', true, '{00000000000000000000000000000000, 00000000000000000000000000000001, ff000000000000000000000000000000}'),
    ('mood', false, '{sad, calm, glad}'),
    ('numeric', false, '{1, 1.0, 1.00, 1e60, 1e-60, NaN, Infinity, -Infinity}'),
    ('bpchar', false, '{a, "a  ", b}'),
    ('name', false, '{"", a, b}'),
    ('"char"', false, '{a, b}'),
    ('interval', false, '{1 day, 24 hours, 1 month, 30 days, -1 second}'),
    ('timetz', false, '{12:00+00, 13:00+01}'),
    ('inet', false, '{192.0.2.1, 192.0.2.1/24, 2001:db8::1}'),
    ('macaddr', false, '{08:00:2b:01:02:03, 08:00:2b:01:02:04}'),
    ('varbit', false, '{"", 0, 00, 101}'),
    ('jsonb', false, '{1, 1.0, "null", "[1, 2]", "{\"a\": 1}"}'),
    ('int[]', false, '{"{}", "{1}", "{1,NULL}", "[0:0]={1}"}'),
    ('int4range', false, '{empty, "[1,3)", "[1,2]", "(,)"}'),
    ('pair', false, '{"(1,a)", "(1,)", "(,)"}');

-- Makes a table that holds each of a type's literals twice, and a NULL.
CREATE FUNCTION table_of(sample sample) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text := quote_ident('of ' || sample.type);
BEGIN
    IF to_regclass(name) IS NULL THEN
        EXECUTE format('CREATE TABLE %s (id serial, value %s)', name, sample.type);
        EXECUTE format('INSERT INTO %s (value) SELECT unnest($1)::%s', name, sample.type)
            USING sample.literals || sample.literals || NULL::text;
    END IF;
    RETURN name;
END $$;

-- As a key.
SELECT type, CASE WHEN native THEN needs_no_host(query) ELSE offloads(query) END
FROM sample, format('SELECT * FROM %1$s a LEFT JOIN %1$s b ON a.value = b.value', table_of(sample)) query;

-- From here on the values come from the cache.
SELECT 'VACUUM ' || string_agg(table_of(sample), ', ') AS vacuum FROM sample \gset
:vacuum;

-- In every comparison.
SELECT type, ARRAY(
    SELECT CASE WHEN native THEN needs_no_host(query) ELSE offloads(query) END
    FROM unnest('{<, <=, <>, >=, >}'::text[]) operator,
        format('SELECT a.id, b.id FROM %1$s a JOIN %1$s b ON a.value %2$s b.value', table_of(sample), operator) query)
FROM sample;

-- As payload of both sides, null-extended too.
SELECT type, needs_no_host(format('SELECT * FROM %1$s a FULL JOIN %1$s b ON a.id = b.id + 2', table_of(sample)))
FROM sample;

-- Keys of two different types.
SELECT first, second, offloads(format('SELECT * FROM %I a JOIN %I b ON a.value = b.value', 'of ' || first, 'of ' || second))
FROM (VALUES ('int2', 'int8'), ('int4', 'int8'), ('positive', 'int2'), ('float4', 'float8'), ('int4', 'float8'),
        ('int8', 'numeric(12,2)'), ('numeric(12,2)', 'numeric(30,10)'), ('numeric(12,2)', 'numeric'),
        ('date', 'timestamp'), ('date', 'timestamptz'), ('char(5) COLLATE "C"', 'text COLLATE "C"'),
        ('char(5) COLLATE "C"', 'varchar(20) COLLATE "C"'), ('name', 'text COLLATE "C"')) types(first, second);
