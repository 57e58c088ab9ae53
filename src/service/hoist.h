/*
 * Reorders a match's program, so that a warp that tries many candidates of one row computes what
 * belongs to that row only once.
 */
#ifndef GPUJOIN_HOIST_H
#define GPUJOIN_HOIST_H

#include "program.h"

/* Moves first the operations that do not depend on the relation, and returns how many there are. */
extern uint32_t hoist_invariants(Op *ops, uint32_t count, int relation);

#endif
