/*
 * Makes expressions that the query does not have.
 */
#ifndef GPUJOIN_NEW_NODES_H
#define GPUJOIN_NEW_NODES_H

#include "nodes/primnodes.h"

/* CASE WHEN condition THEN value END */
extern Expr *only_if(Expr *condition, Expr *value);
/* A row whose fields are all NULL is present too. */
extern Expr *is_present(Expr *value);
extern Expr *as_type(Expr *value, Oid type);
/* Of a function that needs no collation. */
extern Expr *function_call(Oid function, List *arguments);
/* Of one of the functions behind EXTRACT. */
extern Expr *extraction(Oid function, const char *unit, Expr *value);

#endif
