/*
 * Compiles a chain into a task, with the values that its parameters have for one scan.
 */
#ifndef GPUJOIN_COMPILE_TASK_H
#define GPUJOIN_COMPILE_TASK_H

#include "compile/aggregates.h"
#include "compile/chain.h"
#include "protocol/task_spec.h"

typedef struct TaskStep
{
	StepSpec spec;
	int index; /* among all the task's */
	Program program;
	ChainNode *node;   /* the leaf or join that it belongs to */
	List *expressions; /* one for each result */
	const Shape *shapes;
	List *questions; /* the numbers of the columns that the expressions read */
	Output *question_outputs;
	List *awaited; /* parameters that it was compiled without */
} TaskStep;

typedef struct TaskPipeline
{
	struct Task *task;
	PipelineSpec spec;
	int index;
	ChainNode *top;
	ChainNode *source;
	struct TaskPipeline *grouper; /* makes the groups, if the source is those */
	List *source_columns;
	List *depths; /* joins, in order */
	List *inners; /* and the pipeline that builds each one's inner side */
	List *steps;
	List *stored; /* columns that the sink keeps, after its keys */
	Output *outputs;
	Shape key_shapes[MAX_LOOKUP_RESULTS];
	List *keys;			 /* and those of a tree */
	Span constants;		 /* that an inner side can refer to */
	ChainGroups *groups; /* if they are the sink */
	Grouping *grouping;
	List *results; /* the columns of those that the device computes */
	bool built;	   /* in full, so that a later scan may keep it */
	uint64 built_rows;

	/* See provisional.h. */
	bool postpones; /* it may leave work out */
	bool is_provisional;
	TaskStep *tripwire;
	uint64 sample_on_trial; /* the rows of the sample that the tripwire follows */
	bool is_withheld;		/* as an inner side, it is left empty */
	uint64 sample_rows;		/* or made of so many rows of its source */
	bool is_on_trial;
} TaskPipeline;

typedef struct Task
{
	Chain *chain;
	Host *host;
	StringInfo constants;
	List *pipelines; /* each after those that it depends on */
	List *steps;
	Grouping *grouping; /* of the groups that are returned, if it is those */
	bool is_unfit;		/* a parameter's value is one that an aggregation cannot work with */

	bool postpones;
	bool is_provisional;
	bool has_samples;
	List *awaited;
} Task;

/* Returns NULL if a parameter's value is one that the aggregation cannot work with. */
extern Task *task_compile(Chain *chain, Host *host);
/* It is not yet among the pipeline's. */
extern TaskStep *task_new_step(TaskPipeline *pipeline, StageKind kind, ChainNode *node);
/* Has the result include a column, if the device has it. Returns its place among the outputs, or
 * -1. */
extern int task_output_of(Task *task, int column);
extern GroupResult task_group_result(const TaskPipeline *grouper, int column);
extern int task_source_column_count(const TaskPipeline *pipeline);
/* Marks the inner sides that `previous` built and that the changed parameters do not touch. */
extern void task_keep_inner_sides(Task *task, const Task *previous, const Bitmapset *changed);
/* Returns a TaskSpec and its arrays. */
extern StringInfo task_serialize(Task *task);

static inline TaskPipeline *
task_result_pipeline(const Task *task)
{
	return llast(task->pipelines);
}

#endif
