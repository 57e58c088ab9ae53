/*
 * The sink that is an inner side: a store and a table on the device, or a spill if those would not
 * fit.
 */
#ifndef GPUJOIN_INNER_SIDE_H
#define GPUJOIN_INNER_SIDE_H

#include "service/slices.h"
#include "service/task.h"

/* After a launch. */
extern bool inner_side_tend(PipelineRun *run);
extern bool inner_side_finish(PipelineRun *run);

/* What each spilled row takes once it is loaded, without its strings. */
extern uint64_t inner_side_row_size(const Spill *spill);
/* Returns a finished inner side of these rows, to be ended by relay_end, or NULL on failure. */
extern PipelineRun *inner_side_load(Task *task, const Slices *rows);

#endif
