/*
 * Compiles IN and NOT IN, as the search of a set among the constants.
 */
#ifndef GPUJOIN_MEMBERSHIP_H
#define GPUJOIN_MEMBERSHIP_H

#include "compile/emit.h"

/* = ANY and <> ALL, over an array that is the same for every row. */
extern bool compile_in_array(Program *program, ScalarArrayOpExpr *test, int target, Shape *shape);
extern bool compile_in_subquery(Program *program, SubPlan *test, int target, Shape *shape);

#endif
