/*
 * Evaluates the parts of an expression that are the same for every row.
 */
#ifndef GPUJOIN_CONSTANT_H
#define GPUJOIN_CONSTANT_H

#include "compile/emit.h"

/*
 * A subquery or a user's function runs up front unless a condition guards it, or the subquery could
 * raise an error and the program can await it. At plan time such a value is taken to be NULL.
 */
extern bool evaluate_constant(Program *program, Expr *expression, Datum *datum, bool *is_null);
extern bool varies_by_row(Node *expression);

#endif
