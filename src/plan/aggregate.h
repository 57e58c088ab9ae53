/*
 * Makes a query's aggregation the sink of its join or scan.
 */
#ifndef GPUJOIN_PLAN_AGGREGATE_H
#define GPUJOIN_PLAN_AGGREGATE_H

#include "plan/recipe.h"

/* Adds a path to `groups` if it can. Returns what keeps any part of the work on the host. */
extern const char *aggregate_add_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups,
									  const GroupPathExtraData *extra);
/* The same for SELECT DISTINCT. */
extern const char *aggregate_add_distinct_path(PlannerInfo *root, Recipe *input,
											   RelOptInfo *distinct);

#endif
