\echo Use "CREATE EXTENSION gpujoin" to load this file. \quit

CREATE FUNCTION check_preloaded() RETURNS void
    AS 'MODULE_PATHNAME', 'gpujoin_check_preloaded' LANGUAGE c;
SELECT check_preloaded();
DROP FUNCTION check_preloaded();

CREATE FUNCTION devices(
    OUT name text, OUT kind text, OUT memory_total bigint, OUT memory_used bigint,
    OUT cache_size bigint, OUT cache_used bigint, OUT service_pid integer)
    RETURNS SETOF record AS 'MODULE_PATHNAME', 'gpujoin_devices' LANGUAGE c ROWS 1;
CREATE VIEW devices AS SELECT * FROM devices();

CREATE FUNCTION stats(
    OUT offloads bigint, OUT fallbacks bigint, OUT fallbacks_service bigint,
    OUT fallbacks_memory bigint, OUT fallbacks_expression bigint, OUT rows_returned bigint,
    OUT host_verdicts bigint, OUT pages_resident bigint, OUT pages_streamed bigint,
    OUT service_starts bigint)
    RETURNS SETOF record AS 'MODULE_PATHNAME', 'gpujoin_stats' LANGUAGE c ROWS 1;
CREATE VIEW stats AS SELECT * FROM stats();

CREATE FUNCTION reset_stats() RETURNS void
    AS 'MODULE_PATHNAME', 'gpujoin_reset_stats' LANGUAGE c;
REVOKE ALL ON FUNCTION reset_stats() FROM PUBLIC;

-- These three check for themselves who owns the table.
CREATE FUNCTION cache(
    OUT relation regclass, OUT attname name, OUT pages_resident bigint, OUT pages_total bigint,
    OUT rows bigint, OUT bytes bigint, OUT streamed_because text)
    RETURNS SETOF record AS 'MODULE_PATHNAME', 'gpujoin_cache' LANGUAGE c;
CREATE VIEW cache AS SELECT * FROM cache();

CREATE FUNCTION prewarm(relation regclass, columns name[] DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME', 'gpujoin_prewarm' LANGUAGE c;
CREATE FUNCTION evict(relation regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'gpujoin_evict' LANGUAGE c;

GRANT USAGE ON SCHEMA gpujoin TO PUBLIC;
GRANT SELECT ON devices, stats, cache TO PUBLIC;
