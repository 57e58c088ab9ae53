/*
 * Looks into finished plans.
 */
#ifndef GPUJOIN_PLANS_H
#define GPUJOIN_PLANS_H

#include "nodes/plannodes.h"

/* Some may be NULL. */
extern List *plan_inputs(const Plan *plan);
extern bool plan_is_gpujoin(const Plan *plan);

#endif
