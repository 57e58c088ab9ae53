/*
 * Sets up grouping by task-wide ids, where that pays.
 */
#ifndef GPUJOIN_GROUP_MEMO_H
#define GPUJOIN_GROUP_MEMO_H

#include "service/task.h"

/* Called before a batch of this many source rows. Returns false on failure. */
extern bool group_memo_consider(PipelineRun *run, uint64_t rows);

#endif
