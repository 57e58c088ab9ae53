/*
 * Finds the expressions and plans that cannot raise an error whatever the data, and so may run
 * where the chain would not run them.
 */
#ifndef GPUJOIN_RAISING_H
#define GPUJOIN_RAISING_H

#include "nodes/execnodes.h"

/* `known` lists the executor's parameters that have a value; any other may run a subquery. */
extern bool expression_may_raise(Node *expression, List *known);
extern bool plan_may_raise(const Plan *plan, List *known);
/* These know which parameters have a value by now. */
extern List *known_parameters(const PlanState *state);
extern bool running_plan_may_raise(const PlanState *state);
extern bool subquery_may_raise(const SubPlanState *subquery);

#endif
