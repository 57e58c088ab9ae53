/*
 * Compiles the operators of ranges, networks and figures. Such values are not computable: they are
 * columns, constants, or made by the few constructors here.
 */
#ifndef GPUJOIN_EXTENTS_H
#define GPUJOIN_EXTENTS_H

#include "compile/calls.h"

#define NOT_A_RANGE (-1)

extern bool compile_extent_call(Program *program, const Call *call, int target);

/* An argument of a predicate. If one of the two must hold the other, that is the first. */
static inline Expr *
extent_argument(const Call *call, int index)
{
	return list_nth(call->arguments, index ^ (call->function->requirement == REQUIRES_SWAP));
}

extern Subject subject_of(const Expr *value);
/* Whether it is a geography whose SRID is evident, and may be of another planet. */
extern bool extent_may_be_off_earth(Expr *value);
/* As OP_RANGE_BOUND takes it, or NOT_A_RANGE for any but the built-in range types. */
extern int range_element_size(const Expr *value);
/* Takes a range or an element. Uses the next register too. */
extern bool compile_range_bound(Program *program, Expr *value, bool upper, int target);
/* Takes a network or a figure. Uses the next register too. */
extern bool compile_extent(Program *program, Expr *value, int target);

#endif
