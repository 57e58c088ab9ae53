/*
 * What the device's work costs, in the planner's units.
 */
#ifndef GPUJOIN_COST_H
#define GPUJOIN_COST_H

#include "nodes/pathnodes.h"

/* About a millisecond: a task's round trips and launches. */
#define TASK_COST 100.0
#define DEPTH_COST 30.0

/* Of taking rows through one stage. */
extern Cost cost_on_device(double rows);
extern Cost cost_to_build(double rows);
/* Of making a tree, and of taking rows through one. */
extern Cost cost_to_pack(double rows);
extern Cost cost_to_walk(double rows, double tree_rows);
/* Of handing rows to another plan node, and of packing those of one. */
extern Cost cost_to_transfer(double rows);
extern Cost cost_to_feed(double rows, int width);
/*
 * Joins above a task pay dearly for each row that its estimate has missed, and a depth inside it
 * hardly at all. This is the expected loss, for a task that reads so many rows.
 */
extern Cost cost_of_underestimate(double rows_read);
/* Of writing rows to batches on the host, and reading them back. */
extern Cost cost_to_spill(double rows, int width);
/*
 * Of reading a table and applying its filters. Adds to *detoasting the cost of the toasted values
 * that a stock scan would hand to the device.
 */
extern Cost cost_of_table(PlannerInfo *root, RelOptInfo *rel, Cost *detoasting);
/* Of feeding many partitions that are too small to be worth a look at each; 0 for any other path.
 */
extern Cost cost_of_tiny_partitions(const Path *path);
/* Of having the backend evaluate something for the device. */
extern Cost cost_of_verdicts(PlannerInfo *root, Node *expression, double verdicts);
/* On the device, or else by verdicts. */
extern Cost cost_of_expression(PlannerInfo *root, Expr *expression, double rows);
extern Cost cost_of_conditions(PlannerInfo *root, List *restrictions, double rows);
/* Whether a stock path could find the few rows that the query wants for less than a whole task. */
extern bool stock_may_stop_sooner(const PlannerInfo *root, const RelOptInfo *rel, Cost task);

#endif
