/*
 * Builds a TaskSpec by hand. Operations and questions belong to the next step that is added, and
 * steps, outputs and accumulators to the next pipeline.
 */
#ifndef GPUJOIN_UNIT_PLAN_H
#define GPUJOIN_UNIT_PLAN_H

#include "packing.h"

#define MOST_PIPELINES (MAX_DEPTHS + 2)
#define MOST_STEPS 256

/* PostgreSQL's part: the step's results for one question. Returns false to raise an error. */
typedef bool (*Answerer)(const Cell *question, Cell *results);

typedef struct Plan
{
	uint64_t work_mem;
	uint64_t spill_memory;
	uint64_t result_buffer;
	uint64_t radix_rows;
	uint32_t chunk_rows;   /* the most in one fed chunk */
	uint32_t chunks_a_run; /* fed between two requests to run */

	Message arrays[TASK_ARRAYS];
	Message next_outputs;
	StepSpec next_step;
	PipelineSpec next_pipeline;
	uint32_t pipeline_count;
	uint32_t step_count;
	const Rows *sources[MOST_PIPELINES];
	Answerer answerers[MOST_STEPS];
	const char *answer_kinds[MOST_STEPS];
} Plan;

extern Plan *plan_new(void);
extern Message plan_serialize(const Plan *plan);

extern ColumnId column_of(const Rows *rows, int relation, int column);
extern ColumnId in_register(int number, int kind);

/* As the compiler does, an operation leaves its result in its first operand. */
extern Op *plan_op(Plan *plan, int code, int kind, int a, int b);
extern void plan_load(Plan *plan, int target, ColumnId column);
extern Op *plan_constant(Plan *plan, int target, int kind, Cell value);
extern void plan_undecided(Plan *plan, int target);
extern void plan_question(Plan *plan, ColumnId column);
/* Lets the next step ask. The kinds are those of its results, as for rows_new. */
extern void plan_answerer(Plan *plan, Answerer answerer, const char *kinds);
extern uint32_t plan_step(Plan *plan, StepSpec step);

extern void plan_output(Plan *plan, ColumnId column);
extern void plan_accumulator(Plan *plan, AccumulatorKind kind, int value_kind, int input);
/* Each adds the sink's step, ends the pipeline, and returns its number. */
extern uint32_t plan_result(Plan *plan, const Rows *source, int result_count);
extern uint32_t plan_inner_side(Plan *plan, const Rows *source, int key_count);
/* Also adds the pipeline that returns the groups: their outputs, then the words of their totals. */
extern uint32_t plan_groups(Plan *plan, const Rows *source, int key_count, int result_count);

static inline PipelineSpec *
plan_pipelines(const Plan *plan)
{
	return (PipelineSpec *) plan->arrays[ARRAY_PIPELINES].data;
}

static inline StepSpec *
plan_steps(const Plan *plan)
{
	return (StepSpec *) plan->arrays[ARRAY_STEPS].data;
}

#endif
