/*
 * Copies a finished inner side to another device. Its rows keep their numbers, so that the marks of
 * all devices can be merged.
 */
#ifndef GPUJOIN_REPLICA_H
#define GPUJOIN_REPLICA_H

#include "service/task.h"

/* `from` has one heap and no stages. `to` has no sink. */
extern bool replica_copy(PipelineRun *to, const PipelineRun *from);

#endif
