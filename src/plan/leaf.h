/*
 * Recipes for a chain's inputs.
 */
#ifndef GPUJOIN_LEAF_H
#define GPUJOIN_LEAF_H

#include "plan/recipe.h"

/* Reads the relation's tables directly, or runs its cheapest path. */
extern Recipe *leaf_recipe(PlannerInfo *root, RelOptInfo *rel);
/* The index's table, read in its order, or NULL. */
extern Recipe *leaf_through_index(PlannerInfo *root, IndexOptInfo *index);

#endif
