\echo Use "ALTER EXTENSION gpujoin UPDATE" to load this file. \quit

-- The view is replaced in place, so its grants and the users' views on it stay.
ALTER FUNCTION stats() RENAME TO former_stats;
CREATE FUNCTION stats(
    OUT offloads bigint, OUT fallbacks bigint, OUT fallbacks_service bigint,
    OUT fallbacks_memory bigint, OUT fallbacks_expression bigint, OUT rows_returned bigint,
    OUT host_verdicts bigint, OUT pages_resident bigint, OUT pages_streamed bigint,
    OUT service_starts bigint, OUT queue_time double precision)
    RETURNS SETOF record AS 'MODULE_PATHNAME', 'gpujoin_stats' LANGUAGE c ROWS 1;
CREATE OR REPLACE VIEW stats AS SELECT * FROM stats();
DROP FUNCTION former_stats();
