/*
 * Compiles expression trees into programs.
 *
 * Any part that the device cannot compute becomes an undecided value, so PostgreSQL evaluates the
 * whole expression for just the rows where that part matters.
 */
#ifndef GPUJOIN_COMPILE_EXPRESSION_H
#define GPUJOIN_COMPILE_EXPRESSION_H

#include "compile/emit.h"

/* Uses the registers from `target` up. Fails if no computable form holds the result. */
extern bool compile_operand(Program *program, Expr *expression, int target, Shape *shape);
/* Also takes a plain column of any type. */
extern bool compile_value(Program *program, Expr *expression, int target, Shape *shape);
/* Leaves in register 0 whether all the quals are true. */
extern void compile_quals(Program *program, List *quals);

/* For the planner: a program whose columns and constants are not real. */
extern Program trial_program(PlannerInfo *root);
extern bool runs_on_device_in(PlannerInfo *root, Expr *expression);
/* Knows no statistics, and leaves every subquery to the host. */
extern bool runs_on_device(Expr *expression);

#endif
