/*
 * The operations that work an item at a time: the calendar, rounding and text.
 */
#ifndef GPUJOIN_FUNCTION_H
#define GPUJOIN_FUNCTION_H

#include "warp.h"

OUTLINE void
run_function(Warp *warp, const Op *op)
{
	FOR_ITEMS(i, warp->count)
		warp->registers[op->result].state[i] = STATE_UNDECIDED;
}

#endif
