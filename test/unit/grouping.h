/*
 * Aggregation over a generated table, with a plan and a reference that sorts.
 */
#ifndef GPUJOIN_UNIT_GROUPING_H
#define GPUJOIN_UNIT_GROUPING_H

#include "joins.h"

/* Groups by `key_count` columns from `key` on, with an accumulator of each integer kind. */
extern Plan *grouping_plan(const Rows *source, int key, int key_count);
extern Rows *grouping_reference(const Rows *source, int key, int key_count);
/* Joins the two words of the wide total that ends each row of a result. */
extern Rows *with_wide_total(const Rows *result);
/* The plan's rows must be those of the reference. */
extern Execution check_grouping(const Plan *plan, int key, int key_count);

#endif
