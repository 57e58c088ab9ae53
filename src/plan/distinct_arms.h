/*
 * UNION, INTERSECT and EXCEPT ignore duplicates, so their arms may remove them first. An arm's task
 * then returns its distinct rows, and not all of them.
 */
#ifndef GPUJOIN_DISTINCT_ARMS_H
#define GPUJOIN_DISTINCT_ARMS_H

#include "nodes/parsenodes.h"

extern bool has_plain_arm(Query *statement);
/* Returns whether it changed the statement. */
extern bool make_arms_distinct(Query *statement);

#endif
