/*
 * What a column's statistics suggest: the scale at which to read a numeric that declares none, how
 * large its numbers are, and whether the device can change a text's case. This affects only speed,
 * since a value that does not fit is undecided.
 */
#ifndef GPUJOIN_STATISTICS_H
#define GPUJOIN_STATISTICS_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* A larger scale leaves a sum too few digits before the point. */
#define MOST_SURVEYED_SCALE 24

typedef struct NumericSurvey
{
	int scale;
	bool all_fit; /* nothing suggests that a value cannot be summed at that scale */
} NumericSurvey;

/* For the planner. `root` may be NULL. */
extern NumericSurvey survey_variable(PlannerInfo *root, const Var *variable);
extern NumericSurvey survey_table_column(Oid table, AttrNumber attribute, bool inherited);
extern NumericSurvey survey_plan_output(const PlanState *state, AttrNumber position);

/* Of the numbers other than zero, without their signs. The greatest is 0 if none is known. */
typedef struct Sizes
{
	double least;
	double greatest;
} Sizes;

extern Sizes survey_sizes(PlannerInfo *root, Expr *number);
extern bool survey_can_sum(PlannerInfo *root, Expr *number, int scale);
/* Whether most values are decided under these TEXT_* flags. A copy must be short as well. */
extern bool survey_case_change(PlannerInfo *root, Expr *text, int flags, bool is_copied);

#endif
