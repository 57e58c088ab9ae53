/*
 * A compiled task, as the backend sends it to the service.
 *
 * A task is a list of pipelines. Each has a source, steps and a sink; an inner side is the sink of
 * an earlier pipeline. Steps say what to compute. The service turns them into stages once it has
 * seen the inner sides.
 */
#ifndef GPUJOIN_TASK_SPEC_H
#define GPUJOIN_TASK_SPEC_H

#include "item_launch.h"

/* Part of one of the task's arrays. */
typedef struct Span
{
	uint32_t first;
	uint32_t count;
} Span;

/* The most that building a tree needs beside the rows and their table. */
#define TREE_BYTES_A_ROW 56

/* Each depth may add a stage of its own. */
#define MAX_PIPELINE_STEPS (MAX_STAGES - MAX_DEPTHS)

/*
 * A depth is a STAGE_LOOKUP step and a STAGE_MATCH step. The last step is the sink's. A
 * STAGE_KEY_FILTER step may, but need not, drop the rows whose column is no key of its inner side.
 */
typedef struct StepSpec
{
	uint8_t kind; /* a StageKind */
	uint8_t join;
	uint8_t relation;
	uint8_t result_count;
	bool may_ask;
	/* A lookup whose only key is `column`, or a filter that reads nothing but that string. */
	bool on_column;
	ColumnId column;
	uint32_t inner; /* the pipeline that builds a lookup's inner side */
	Span ops;
	uint32_t key_ops; /* a lookup's first operations, which are all that it needs without a tree */
	Span questions;	  /* outputs: what the backend needs to evaluate the step */
	int64_t low;
	int64_t high;
} StepSpec;

typedef enum SinkKind
{
	SINK_RESULT,
	SINK_INNER_SIDE,
	SINK_GROUPS /* their columns are the outputs, the words of the totals, and the results */
} SinkKind;

/* The outputs of an inner side that follow its keys and serve a tree. */
typedef struct TreeKeys
{
	uint8_t reaches; /* 0, 2 or 4 */
	/* The places of these among the outputs, or 0. */
	uint8_t space;
	uint8_t rank;		/* a row's place in an index */
	uint8_t float_axes; /* a bit for each pair of reaches that are the keys of floats */
	bool wants_grid;	/* enough rows are expected to look in the tree */
} TreeKeys;

#define FINGERPRINT_SIZE 32

typedef struct PipelineSpec
{
	uint8_t sink;
	bool kept;			/* the previous scan's inner side still holds */
	uint16_t key_count; /* the first outputs are the keys of the table or of the groups */
	uint16_t total_words;
	uint16_t source_column_count;
	Span steps;
	Span outputs;
	Span accumulators;
	Span results;
	bool reads_groups;
	bool expects_bound;	  /* so it returns only a few rows at first */
	uint32_t grouping;	  /* the pipeline whose groups it reads */
	double expected_rows; /* or groups; only sizes the first allocation */
	TreeKeys tree;
	bool tree_may_stay; /* the fingerprint stands for all that the pipeline does to its source */
	uint8_t fingerprint[FINGERPRINT_SIZE];
} PipelineSpec;

typedef enum TaskArray
{
	ARRAY_PIPELINES,
	ARRAY_STEPS,
	ARRAY_OPS,
	ARRAY_OUTPUTS,
	ARRAY_ACCUMULATORS,
	ARRAY_RESULTS,
	ARRAY_CONSTANTS,
	TASK_ARRAYS
} TaskArray;

/* The arrays follow, in order, each aligned to KDS_ALIGNMENT. */
typedef struct TaskSpec
{
	uint64_t work_mem;
	uint64_t spill_memory;
	uint64_t result_buffer;
	uint64_t radix_rows; /* 0 leaves it to the device */
	uint64_t sizes[TASK_ARRAYS];
} TaskSpec;

static inline uint64_t
task_array_offset(const TaskSpec *spec, int array)
{
	uint64_t offset = ROUND_UP(sizeof(TaskSpec), KDS_ALIGNMENT);

	for (int earlier = 0; earlier < array; earlier++)
		offset += ROUND_UP(spec->sizes[earlier], KDS_ALIGNMENT);
	return offset;
}

/* What happened in one step. A depth is reported at its lookup. */
typedef struct StepReport
{
	uint64_t rows_in;
	uint64_t rows_out;
	uint64_t inner_rows;
	uint64_t candidates; /* that a tree gave */
	uint64_t rows_by_way[PROBE_WAYS];
	uint32_t partitions;
	uint32_t grid_cells;
	uint8_t table; /* a TableKind */
	bool has_tree;
	bool tree_was_resident;
	bool has_bloom;
	bool deletes;
	bool offered;
	bool filtered_early;
	bool bitmap_only;
} StepReport;

/* Followed by a StepReport for each step of the task. */
typedef struct TaskReport
{
	uint64_t build_nanoseconds;
	uint64_t kernel_nanoseconds;
	uint64_t launches;
	uint64_t devices;
	uint64_t peak_memory;
	uint64_t batches; /* of spilled inner sides and groups */
	uint64_t spill_memory;
	uint64_t spill_disk;
} TaskReport;

#endif
