/*
 * Runs an uncorrelated subquery of one column ahead of the task.
 */
#ifndef GPUJOIN_SUBQUERY_H
#define GPUJOIN_SUBQUERY_H

#include "compile/emit.h"

typedef struct Values
{
	Datum *datums;
	bool *nulls;
	int count;
} Values;

/* Whether a comparison has the subquery's column on the right alone, and no other column there. */
extern bool subquery_supplies(const SubPlan *subplan, Node *left, Expr *right);

/*
 * Gives the value of `member`, an expression of the subquery's column, for each of its rows. Fails
 * if that could raise an error, or if there are too many. The planner gets no values.
 */
extern bool subquery_values(Program *program, const SubPlan *subplan, Expr *member, Values *values);

#endif
