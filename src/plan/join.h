/*
 * Finds the best recipe for each join relation.
 */
#ifndef GPUJOIN_JOIN_H
#define GPUJOIN_JOIN_H

#include "plan/recipe.h"

/* Notes one way to join two relations. This costs next to nothing. */
extern void join_propose(RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner, JoinType type,
						 const JoinPathExtraData *extra);
/* Weighs the ways noted so far, and returns the best, or NULL. */
extern Recipe *join_best(PlannerInfo *root, RelOptInfo *rel);

#endif
