/*
 * Splits an aggregation that the device cannot have whole, so that it has the lower part: under
 * ROLLUP, CUBE or GROUPING SETS, one grouping by all their keys, and over a UNION ALL, one for each
 * arm. PostgreSQL then adds up groups, and not rows.
 */
#ifndef GPUJOIN_EARLY_GROUPS_H
#define GPUJOIN_EARLY_GROUPS_H

#include "nodes/parsenodes.h"

extern bool may_group_early(Query *statement);
/* Returns whether it changed the statement. */
extern bool group_early(Query *statement);

#endif
