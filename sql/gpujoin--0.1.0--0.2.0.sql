\echo Use "ALTER EXTENSION gpujoin UPDATE" to load this file. \quit

CREATE FUNCTION similarity_join(
    left_query text, right_query text DEFAULT NULL, k integer DEFAULT 10,
    min_similarity double precision DEFAULT 0, recall double precision DEFAULT 0.95,
    method text DEFAULT 'auto', seed bigint DEFAULT 0)
    RETURNS TABLE (left_id bigint, right_id bigint, similarity real)
    AS 'MODULE_PATHNAME', 'gpujoin_similarity_join' LANGUAGE c ROWS 10000;

-- It checks for itself whose work the caller may see.
CREATE FUNCTION activity(
    OUT pid integer, OUT userid oid, OUT dbid oid, OUT operation text, OUT started timestamptz,
    OUT method text, OUT phase text, OUT rows_done bigint, OUT rows_total bigint,
    OUT batch integer, OUT batches integer, OUT tables integer, OUT recall real)
    RETURNS SETOF record AS 'MODULE_PATHNAME', 'gpujoin_activity' LANGUAGE c ROWS 10;
CREATE VIEW activity AS SELECT * FROM activity();
GRANT SELECT ON activity TO PUBLIC;

CREATE FUNCTION verify(
    query text, OUT equal boolean, OUT offloaded boolean, OUT rows bigint,
    OUT stock_ms double precision, OUT gpujoin_ms double precision)
    AS 'MODULE_PATHNAME', 'gpujoin_verify' LANGUAGE c STRICT;
