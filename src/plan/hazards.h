/*
 * Finds what would make a GpuJoin behave unlike PostgreSQL.
 */
#ifndef GPUJOIN_HAZARDS_H
#define GPUJOIN_HAZARDS_H

#include "plan/notes.h"

/* The obstacle to every query, or NULL. */
extern const char *why_unavailable(void);
/* Has the obstacle, if there is one, to every join of this query level. */
extern const Notes *examine_query(PlannerInfo *root);
/* Looks into subqueries too. */
extern bool is_volatile(PlannerInfo *root, Node *expression);

/* Whether the device's running ahead could raise an error that no backend can hold back. */
extern bool conditions_are_hazardous(List *restrictions);
/* The same for a plan node, which could also be endless. */
extern bool input_is_hazardous(PlannerInfo *root, const RelOptInfo *rel);
/* A recursive query may rely on its reader to stop, in ways that no plan shows (SELECT INTO). */
extern bool input_may_be_endless(PlannerInfo *root, const RelOptInfo *rel);

#endif
