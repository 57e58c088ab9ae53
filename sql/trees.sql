SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE FUNCTION walks(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    agreed text := agreed_outcome(query);
    plan jsonb := offloaded_plan(query);
BEGIN
    IF NOT property(plan, 'Method') ? 'GiST' THEN
        RAISE 'no tree: %', property(plan, 'Method');
    END IF;
    RETURN format('%s, candidates: %s, host verdicts: %s', agreed, total(plan, 'Candidates'),
                  total(plan, 'Host Verdicts'));
END $$;
CREATE FUNCTION shows(query text, name text) RETURNS text
RETURN offloads(query) || ', ' || property(offloaded_plan(query), name);

CREATE TABLE event AS
SELECT i AS id, i % 3 AS room, nullif(i * 7 % 5003, 7) AS n, timestamp '2000-01-01' + i * interval '7 min' AS at,
    (i * 7 % 5003 / 4.0)::numeric(8,2) AS amount
FROM generate_series(1, 3000) i;
CREATE TABLE slot AS
SELECT i AS id, i % 3 AS room, i * 20 AS low, nullif(i * 20 + i % 30, 21) AS high,
    timestamp '2000-01-01' + i * interval '1 hour' AS start
FROM generate_series(1, 200) i;
ALTER TABLE slot ADD span int4range, ADD period tsrange, ADD bracket numrange;
UPDATE slot SET span = int4range(low, high), period = tsrange(start, start + id % 3 * interval '35 min', '(]'),
    bracket = numrange(low / 4.0, high / 4.0, '[]');
VACUUM ANALYZE event, slot;

-- Bands. The candidates are the pairs within the inclusive bounds, not all 600,000.
SELECT condition, walks('SELECT e.id, s.id FROM event e JOIN slot s ON ' || condition) FROM unnest(ARRAY[
    'n BETWEEN low AND high',
    'low < n AND high > n',
    'n BETWEEN low AND high AND e.room = s.room',
    'amount BETWEEN low AND low + 2.5',
    'n::float8 / 2 BETWEEN low AND high',
    $$at >= start AND at < start + interval '20 min'$$,
    $$at::date BETWEEN start AND start + interval '1 hour'$$,
    'n BETWEEN low AND high AND e.id BETWEEN s.id AND s.id * 9',
    'n < low - 3900 AND e.id < s.id']) condition;
-- One inequality is no band, and a key with few rows needs no tree.
SELECT shows('SELECT count(*) FROM event e JOIN slot s ON ' || condition, 'Method')
FROM unnest(ARRAY['n < low', 'e.id = s.id AND n BETWEEN low - 99 AND high + 99']) condition;

-- Ranges, stored and constructed. An empty one is in every range, and overlaps none.
SELECT condition, walks('SELECT e.id, s.id FROM event e JOIN slot s ON ' || condition) FROM unnest(ARRAY[
    'span @> n', 'at <@ period', 'bracket @> amount', 'span && int4range(n, n + 3)',
    $$int4range(n, n + e.id % 2) <@ span AND e.id < 40$$, $$tsrange(at, NULL) @> period AND e.id < 40$$]) condition;

-- Every kind of join, with either side built.
SELECT shows(query, 'Join Type'), property(offloaded_plan(query), 'Method') FROM unnest(ARRAY[
    'SELECT e.id, s.id FROM event e LEFT JOIN slot s ON span @> n',
    'SELECT s.id, count(e.id) FROM slot s LEFT JOIN event e ON span @> n GROUP BY 1',
    'SELECT e.id, s.id FROM event e FULL JOIN slot s ON span @> n AND e.room = s.room',
    'SELECT id FROM event WHERE EXISTS (SELECT FROM slot WHERE span @> n)',
    'SELECT id FROM event WHERE NOT EXISTS (SELECT FROM slot WHERE span @> n)',
    'SELECT id FROM slot WHERE EXISTS (SELECT FROM event WHERE span @> n)',
    'SELECT id FROM slot WHERE NOT EXISTS (SELECT FROM event WHERE span @> n)',
    'SELECT e.id, a.id, b.id FROM event e JOIN slot a ON a.span @> n LEFT JOIN slot b ON b.period @> at',
    'SELECT e.id, s.id FROM event e JOIN slot s ON span @> n ORDER BY 1 DESC, 2 LIMIT 5']) query;

-- A value that only PostgreSQL can compute is asked for once a row.
SELECT walks('SELECT e.id, s.id FROM event e JOIN slot s ON sqrt(n * n) BETWEEN low AND high');
SELECT walks('SELECT e.id, s.id FROM event e JOIN slot s ON trim_scale(amount / 0.3) BETWEEN low AND high');

-- A value that would raise an error does so only where its condition is reached.
SELECT plans_gpujoin('SELECT e.id, s.id FROM event e LEFT JOIN slot s ON ' || condition) FROM unnest(ARRAY[
    'span && int4range(n, 4000)',
    'n <= 4000 AND span && int4range(n, 4000)',
    'e.room > 0 AND 9000 / e.room BETWEEN low AND high',
    '9000 / e.room BETWEEN low AND high',
    'n > 100 AND sqrt(n - 100) BETWEEN low AND high',
    'sqrt(n - 100) BETWEEN low AND high']) condition;

CREATE FUNCTION share_of(parts int) RETURNS int IMMUTABLE COST 1 LANGUAGE plpgsql AS 'BEGIN RETURN 9000 / parts; END';
SELECT plans_gpujoin('SELECT e.id, s.id FROM event e LEFT JOIN slot s ON ' || condition || ' WHERE e.id < 60')
FROM unnest(ARRAY[
    'e.room > abs(s.room) AND share_of(e.room) BETWEEN low AND high',
    '(e.room > 0 OR s.id < -5) AND share_of(e.room) BETWEEN low AND high',
    $$e.room > 0 AND length(current_setting(CASE WHEN e.room > 0 THEN 'work_mem' ELSE 'none' END))
        BETWEEN low AND high$$]) condition;
SELECT walks('SELECT e.id, s.id FROM event e JOIN slot s ON share_of(e.room + 9) BETWEEN low AND high');
DROP FUNCTION share_of;

-- An element with too many digits stays on its side of an exclusive bound.
CREATE TABLE fine AS SELECT edge + step AS v FROM unnest('{0, 1}'::numeric[]) edge, unnest('{-1e-25, 0, 1e-25}'::numeric[]) step;
CREATE TABLE unit AS SELECT numrange(0, 1, ends) AS r FROM unnest('{(), [], (], [)}'::text[]) ends;
ANALYZE fine, unit;
SELECT walks('SELECT * FROM fine JOIN unit ON r @> sqrt(v * v) * sign(v)'), walks('SELECT * FROM fine JOIN unit ON r @> v');

-- A tree costs more where the statistics show that it could not tell the values apart.
CREATE TABLE page AS
SELECT (100000 + i || '.example') COLLATE "C" AS host, ('https://' || 100000 + i) COLLATE "C" AS url,
    numrange(i * 0.25, i) AS short, numrange(i * 0.1234567890123456789012, i) AS long, -i::numeric AS v
FROM generate_series(1, 2000) i;
ANALYZE page;
CREATE FUNCTION cost_of(condition text) RETURNS float8
RETURN (plan_of('SELECT count(*) FROM page a JOIN page b ON ' || condition, 'COSTS ON') -> 'Total Cost')::float8;
SELECT cost_of('a.url BETWEEN b.url AND b.url') > 2 * cost_of('a.host BETWEEN b.host AND b.host'),
    cost_of('a.long @> b.v') > 2 * cost_of('a.short @> b.v');

-- A rescan keeps a tree only while its parameters stay.
SELECT offloads($$
    SELECT k, (SELECT count(*) FROM event JOIN slot ON amount + k BETWEEN low AND high),
        (SELECT count(*) FROM event JOIN slot ON amount BETWEEN low - k AND high)
    FROM unnest('{1, 0.125, 30.5}'::numeric[]) k $$);

-- In batches.
SET gpujoin.work_mem = '128kB';
SELECT offloads(query), total(offloaded_plan(query), 'Batches') > 1
FROM format('SELECT a.id, b.id FROM event a LEFT JOIN event b ON b.n BETWEEN a.n + 1 AND a.n + 2 AND a.id < 200') query;
RESET gpujoin.work_mem;

-- Networks.
CREATE TABLE block AS SELECT unnest('{0.0.0.0/0, 10.0.0.0/8, 10.1.0.0/16, 10.1.2.128/25, 10.1.2.200/32, 192.168.0.0/23,
    ::/0, ::a01:200/120, 2001:db8::/32, 2001:db8::80/121, NULL}'::cidr[]) AS net;
CREATE TABLE visit AS
SELECT (ARRAY['10.1.2.0', '192.168.1.0', '::a01:200', '2001:db8::']::inet[])[1 + i % 4] + i / 4 AS address
FROM generate_series(0, 1199) i;
ANALYZE block, visit;
SELECT operator, walks(format('SELECT * FROM visit JOIN block ON address %s net', operator))
FROM unnest('{<<, <<=, >>, >>=, &&}'::text[]) operator;

-- Figures keep PostgreSQL's tolerance. Only a point on a polygon's edge or a circle needs the host.
CREATE TABLE spot AS
SELECT i AS id, point(i % 21 + (ARRAY[0, 5e-7, 2e-5])[1 + i / 441], i / 21 % 21) AS p FROM generate_series(0, 1322) i;
INSERT INTO spot VALUES (-1, NULL), (-2, '(NaN,3)');
CREATE TABLE figure AS
SELECT i AS id, box(point(i * 4, 2), point(i * 4 + 4 - i * 4e-7, 9)) AS b, circle(point(i * 5, 10), 5) AS c,
    polygon(path(polygon '((0,0),(8,0),(8,8),(4,2),(0,8))') + point(i * 4, i * 3)) AS shape
FROM generate_series(0, 4) i;
ANALYZE spot, figure;
SELECT condition, walks('SELECT s.id, f.id FROM spot s JOIN figure f ON ' || condition)
FROM unnest(ARRAY['b @> p', 'p <@ c', 'shape @> p', 'point(s.id::float8 / 50 + 0.01, 5) <@ shape']) condition;
SELECT condition, walks('SELECT x.id, y.id, y.shape FROM figure x JOIN figure y ON ' || condition)
FROM unnest(ARRAY['x.b && y.b', 'x.b @> y.b', 'x.c && y.c', 'x.c <@ y.c', 'x.shape && y.shape']) condition;
SELECT walks('SELECT x.id, y.id FROM spot x JOIN spot y ON x.p ~= y.p AND x.id >= 0 AND y.id >= 0');

-- The same operators filter a scan on the device.
SELECT needs_no_host(format('SELECT count(*) FROM %s', source)) FROM unnest(ARRAY[
    $$slot WHERE span && '[100,300)'$$, $$visit WHERE address << '10.0.0.0/8'$$,
    $$spot WHERE id >= 0 AND p <@ polygon '((0.5,0.25),(9.5,0.25),(4.3,9.9))'$$]) source;

-- The two sources of a tree.
CREATE INDEX slot_span ON slot USING gist (span);
CREATE INDEX slot_period ON slot USING gist (period) WHERE room = 1;
SET gpujoin.tree_source = index;
SELECT shows(query, 'Tree Source'), property(offloaded_plan(query), 'Index Name') FROM unnest(ARRAY[
    'SELECT e.id, s.id FROM event e JOIN slot s ON span @> n',
    'SELECT e.id, s.id FROM slot s LEFT JOIN event e ON span @> n WHERE s.id % 2 = 0',
    'SELECT e.id, s.id FROM event e JOIN slot s ON period @> at WHERE s.room = 1',
    'SELECT e.id, s.id FROM event e JOIN slot s ON period @> at']) query;
SELECT property(plan_of('SELECT e.id FROM event e JOIN slot s ON span @> n', 'COSTS OFF'), 'Index Name');
SET gpujoin.tree_source = packed;
SELECT shows('SELECT e.id, s.id FROM event e JOIN slot s ON span @> n', 'Tree Source');
RESET gpujoin.tree_source;

-- An existence test tries the first rows of a large side, and then more, before it reads them all.
CREATE TABLE reading AS SELECT i AS id, i AS at FROM generate_series(1, 140000) i;
CREATE TABLE shift AS SELECT i AS id, i * 100 AS low, i * 100 + 5 AS high FROM generate_series(1, 2000) i;
VACUUM ANALYZE reading, shift;
SELECT negation, shifts, needs_no_host(query), property(offloaded_plan(query), 'Inner Rows')
FROM unnest(ARRAY['', 'NOT']) negation, unnest(ARRAY['id <= 10', 'id <= 80', 'id % 700 = 600']) shifts,
    format('SELECT id FROM shift WHERE %s AND %s EXISTS (SELECT FROM reading WHERE at BETWEEN low AND high)',
        shifts, negation) query;
SELECT offloads(query) FROM unnest(ARRAY[
    'SELECT count(*) FROM shift WHERE id % 300 = 0 AND EXISTS (SELECT FROM reading WHERE at > high AND id % 2 = 0)',
    'SELECT id FROM shift WHERE id < 30 AND EXISTS (SELECT FROM reading WHERE at BETWEEN low AND high)
         AND NOT EXISTS (SELECT FROM (TABLE reading OFFSET 0) r WHERE at BETWEEN low * 60 AND high * 60)',
    'SELECT n, (SELECT count(*) FROM shift WHERE id BETWEEN n AND n + 2
         AND EXISTS (SELECT FROM reading WHERE at BETWEEN low AND high)) FROM unnest(ARRAY[1, 50, 2, 1399, 3]) n'
]) query;
