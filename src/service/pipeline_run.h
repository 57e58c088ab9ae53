/*
 * The life of a PipelineRun, whose stages and sink can each be replaced.
 */
#ifndef GPUJOIN_PIPELINE_RUN_H
#define GPUJOIN_PIPELINE_RUN_H

#include "service/task.h"

extern PipelineRun *pipeline_run_create(Task *task, PipelineSpec spec);
/* Gives a run, and its share of the budget, to a task. */
extern void pipeline_run_attach(PipelineRun *run, Task *task, const PipelineSpec *spec);
extern void pipeline_run_free(PipelineRun *run);

/* The table that it describes is the larger one. */
extern StepReport report_sum(StepReport earlier, StepReport later);
/* Adds what the present stages have counted, in an array that has all the task's steps. */
extern void pipeline_run_report(const PipelineRun *run, StepReport *totals);
/* Frees the stages, and leaves their counts with the task. */
extern void pipeline_run_retire_stages(PipelineRun *run);
/* Frees the store or the groups, but not the spill. */
extern void pipeline_run_drop_sink(PipelineRun *run);

#endif
