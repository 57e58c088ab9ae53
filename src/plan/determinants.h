/*
 * Finds keys that the device can group by, and that together fix the value of an expression that it
 * cannot compute. PostgreSQL can then evaluate the expression once for each group.
 */
#ifndef GPUJOIN_DETERMINANTS_H
#define GPUJOIN_DETERMINANTS_H

#include "nodes/pathnodes.h"

typedef struct Determinants
{
	PlannerInfo *root;
	double rows;
	List *keys;
	List *values; /* what the expressions read from each group */
} Determinants;

/*
 * Whether it is a string computed from so few values that PostgreSQL should do that for each group,
 * and not the device for each row.
 */
extern bool string_is_better_left(PlannerInfo *root, Node *value, double rows);
/* These return false if there are no such keys. */
extern bool determine_key(Determinants *found, Expr *key);
/* For expressions that PostgreSQL may not evaluate for every row. */
extern bool determine_guarded(Determinants *found, Node *expression);
extern double determinants_count_groups(const Determinants *found);

#endif
