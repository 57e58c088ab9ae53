/*
 * Estimates from statistics how large an expression's numbers are.
 */
#ifndef GPUJOIN_SURVEY_SIZES_H
#define GPUJOIN_SURVEY_SIZES_H

#include "nodes/pathnodes.h"

/* Of the numbers other than zero, without their signs. The greatest is 0 if none is known. */
typedef struct Sizes
{
	double least;
	double greatest;
} Sizes;

extern Sizes survey_sizes(PlannerInfo *root, Expr *number);
extern bool survey_can_sum(PlannerInfo *root, Expr *number, int scale);

#endif
