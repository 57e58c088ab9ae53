/*
 * Lets a depth's keys filter the other inputs of its pipeline: the inner sides below it, and the
 * rows that its source's groups are made of. Those run after the depth's own inner side is built.
 */
#ifndef GPUJOIN_PRUNING_H
#define GPUJOIN_PRUNING_H

#include "compile/task.h"

/* Call it for the newest depth, once its lookup is the pipeline's last step. */
extern void prune_other_inputs(TaskPipeline *pipeline);

#endif
