/*
 * Hands rows to a pipeline's warps, and launches them.
 */
#ifndef GPUJOIN_BATCH_H
#define GPUJOIN_BATCH_H

#include "service/task.h"

/* Each opens a batch unless there turn out to be no rows to read. The first takes the input. */
extern bool batch_open_input(PipelineRun *run, Input input);
extern bool batch_open_groups(PipelineRun *run, const Groups *groups);
extern bool batch_open_unmatched(PipelineRun *run, uint32_t stage, Span rows);

/* Runs the warps for one time slice at most, and closes the batch if they have all finished. */
extern bool batch_launch(PipelineRun *run);
/* Lets go of rows that have been read, or need not be. */
extern void batch_end_input(PipelineRun *run, Input *input);
extern void batch_close(PipelineRun *run);
/* About how many of its source's rows the warps have yet to get through. */
extern uint64_t batch_unread_rows(const PipelineRun *run);
extern void batch_drop_answers(PipelineRun *run, uint32_t stage);

#endif
