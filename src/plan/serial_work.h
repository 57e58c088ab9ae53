/*
 * PostgreSQL charges lower() or to_char() what it charges for adding two integers. That error
 * cancels between two plans, unless one calls them in parallel and the other in a GpuJoin's
 * backend.
 */
#ifndef GPUJOIN_SERIAL_WORK_H
#define GPUJOIN_SERIAL_WORK_H

#include "nodes/pathnodes.h"

/* The backend evaluates it for `own_rows`, where PostgreSQL's workers would share `stock_rows`. */
extern Cost cost_of_serial_work(PlannerInfo *root, Node *expression, double own_rows,
								double stock_rows);
/* The same for what the query computes from each row of its last join. */
extern Cost cost_of_serial_outputs(PlannerInfo *root, double own_rows, double stock_rows);

#endif
