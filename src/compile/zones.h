/*
 * Finds time zones, and compiles the conversions between their local times and instants.
 */
#ifndef GPUJOIN_ZONES_H
#define GPUJOIN_ZONES_H

#include "compile/emit.h"
#include "pgtime.h"

/* What AT TIME ZONE makes of a text or an interval. NULL if it is wrong, or for the host to apply.
 */
extern pg_tz *zone_of_datum(Datum datum, Oid type);

/*
 * Applies OP_TO_LOCAL, OP_FROM_LOCAL, or OP_TRUNCATE_LOCAL with its unit. Fails for a zone that
 * the device cannot describe.
 */
extern bool emit_in_zone(Program *program, int code, int unit, const pg_tz *zone, int target);

#endif
