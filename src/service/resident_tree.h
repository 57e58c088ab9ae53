/*
 * Inner sides with a tree that stay on the device between queries.
 *
 * Such a side follows from its pipeline's work and from the cached rows that it read, and is found
 * again by just those. So it is valid exactly when they are, and needs no rules of its own.
 */
#ifndef GPUJOIN_RESIDENT_TREE_H
#define GPUJOIN_RESIDENT_TREE_H

#include "service/task.h"

/* Takes note of a batch's rows. If they are all that the run will get, it may finish at once. */
extern void resident_tree_note_input(PipelineRun *run, const Input *input, bool is_last);
/* Leaves a finished run's rows and table to the cache, if they can be found again. */
extern void resident_tree_offer(PipelineRun *run);

#endif
