/*
 * Turns a pipeline's steps into stages, once its inner sides are built.
 */
#ifndef GPUJOIN_STAGES_H
#define GPUJOIN_STAGES_H

#include "service/task.h"

extern bool stages_plan(PipelineRun *run);
/* How many of the first stages run as the source is read. */
extern uint32_t stages_leading_filters(const PipelineRun *run);
/* A guess at the share of the source that reaches the sink. */
extern double stages_selectivity(const PipelineRun *run);
/* Fills in the reports of the pipeline's steps, in an array that has all the task's. */
extern void stages_report(const PipelineRun *run, StepReport *reports);

/* Whether a stage is the last of a depth whose unmatched inner rows must follow. */
static inline bool
stage_releases_unmatched(const Stage *stage)
{
	return stage->table.matched != NULL && (stage->kind == STAGE_MATCH || stage->decides);
}

static inline PipelineRun *
stage_inner_side(const PipelineRun *run, uint32_t stage)
{
	return run->task->runs[run->task->steps[run->states[stage].step].inner];
}

#endif
