/*
 * The parallel workers of one round. They end before the node returns a row or evaluates anything.
 */
#ifndef GPUJOIN_WORKERS_H
#define GPUJOIN_WORKERS_H

#include "access/parallel.h"
#include "feed/worklist.h"

typedef struct Workers
{
	ParallelContext *context;
	Worklist *work; /* the shared copy */
} Workers;

/* How many are worth launching, and allowed, for this many pages of a table. */
extern int workers_wanted(Relation table, BlockNumber pages);
extern Workers workers_launch(int count, const Worklist *work, Snapshot snapshot);
/* Waits for them, copies the worklist back, and returns how many had started. */
extern int workers_finish(Workers workers, Worklist *work);

extern PGDLLEXPORT void gpujoin_feed_main(dsm_segment *segment, shm_toc *contents);

#endif
