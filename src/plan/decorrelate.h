/*
 * Turns a correlated subquery of aggregates into a join with its groups.
 */
#ifndef GPUJOIN_DECORRELATE_H
#define GPUJOIN_DECORRELATE_H

#include "plan/levels.h"

/* Goes by the shape alone, and reads no catalog. */
extern bool has_correlated_aggregate(const Level *level);
/* Returns whether it changed the level. */
extern bool decorrelate(const Level *level);

#endif
