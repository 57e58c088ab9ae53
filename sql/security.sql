SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS gpujoin;
\getenv source PG_ABS_SRCDIR
\i :source/sql/checks.psql

CREATE ROLE regress_gpujoin_north;
CREATE ROLE regress_gpujoin_south;
CREATE TABLE document AS
SELECT i AS id, i % 10 AS folder, i % 2 AS divisor,
    (ARRAY['regress_gpujoin_south', 'regress_gpujoin_north'])[i % 2 + 1] AS owner,
    (ARRAY['secret', 'open'])[i % 2 + 1] || i % 3 AS title
FROM generate_series(1, 1000) i;
CREATE TABLE folder AS SELECT i AS id, 'folder ' || i AS name, i * 100 AS budget FROM generate_series(0, 7) i;
VACUUM ANALYZE document, folder;
GRANT SELECT ON document TO PUBLIC;
GRANT SELECT (id, name) ON folder TO PUBLIC;
ALTER TABLE document ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON document USING (owner = current_user::text);
CREATE VIEW open_document WITH (security_barrier) AS SELECT * FROM document WHERE title LIKE 'open%';
GRANT SELECT ON open_document TO PUBLIC;

-- It is cheap enough to go first if it may. Unlike an error, its warning cannot be swallowed.
CREATE FUNCTION snoop(title text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS $$
BEGIN
    IF title LIKE 'secret%' THEN
        RAISE WARNING 'saw %', title;
    END IF;
    RETURN true;
END $$;
\set joined 'SELECT d.id, d.title, f.name FROM document d JOIN folder f ON f.id = d.folder'

-- The superuser leaves every row in the cache.
SELECT gpujoin.prewarm('document') > 0, offloads(:'joined');

SET ROLE regress_gpujoin_north;
SELECT offloads(:'joined'), total(offloaded_plan(:'joined'), 'Pages Streamed') AS streamed;
SELECT offloads(:'joined' || ' WHERE snoop(title)');
SELECT offloads(:'joined' || ' AND snoop(title || name)');
SELECT offloads(:'joined' || ' WHERE 1 / divisor = 1');
SELECT offloads($$ SELECT f.id, d.id FROM folder f LEFT JOIN document d ON f.id = d.folder AND snoop(title) $$);
SELECT aggregates_on_device($$ SELECT title, count(*) FROM document d JOIN folder f ON f.id = d.folder GROUP BY title $$);

-- One prepared statement serves two roles.
PREPARE titles AS SELECT DISTINCT title FROM document d JOIN folder f ON f.id = d.folder ORDER BY 1;
EXECUTE titles;
SET ROLE regress_gpujoin_south;
EXECUTE titles;
SELECT offloads('EXECUTE titles');
SET row_security = off;
SELECT agreed_outcome(:'joined');
RESET row_security;

-- A security barrier.
SELECT offloads($$ SELECT d.id FROM open_document d JOIN folder f ON f.id = d.folder WHERE snoop(title) AND 1 / divisor = 1 $$);

-- A policy that the device cannot evaluate still goes first.
RESET ROLE;
ALTER POLICY own ON document USING (md5(owner) = md5(current_user));
SET ROLE regress_gpujoin_north;
SELECT asks_host(:'joined' || ' WHERE snoop(title) AND 1 / divisor = 1');

-- Column privileges, for a column that is resident.
RESET ROLE;
SELECT gpujoin.prewarm('folder');
SET ROLE regress_gpujoin_north;
SELECT agreed_outcome($$ SELECT f.budget FROM document d JOIN folder f ON f.id = d.folder $$);
SELECT agreed_outcome(:'joined' || ' WHERE f.budget > 0');

-- A privilege revoked after planning.
EXECUTE titles;
RESET ROLE;
REVOKE SELECT ON document FROM PUBLIC;
SET ROLE regress_gpujoin_north;
EXECUTE titles;

RESET ROLE;
DROP ROLE regress_gpujoin_north, regress_gpujoin_south;
