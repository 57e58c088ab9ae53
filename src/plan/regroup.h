/*
 * Splits an aggregation that the device cannot have whole. The device groups by the determinants of
 * what it cannot compute, and PostgreSQL then aggregates those groups in place of the rows.
 */
#ifndef GPUJOIN_PLAN_REGROUP_H
#define GPUJOIN_PLAN_REGROUP_H

#include "plan/device_groups.h"

/* NULL if it cannot be split, or cannot win. */
extern Path *regroup_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups,
						  const Aggregating *whole);

#endif
