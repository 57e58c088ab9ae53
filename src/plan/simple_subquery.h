/*
 * Finds the subqueries in FROM that only filter and project one relation.
 */
#ifndef GPUJOIN_SIMPLE_SUBQUERY_H
#define GPUJOIN_SIMPLE_SUBQUERY_H

#include "nodes/pathnodes.h"

/* That relation, which belongs to rel->subroot; or NULL. */
extern RelOptInfo *subquery_only_relation(const RelOptInfo *rel);
/* Whether any is more than a column or a constant. */
extern bool computes_outputs(const RelOptInfo *rel);

#endif
