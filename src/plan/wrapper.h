/*
 * The GpuJoin path, which wraps a chain.
 */
#ifndef GPUJOIN_WRAPPER_H
#define GPUJOIN_WRAPPER_H

#include "nodes/pathnodes.h"

/* Whether the relation has no stock path that beats the start of a task. */
extern bool wrapper_is_worth_costing(const RelOptInfo *rel);
/* Whether a task of this cost is to be taken even if a stock path is cheaper. */
extern bool wrapper_displaces_stock(const RelOptInfo *rel, Cost total);
extern bool wrapper_may_win(RelOptInfo *rel, Cost startup, Cost total);
/* The caller sets its costs. */
extern Path *wrapper_path(RelOptInfo *rel, Path *chain, List *links, bool may_stop_early);
/* Offers a path that is a GpuJoin, or has one below it. */
extern void wrapper_add(RelOptInfo *rel, Path *path);
/* Whether the cheapest path that needs no parameters is a GpuJoin. */
extern bool wrapper_has_won(const RelOptInfo *rel);
/* For the query level above, which would otherwise loop over what it takes for one row. */
extern void wrapper_correct_rows(const RelOptInfo *final);

#endif
