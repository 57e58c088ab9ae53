/*
 * A provisional task leaves out work that no row may need: an inner side or a subquery that could
 * raise an error, or most of a large side that is only searched for one match. The first row that
 * does need it meets a tripwire, or a parameter that has no value yet. That is a question for the
 * host, which starts the scan again with a fuller task.
 */
#ifndef GPUJOIN_PROVISIONAL_H
#define GPUJOIN_PROVISIONAL_H

#include "compile/task.h"

/* These are called as a pipeline is compiled: once it has its source, and around each depth. */
extern void provision_source(TaskPipeline *pipeline);
extern void provision_inner_side(TaskPipeline *pipeline, ChainNode *join, TaskPipeline *inner);
extern void provision_matches(TaskPipeline *pipeline, ChainNode *join, const TaskPipeline *inner);
/* And this once it has its sink. */
extern void provision_finish(TaskPipeline *pipeline);

/* Returns whether the step is a tripwire, and so the task is out of date. */
extern bool provisional_row_arrived(const TaskPipeline *pipeline, const TaskStep *step);
/* For a pipeline that has read its source untripped. Returns whether it was only a trial. */
extern bool provisional_pipeline_ended(const TaskPipeline *pipeline);
/* Whether a subquery has run since the task was compiled without its value. */
extern bool provisional_value_arrived(const Task *task);
/* Forgets what does not hold for another scan. */
extern void provisional_rescan(const Chain *chain, const Bitmapset *changed);

#endif
