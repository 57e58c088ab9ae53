/*
 * Probes a radix table for a whole batch before its pipeline runs, where that pays.
 */
#ifndef GPUJOIN_RADIX_PROBE_H
#define GPUJOIN_RADIX_PROBE_H

#include "service/task.h"

/* May replace the batch's rows by one chunk in order of partition. Returns false on failure. */
extern bool radix_probe_consider(PipelineRun *run);

#endif
