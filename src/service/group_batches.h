/*
 * Groups that outgrow the memory, or that several devices have found.
 *
 * A full table is spilled as partial groups, and starts again empty. In the end the partial groups
 * are merged a batch of buckets at a time, and the pipeline's spill holds the finished groups.
 */
#ifndef GPUJOIN_GROUP_BATCHES_H
#define GPUJOIN_GROUP_BATCHES_H

#include "service/task.h"

/* These take the place of groups_tend and groups_finish. */
extern bool group_batches_tend(PipelineRun *run);
extern bool group_batches_finish(PipelineRun *run);

#endif
