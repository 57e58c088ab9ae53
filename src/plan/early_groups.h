/*
 * Splits an aggregation of a UNION ALL, so that the device groups each arm, whatever it joins.
 * PostgreSQL then adds up groups, and not rows.
 */
#ifndef GPUJOIN_EARLY_GROUPS_H
#define GPUJOIN_EARLY_GROUPS_H

#include "nodes/parsenodes.h"

extern bool may_group_early(Query *statement);
/* Returns whether it changed the statement. */
extern bool group_early(Query *statement);

#endif
