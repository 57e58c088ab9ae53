/*
 * Chooses the scale at which the device reads a numeric column that declares none.
 */
#ifndef GPUJOIN_STATISTICS_H
#define GPUJOIN_STATISTICS_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* A larger scale leaves a sum too few digits before the point. */
#define MOST_SURVEYED_SCALE 24
#define SUMMABLE_DIGITS 33

typedef struct NumericSurvey
{
	int scale;
	bool all_fit; /* nothing suggests that a value cannot be summed at that scale */
} NumericSurvey;

/* For the planner. `root` may be NULL. */
extern NumericSurvey survey_variable(PlannerInfo *root, const Var *variable);
extern NumericSurvey survey_table_column(Oid table, AttrNumber attribute, bool inherited);
extern NumericSurvey survey_plan_output(const PlanState *state, AttrNumber position);

#endif
