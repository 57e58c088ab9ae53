/*
 * What the planner needs to know about a depth with a tree.
 */
#ifndef GPUJOIN_TREE_JOIN_H
#define GPUJOIN_TREE_JOIN_H

#include "compile/tree_terms.h"
#include "plan/recipe.h"

/* The restrictions that a tree's terms come from. */
extern List *tree_restrictions(const TreeTerms *tree, List *restrictions);
/* Whether PostgreSQL could look up either side in a GiST index. */
extern bool tree_has_stock_index(PlannerInfo *root, const TreeTerms *tree);
/* Returns the side that is built: as it was, or read in the order of its GiST index. */
extern Recipe *tree_choose_source(PlannerInfo *root, const TreeTerms *tree, int side,
								  Recipe *built);
/* Of computing one side's reaches. */
extern Cost tree_cost_of_reaches(PlannerInfo *root, const TreeTerms *tree, int side, double rows);
/* Of trying those of the pairs that the tree cannot tell apart. */
extern Cost tree_cost_of_ties(PlannerInfo *root, const TreeTerms *tree, double pairs);

#endif
