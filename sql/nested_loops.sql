SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE reading AS SELECT i AS id, nullif(i * 37 % 1000, 74) AS level FROM generate_series(1, 300) i;
CREATE TABLE band AS SELECT i AS id, i * 6 AS low, nullif(i * 6 + i % 9, 61) AS high FROM generate_series(1, 140) i;
CREATE TABLE no_band (LIKE band);
VACUUM ANALYZE reading, band, no_band;

CREATE TABLE kind (name, query) AS VALUES
    ('inner', 'SELECT * FROM reading r JOIN %s b ON %s'),
    ('left', 'SELECT * FROM reading r LEFT JOIN %s b ON %s'),
    ('right', 'SELECT * FROM reading r RIGHT JOIN %s b ON %s'),
    ('semi', 'SELECT * FROM reading r WHERE EXISTS (SELECT FROM %s b WHERE %s)'),
    ('anti', 'SELECT * FROM reading r WHERE NOT EXISTS (SELECT FROM %s b WHERE %s)');

SELECT name, needs_no_host(format(query, 'band', 'r.level - b.low BETWEEN 0 AND b.high - b.low')) FROM kind;
SELECT name, needs_no_host(format(query, 'band', 'r.level = b.low OR r.id = b.high')) FROM kind;
SELECT name, needs_no_host(format(query, 'band', 'abs(r.level - b.low) + abs(r.id - b.id) < 20')) FROM kind;
SELECT name, needs_no_host(format(query, 'no_band', 'r.level < b.low')) FROM kind;
SELECT property(offloaded_plan(format(query, 'band', 'r.level < b.low')), 'Method') FROM kind WHERE name = 'inner';

-- Cross joins.
SELECT needs_no_host($$ SELECT r.id, b.id FROM reading r, band b WHERE r.id <= 40 $$);
SELECT needs_no_host($$ SELECT count(*), sum(r.level * a.low - b.high) FROM reading r, band a, band b WHERE b.id < 9 $$);

-- Beside a hash depth, and beside another loop.
SELECT needs_no_host($$
    SELECT r.id, b.id, n.level FROM reading r JOIN band b ON r.level - b.low BETWEEN 0 AND b.high - b.low
    LEFT JOIN reading n ON n.id = b.low $$);
SELECT needs_no_host($$
    SELECT r.id, a.id, b.id FROM reading r LEFT JOIN band a ON r.level - a.low BETWEEN 0 AND a.high - a.low
    LEFT JOIN band b ON b.low > a.high AND b.low < a.high + 15 $$);

-- PostgreSQL would have to check every pair.
CREATE TABLE price AS SELECT i::money AS amount FROM generate_series(1, 4000) i;
ANALYZE price;
SELECT stays_stock($$ SELECT amount FROM price a JOIN price b USING (amount) $$);
