/*
 * Compiles a tree's terms into further keys of a join, and computes those that the device cannot.
 */
#ifndef GPUJOIN_REACHES_H
#define GPUJOIN_REACHES_H

#include "compile/keys.h"
#include "compile/tree_terms.h"
#include "protocol/task_spec.h"

/* Takes the outer side and the inner, after their keys. The result has no rank. */
extern TreeKeys compile_reaches(const ChainNode *join, KeySide *sides);
/*
 * Replaces the values that the host found for a step by their reaches. With `failed`, one of them
 * raised an error; the rows then reach everything, so that only a condition can raise it for good.
 */
extern void reaches_from_values(const Shape *shapes, int count, Datum *datums, bool *nulls,
								bool failed);
/* For the planner: what one value of a term reaches. False if it would reach everything. */
extern bool reach_of_datum(const TreeTerm *term, int side, Datum datum, int64 *reach);

#endif
