SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE TABLE author AS SELECT nullif(i % 150, 7) AS id, i AS born FROM generate_series(1, 200) i;
CREATE TABLE book AS SELECT i AS id, nullif(i % 170 + 40, 50) AS author, i % 300 AS year FROM generate_series(1, 600) i;
CREATE TABLE review AS SELECT i * 7 % 700 AS book, nullif(i % 6, 0) AS stars FROM generate_series(1, 300) i;
CREATE TABLE no_author (LIKE author);
CREATE TABLE no_book (LIKE book);
VACUUM ANALYZE author, book, review, no_author, no_book;

CREATE TABLE kind (name, query) AS VALUES
    ('inner', 'SELECT * FROM %s a JOIN %s b ON %s'),
    ('left', 'SELECT * FROM %s a LEFT JOIN %s b ON %s'),
    ('right', 'SELECT * FROM %s a RIGHT JOIN %s b ON %s'),
    ('full', 'SELECT * FROM %s a FULL JOIN %s b ON %s'),
    ('semi', 'SELECT * FROM %s a WHERE EXISTS (SELECT FROM %s b WHERE %s)'),
    ('anti', 'SELECT * FROM %s a WHERE NOT EXISTS (SELECT FROM %s b WHERE %s)');

SELECT name, needs_no_host(format(query, 'author', 'book', 'a.id = b.author')) FROM kind;
-- The larger table first.
SELECT name, needs_no_host(format(query, 'book', 'author', 'a.author = b.id')) FROM kind;
-- A pair with equal keys that fails the rest of ON is no match.
SELECT name, needs_no_host(format(query, 'author', 'book', 'a.id = b.author AND b.year > a.born')) FROM kind;
-- The device builds the smaller side of a semi or anti join, unless a spare pair could raise.
SELECT name, property(offloaded_plan(format(query, 'author', 'book', condition)), 'Join Type')
FROM kind, unnest(ARRAY['a.id = b.author AND b.year > a.born', 'a.id = b.author AND b.year / a.born > 0']) condition
WHERE name IN ('semi', 'anti') ORDER BY condition COLLATE "C", name;
-- A higher join may read the key from the subquery's side.
SELECT needs_no_host($$
    SELECT born FROM author a WHERE born < 60 AND EXISTS (SELECT FROM book b WHERE b.author = a.id)
    AND EXISTS (SELECT FROM book c WHERE c.year = a.id) $$);
SELECT needs_no_host($$
    SELECT born, c.id FROM (SELECT * FROM author a WHERE born < 60 AND EXISTS (SELECT FROM book b WHERE b.author = a.id)) s
    JOIN book c ON s.id = c.year $$);
-- Empty sides.
SELECT name, needs_no_host(format(query, 'author', 'no_book', 'a.id = b.author')) FROM kind;
SELECT name, needs_no_host(format(query, 'no_author', 'book', 'a.id = b.author')) FROM kind;
SELECT name, needs_no_host(format(query, 'no_author', 'no_book', 'a.id = b.author')) FROM kind;
-- A side that its filter empties.
SELECT name, needs_no_host(format(query, 'author', '(SELECT * FROM book WHERE year < 0)', 'a.id = b.author')) FROM kind;
-- No output column.
SELECT name, needs_no_host(format(replace(query, '*', ''), 'author', 'book', 'a.id = b.author')) FROM kind;

-- ON against WHERE.
SELECT needs_no_host($$ SELECT * FROM author a LEFT JOIN book b ON b.author = a.id AND a.born > 100 $$);
SELECT needs_no_host($$ SELECT * FROM author a LEFT JOIN book b ON b.author = a.id WHERE coalesce(b.year, 0) < 100 $$);
SELECT needs_no_host($$ SELECT * FROM author a FULL JOIN book b ON b.author = a.id WHERE a.born IS NULL OR b.id IS NULL $$);

-- A constant or a COALESCE from the nullable side is null-extended too.
SELECT offloads($$
    SELECT a.born, b.marker, b.known FROM author a
    LEFT JOIN (SELECT author, 1 AS marker, coalesce(author, -1) AS known FROM book) b ON b.author = a.id $$);

-- Every pair of outer joins. Unmatched rows of the first must pass through the second.
SELECT first, second, needs_no_host(format(
    'SELECT * FROM author a %s JOIN book b ON b.author = a.id %s JOIN review r ON r.book = coalesce(b.id, a.born)',
    first, second))
FROM unnest('{LEFT, RIGHT, FULL}'::text[]) first, unnest('{INNER, LEFT, RIGHT, FULL}'::text[]) second
ORDER BY 1, 2;
SELECT needs_no_host($$
    SELECT * FROM author a FULL JOIN book b ON b.author = a.id
    WHERE NOT EXISTS (SELECT FROM review r WHERE r.book = b.id AND r.stars < 3)
      AND EXISTS (SELECT FROM review r WHERE r.stars = coalesce(a.born, b.year) % 8) $$);

-- NOT IN is true for no row once its list holds a NULL.
SELECT offloads($$ SELECT * FROM author a JOIN book b ON b.author = a.id WHERE b.year NOT IN (SELECT stars FROM review) $$);
SELECT offloads($$ SELECT * FROM author a JOIN book b ON b.author = a.id WHERE b.year NOT IN (SELECT book FROM review) $$);
SELECT offloads($$ SELECT * FROM author a JOIN book b ON b.author IS NOT DISTINCT FROM a.id $$);
