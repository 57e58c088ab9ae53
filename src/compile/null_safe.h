/*
 * Recognises an IS NOT DISTINCT FROM that can be a hash key, for the planner and for the chain.
 */
#ifndef GPUJOIN_NULL_SAFE_H
#define GPUJOIN_NULL_SAFE_H

#include "nodes/primnodes.h"

/* Whether an expression reads one side of the join, and only that. */
typedef bool (*ReadsSide)(Node *expression, bool inner, void *join);

/* Returns the plain equality of the two values, with the outer one on the left, or NULL. */
extern OpExpr *null_safe_key(Expr *condition, ReadsSide reads_side, void *join);

#endif
