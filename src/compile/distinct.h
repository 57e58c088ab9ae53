/*
 * Aggregates with DISTINCT, as two aggregations. The lower one also groups by their argument, which
 * removes its duplicates. The upper one aggregates that, and combines the others' partial results.
 */
#ifndef GPUJOIN_DISTINCT_H
#define GPUJOIN_DISTINCT_H

#include "nodes/primnodes.h"

/* Gives an aggregation a value or an aggregate, and returns its column. */
typedef Expr *(*AddToGroups)(Expr *expression, void *context);

/* The first aggregate with DISTINCT in some expressions, or NULL. */
extern Aggref *distinct_first(List *expressions);
/* Returns the aggregate as an expression of the upper columns, or NULL if it cannot be split. */
extern Expr *distinct_split(Aggref *aggregate, AddToGroups below, AddToGroups above, void *context);

#endif
