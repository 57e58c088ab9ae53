/*
 * A task in the service: its compiled form, and the state of each of its pipelines.
 *
 * Only the thread of the connection that began a task, or its team, touches it, except that any
 * connection may add to a pipeline's waiting input.
 */
#ifndef GPUJOIN_TASK_H
#define GPUJOIN_TASK_H

#include "service/batch_state.h"
#include "service/derived.h"
#include "service/groups.h"
#include "service/layout.h"
#include "service/spill.h"

/* The depth at which a leg of a pipeline ends. */
typedef struct Cut
{
	const Spill *inner; /* NULL for the last leg */
	StepSpec lookup;
} Cut;

typedef struct PipelineRun
{
	struct Task *task;
	const PipelineSpec *spec;
	Owner memory; /* of the stages */
	Owner sink_memory;
	Input waiting; /* these two are under the registry's lock */
	Layout layout;
	Column **pinned; /* cached columns, which the sink may point into */
	uint32_t pinned_count;
	uint64_t source_rows;

	Stage *stages;
	StageState *states;
	uint32_t stage_count;
	uint32_t context_words;
	uint32_t fan_out; /* a guess at the most candidates of one row; each then deserves more warps */
	bool started;
	Batch batch;
	uint32_t unmatched_done; /* stages before this have released their unmatched rows */
	PipelineStatus status;

	RowStore store;
	Groups groups;
	JoinTable table; /* of a finished inner side */
	bool finished;

	/* Of an inner side whose tree may stay: see resident_tree.h. */
	Origin *origins;
	uint32_t origin_count;
	bool has_other_origins;
	bool origins_are_named; /* the rows that follow only repeat them */
	Derived *resident;		/* owns the memory of the store and the table */
	bool was_recalled;

	uint8_t merge_level;	   /* how many times its source's groups have been spilled */
	Spill *spill;			   /* the sink's rows, if they do not stay on the device */
	PipelineSpec own_spec;	   /* of a leg, or of a pipeline that the service has made */
	const PipelineSpec *whole; /* if it is cut into legs */
	Cut cut;
} PipelineRun;

/* After the task's own steps. */
enum
{
	SPARE_STEP_COPY,
	SPARE_STEP_MERGE,
	SPARE_STEPS
};

/* The steps, operations, outputs and runs have spare room at their ends, for work in batches. */
typedef struct Task
{
	struct Task *next;
	uint64_t id;
	Budget budget;
	Arguments *arguments;
	Stream *copy_stream;
	struct Team *team; /* NULL if there is one device */
	Peer *peer;
	SpillSpace *space;
	TaskReport report;
	StepReport *retired_steps; /* the sums of stages that have gone */
	PipelineRun *asking_run;   /* takes all answers, if it is set */

	Bound bound;
	uint64_t result_buffer; /* as it is now */

	TaskSpec *spec;
	PipelineSpec *pipelines;
	StepSpec *steps;
	Op *ops;
	Output *outputs;
	Accumulator *accumulators;
	GroupResult *results;
	char *constants;
	char *device_constants; /* if there are many */
	uint32_t pipeline_count;
	uint32_t step_count;
	uint32_t op_count;
	uint32_t output_count; /* in use, spare ones too */
	PipelineRun **runs;
} Task;

/*
 * Begins a task, or with `previous` another scan of it that keeps the inner sides marked as kept.
 * Returns NULL, having ended `previous`, if the description is not whole. There are arguments for
 * each device, and the first device's task stands for all.
 */
extern Task *task_begin(Task *previous, const TaskSpec *spec, uint64_t size, Arguments *arguments,
						Peer *peer);
extern void task_end(Task *task);
/* The same task on a device. */
extern Task *task_on_device(Task *task, uint32_t ordinal);

/* Both take a copy. The second has no origins if there is no such pipeline. */
extern void task_set_layout(PipelineRun *run, Layout layout);
extern Layout task_layout(uint64_t id, uint32_t pipeline);
/* Adds to a pipeline's waiting input, if there is such a pipeline with that many columns. */
extern bool task_add_input(uint64_t id, uint32_t pipeline, uint32_t column_count,
						   const Input *input);
extern Input task_take_input(PipelineRun *run);

static inline Op
op_load_source(uint16_t column, uint8_t kind, uint8_t result)
{
	return (Op){OP_COLUMN, kind, .result = result, .column = {column, SOURCE_RELATION, kind}};
}

#endif
