/*
 * Runs a leg whose first depth has spilled, with one batch of that inner side at a time.
 */
#ifndef GPUJOIN_JOIN_BATCHES_H
#define GPUJOIN_JOIN_BATCHES_H

#include "service/spill.h"
#include "service/task.h"

/* The spills have the same buckets. The leg's sink is open, and it has no stages. */
extern bool join_batches_run(PipelineRun *run, const Spill *inner, const Spill *outer);

#endif
