/*
 * Rewrites an aggregation's outputs so that they add up groups, and not rows.
 */
#ifndef GPUJOIN_PARTIAL_TOTALS_H
#define GPUJOIN_PARTIAL_TOTALS_H

#include "plan/determinants.h"

typedef struct PartialTotals
{
	Determinants found;
	List *aggregates; /* of the lower groups */
	/* Copies of the planner's state, in which each of the two aggregations numbers its own. */
	PlannerInfo lower;
	PlannerInfo upper;
	bool is_unfit;
} PartialTotals;

extern PartialTotals *partial_totals_begin(PlannerInfo *root, double rows);
extern List *partial_totals_rewrite(PartialTotals *totals, List *outputs);

#endif
