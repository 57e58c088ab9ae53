/*
 * Evaluates the parts of an expression that are the same for every row.
 */
#ifndef GPUJOIN_CONSTANT_H
#define GPUJOIN_CONSTANT_H

#include "compile/emit.h"

/*
 * A user's function runs up front unless a condition guards it. So does a subquery, unless it is
 * guarded or could raise an error: the program then awaits it if it can. At plan time such a value
 * is taken to be NULL.
 */
extern bool evaluate_constant(Program *program, Expr *expression, Datum *datum, bool *is_null);
extern bool varies_by_row(Node *expression);

#endif
