/*
 * Turns a correlated subquery of aggregates into a join with its groups.
 */
#ifndef GPUJOIN_DECORRELATE_H
#define GPUJOIN_DECORRELATE_H

#include "plan/levels.h"

/* Goes by the shape alone, and reads no catalog. */
extern bool has_correlated_aggregate(Query *statement);
/* Returns whether it changed the statement. */
extern bool decorrelate(Query *statement);

#endif
