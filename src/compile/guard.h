/*
 * Makes an expression that is evaluated only under a condition.
 */
#ifndef GPUJOIN_GUARD_H
#define GPUJOIN_GUARD_H

#include "nodes/primnodes.h"

/* CASE WHEN condition THEN value END */
extern Expr *only_if(Expr *condition, Expr *value);
/* A row whose fields are all NULL is present too. */
extern Expr *is_present(Expr *value);

#endif
