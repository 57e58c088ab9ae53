/*
 * Answers the device's questions with PostgreSQL's own evaluation.
 */
#ifndef GPUJOIN_VERDICTS_H
#define GPUJOIN_VERDICTS_H

#include "exec/state.h"

/* The questions are in the connection's buffer. Returns false if the scan is to start again. */
extern bool verdicts_answer(GpuJoinState *state, const TaskPipeline *pipeline,
							const TaskStep *step);

#endif
