/*
 * Drives a pipeline until the backend has something to do.
 */
#ifndef GPUJOIN_RUN_H
#define GPUJOIN_RUN_H

#include "service/task.h"

/* Carries out REQUEST_RUN. It gives up between launches if the backend has left. */
extern Reply run_pipeline(Task *task, uint32_t pipeline, uint64_t flags);
/* Finishes the open batch, handing its rows and questions to the backend on the way. */
extern bool run_drain(PipelineRun *run);
extern bool run_open_sink(PipelineRun *run);
/* Takes the answers to the questions that a step last asked. */
extern Headway run_headway(Task *task, uint32_t pipeline);
extern bool run_take_answers(PipelineRun *run, uint32_t step, const ChunkHead *answers);

#endif
