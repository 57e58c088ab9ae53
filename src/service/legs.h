/*
 * Cuts a pipeline in front of each depth whose inner side has spilled.
 *
 * The leg before a cut ends by spilling its rows, in the buckets of that depth's keys. The leg
 * after it has those rows as its source, and starts with that depth. Steps keep their numbers, so
 * that the backend's answers and the reports still find them.
 */
#ifndef GPUJOIN_LEGS_H
#define GPUJOIN_LEGS_H

#include "service/task.h"

/* Whether the leg that runs now ends at a cut. */
static inline bool
leg_ends_at_cut(const PipelineRun *run)
{
	return run->cut.inner != NULL;
}

/* Ends the pipeline at its first spilled depth, if it has one, and opens the sink. */
extern bool legs_begin(PipelineRun *run);
/* Runs all later legs, once the first has had all its rows. */
extern bool legs_finish(PipelineRun *run);

#endif
