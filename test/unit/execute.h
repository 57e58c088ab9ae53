/*
 * Takes a plan through the service as a backend does: feeds it, answers it, and reads its rows.
 */
#ifndef GPUJOIN_UNIT_EXECUTE_H
#define GPUJOIN_UNIT_EXECUTE_H

#include "client.h"
#include "plan.h"

typedef struct Execution
{
	const Plan *plan;
	uint64_t task;
	Failure failure;
	Rows *rows;
	uint32_t row_replies;
	uint32_t questions;
	TaskReport report;
	StepReport *steps;
} Execution;

/* Runs every pipeline that is not kept, and leaves the task open. */
extern Execution execute_or_fail(const Plan *plan);
/* The same, for a plan that must succeed. */
extern Execution execute(const Plan *plan);

/* The parts of an execution. After a failure they do nothing. */
extern Execution execution_begin(const Plan *plan);
extern void execution_feed(Execution *execution, uint32_t pipeline, Message chunk);
extern void execution_run(Execution *execution, uint32_t pipeline, uint64_t flags);
extern void execution_feed_and_run(Execution *execution, uint32_t pipeline);
extern void execution_report(Execution *execution);

#endif
