/*
 * Compiles the keys of a join, so that equal values have equal forms on its two sides.
 */
#ifndef GPUJOIN_KEYS_H
#define GPUJOIN_KEYS_H

#include "compile/chain.h"
#include "compile/emit.h"

/* Key k is in register k. */
typedef struct KeySide
{
	Program *program;
	Shape *shapes;
	List *expressions;
} KeySide;

/* Takes the outer side and the inner. Returns the hash clauses that the keys do not settle. */
extern List *compile_join_keys(const ChainNode *join, KeySide *sides);

#endif
