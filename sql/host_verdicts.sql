SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE post AS
SELECT i AS id, i % 45 AS topic, (ARRAY['red fox', 'grey wolf', 'red deer', 'owl'])[i % 5] AS title FROM generate_series(1, 2000) i;
CREATE TABLE topic AS SELECT i AS id, (ARRAY['^red', 'o.$', 'zebra'])[i % 4] AS pattern FROM generate_series(5, 50) i;
VACUUM ANALYZE post, topic;

-- No device will ever know these.
CREATE FUNCTION fits(title text, pattern text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS
$$ BEGIN RETURN title ~ pattern; END $$;
CREATE FUNCTION halved(number int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS
$$ BEGIN RETURN nullif(number / 2, 9); END $$;

-- In ON, where the verdict decides which rows count as matched.
SELECT name, asks_host(format(query, 'p.topic = t.id AND fits(p.title, t.pattern)')) FROM (VALUES
    ('inner', 'SELECT * FROM post p JOIN topic t ON %s'),
    ('left', 'SELECT * FROM post p LEFT JOIN topic t ON %s'),
    ('right', 'SELECT * FROM post p RIGHT JOIN topic t ON %s'),
    ('full', 'SELECT * FROM post p FULL JOIN topic t ON %s'),
    ('semi', 'SELECT * FROM post p WHERE EXISTS (SELECT FROM topic t WHERE %s)'),
    ('anti', 'SELECT * FROM post p WHERE NOT EXISTS (SELECT FROM topic t WHERE %s)')) kind(name, query);

-- In a loop, after null extension, in scan filters, in keys, under an aggregation, and at two depths.
SELECT asks_host($$ SELECT p.id, t.id FROM post p LEFT JOIN topic t ON fits(p.title, t.pattern) WHERE p.id < 200 $$);
SELECT asks_host($$ SELECT * FROM post p LEFT JOIN topic t ON p.topic = t.id WHERE fits(p.title, t.pattern) IS NULL $$);
SELECT asks_host($$ SELECT * FROM post p JOIN topic t ON p.topic = t.id WHERE halved(p.id) < 300 AND halved(t.id) > 4 $$);
SELECT asks_host($$ SELECT * FROM post p FULL JOIN topic t ON halved(p.topic) = halved(t.id) $$);
SELECT asks_host($$
    SELECT t.id, count(*) FROM post p JOIN topic t ON p.topic = t.id AND fits(p.title, t.pattern) GROUP BY t.id $$);
SELECT asks_host($$
    SELECT p.id, a.id, b.id FROM post p LEFT JOIN topic a ON p.topic = a.id AND fits(p.title, a.pattern)
    LEFT JOIN topic b ON b.id = p.topic + 1 AND fits(p.title, coalesce(a.pattern, b.pattern)) $$);
SELECT asks_host($$
    SELECT * FROM post p JOIN topic t ON p.topic = t.id AND p.id > (SELECT sum(u.id) FROM topic u WHERE u.id < t.id + p.id % 2) $$);

-- A filter on a column with few values is asked about each value, not each row.
\set filtered 'SELECT p.id FROM post p JOIN topic t ON p.topic = t.id WHERE fits(p.title, ''^red'')'
SELECT asks_host(:'filtered'), total(offloaded_plan(:'filtered'), 'Host Verdicts') <= 5 AS once_a_value;

-- Only the products that overflow the device's numerics go to the host.
CREATE TABLE factor AS SELECT i AS id, (CASE WHEN i = 7 THEN 1e29 ELSE i END)::numeric(30,0) AS value FROM generate_series(1, 100) i;
SELECT offloads($$ SELECT a.id FROM factor a JOIN factor b USING (id) WHERE a.value * b.value > 2500 $$);

-- An operator is not the built-in one just because it has its name.
CREATE FUNCTION same_parity(int, int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 % 2 = $2 % 2; END $$;
CREATE OPERATOR = (FUNCTION = same_parity, LEFTARG = int, RIGHTARG = int);
SELECT asks_host($$ SELECT a.id, b.id FROM topic a JOIN topic b ON a.id OPERATOR(scratch.=) b.id $$);
