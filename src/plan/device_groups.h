/*
 * Tries an aggregation on the device, and makes its path.
 */
#ifndef GPUJOIN_DEVICE_GROUPS_H
#define GPUJOIN_DEVICE_GROUPS_H

#include "plan/recipe.h"

/* GROUP BY with its aggregates, or DISTINCT. */
typedef struct Aggregating
{
	List *clauses;
	PathTarget *input; /* which has the clauses' references */
	PathTarget *target;
	List *having;
	double rows;
	Cost startup; /* these two are set by device_groups_weigh */
	Cost total;
} Aggregating;

extern List *aggregating_keys(const Aggregating *what);
/* Its target and HAVING. */
extern List *aggregating_outputs(const Aggregating *what);

extern bool device_can_group_by(PlannerInfo *root, Expr *key);
extern bool device_can_total(PlannerInfo *root, Aggref *aggregate);
/* Returns NULL, or what is in the way. */
extern const char *device_groups_weigh(PlannerInfo *root, const Recipe *input, Aggregating *what);
extern Path *device_groups_path(PlannerInfo *root, Recipe *input, RelOptInfo *groups,
								const Aggregating *what);

#endif
