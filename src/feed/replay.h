/*
 * Reads a leaf that is a plan node, so that a scan can start again without running it twice.
 */
#ifndef GPUJOIN_REPLAY_H
#define GPUJOIN_REPLAY_H

#include "compile/chain.h"

/* The rows that were recorded come first. Call it in the query's memory context. */
extern TupleTableSlot *replay_next(ChainNode *leaf, bool records);
/* Goes back to the first row: of the record if there is one, or else of the plan. */
extern void replay_restart(ChainNode *leaf);
/* Drops the record. */
extern void replay_end(ChainNode *leaf);

#endif
