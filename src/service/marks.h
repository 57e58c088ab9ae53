/*
 * The end of a depth that marks its inner rows: they go on by themselves, as the marks say.
 */
#ifndef GPUJOIN_MARKS_H
#define GPUJOIN_MARKS_H

#include "service/task.h"

/*
 * Opens a batch of the rows, unless the backend has dropped some that might have matched them. If
 * every device has a copy of them, the marks are merged first, and each takes a part.
 */
extern bool marks_release(PipelineRun *run, uint32_t stage, bool is_copied);
/* Whether every inner row of the depth is marked. */
extern bool marks_are_full(const PipelineRun *run, int relation);

#endif
