/*
 * Finds the expressions and plans that cannot raise an error whatever the data, and so may run
 * where the chain would not run them.
 */
#ifndef GPUJOIN_RAISING_H
#define GPUJOIN_RAISING_H

#include "nodes/plannodes.h"

/* `known` lists the executor's parameters that have a value; any other may run a subquery. */
extern bool expression_may_raise(Node *expression, List *known);
extern bool plan_may_raise(const Plan *plan, List *known);

#endif
