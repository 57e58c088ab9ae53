/*
 * Runs a similarity join on the service, in batches that fit gpujoin.work_mem.
 */
#ifndef GPUJOIN_SIMILAR_BATCHES_H
#define GPUJOIN_SIMILAR_BATCHES_H

#include "nodes/execnodes.h"
#include "similar/input.h"

extern const char *const similar_method_names[SIMILAR_LSH + 1];

/* `spec` has the caller's arguments. The matches go to the result's tuplestore. */
extern void similar_run_batches(SimilarSpec spec, const SimilarInputs *inputs, Activity *activity,
								const ReturnSetInfo *result);

#endif
