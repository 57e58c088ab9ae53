#include "service/radix_probe.h"

#include "service/join_table.h"
#include "service/radix.h"
#include "service/stages.h"
#include "service/support.h"

/* With fewer source rows to an inner row, most of what is loaded into shared memory goes unused. */
#define MOST_INNER_ROWS_A_ROW 4
/* A query that stops early should not wait for much more than the build. */
#define MOST_RETURNED_ROWS_AN_INNER_ROW 16
#define LEAST_SHARE_THAT_ARRIVES 0.5

/* Whether a lookup's keys are plain columns of the source. */
static bool
find_key_columns(const PipelineRun *run, uint32_t at, uint16_t *keys)
{
	const Stage *stage = &run->stages[at];
	const Op *ops = run->task->ops + run->task->steps[run->states[at].step].ops.first;

	if (stage->op_count != stage->table.key_count)
		return false;
	for (uint32_t key = 0; key < stage->op_count; key++)
	{
		if (ops[key].code != OP_COLUMN || ops[key].result != key ||
			ops[key].column.relation != SOURCE_RELATION)
			return false;
		keys[key] = ops[key].column.column;
	}
	return true;
}

/* The first lookup in a radix table that most rows will reach, or NO_STAGE_INDEX. */
static int
choose_stage(const PipelineRun *run, uint16_t *keys)
{
	double share = 1;

	/* The copy has no dictionaries. */
	for (uint32_t at = 0; at < run->stage_count; at++)
		if (run->stages[at].memo != NULL)
			return NO_STAGE_INDEX;
	for (uint32_t at = 0; at < run->stage_count && share >= LEAST_SHARE_THAT_ARRIVES; at++)
	{
		const Stage *stage = &run->stages[at];

		if (stage->kind == STAGE_RANGE || stage->kind == STAGE_FILTER)
			break;
		if (stage->kind == STAGE_LOOKUP && stage->table.kind == TABLE_RADIX &&

			find_key_columns(run, at, keys))
			return (int) at;
		if (stage->kind == STAGE_KEY_FILTER || stage->kind == STAGE_BLOOM)
			share *= join_table_selectivity(stage_inner_side(run, at));
	}
	return NO_STAGE_INDEX;
}

/* The narrowest form that holds a column of every chunk. Only whether it has `nulls` counts. */
static KdsColumn
common_form(const Input *input, uint32_t column, uint32_t width)
{
	KdsColumn form = {.base = INT64_MAX};
	int64_t max = INT64_MIN;

	for (uint32_t chunk = 0; chunk < input->chunk_count; chunk++)
	{
		const Column *part = input->columns[(size_t) chunk * width + column];

		form.width = GREATER(form.width, part->header.kind == VALUE_BYTES ? sizeof(uint64_t)
																		  : part->header.width);
		form.base = LESSER(form.base, part->header.min);
		max = GREATER(max, part->header.max);
		if (part->header.has_nulls)
			form.nulls = part->data.nulls;
	}
	while (form.width < 8 && ((uint64_t) max - (uint64_t) form.base) >> (8 * form.width) != 0)
		form.width = GREATER(2 * form.width, 1);
	return form;
}

static bool
probe(RadixSort *sort, uint32_t at)
{
	PipelineRun *run = sort->run;
	Arguments *arguments = run->task->arguments;
	const RowStore *inner = &stage_inner_side(run, at)->store;
	RadixProbe launch = {.table = *sort->table};
	Sent sent;

	run->batch.found_stage = at;
	launch.found = run->batch.found =
		memory_allocate(&run->memory, sort->row_count * sizeof(uint32_t), CHARGED);
	if (launch.found == NULL)
		return false;
	do
	{
		arguments_begin(arguments);
		launch.rows_by_way = arguments_mirror(arguments, run->states[at].rows_by_way,
											  sizeof(run->states[at].rows_by_way));
		launch.from = radix_describe(arguments, sort->rows, 1);
		launch.table.columns =
			arguments_put(arguments, inner->columns, launch.table.key_count * sizeof(KdsColumn));
	} while ((sent = arguments_send(arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(&run->task->budget, FAILURE_DEVICE_MEMORY);
	device_run_items(arguments->stream, (ItemLaunch){.kernel = KERNEL_RADIX_PROBE, .probe = launch},
					 blocks_for(sort->row_count));
	arguments_collect(arguments);
	return true;
}

/* The batch keeps its chunks, since the copy's strings lie in them. */
static bool
partition_and_probe(RadixSort *sort, uint32_t at)
{
	PipelineRun *run = sort->run;
	Batch *batch = &run->batch;
	uint32_t width = sort->rows.column_count;
	void *blocks[2];
	int kept;

	for (int copy = 0; copy < 2; copy++)
		if ((blocks[copy] = radix_allocate_copy(&run->memory, sort->copies[copy], width,
												sort->row_count)) == NULL)
			return false;
	if (!radix_sort(sort))
		return false;
	kept = sort->rows.columns == sort->copies[1];
	batch->partitioned = blocks[kept];
	memory_release(&run->memory, blocks[1 - kept]);
	if (!probe(sort, at))
		return false;
	radix_sort_end(sort);
	memcpy(batch->columns, sort->rows.columns, width * sizeof(KdsColumn));
	batch->input.ranges[0] = sort->whole;
	batch->input.range_count = 1;
	return true;
}

static bool
is_worth_partitioning(const PipelineRun *run, const JoinTable *table, uint64_t rows)
{
	return rows > 0 && rows <= INT32_MAX && rows * MOST_INNER_ROWS_A_ROW >= table->rows &&
		   (run->spec->sink != SINK_RESULT ||
			rows <= (uint64_t) GREATER(table->rows, device.radix_rows) *
						MOST_RETURNED_ROWS_AN_INNER_ROW);
}

bool
radix_probe_consider(PipelineRun *run)
{
	Input *input = &run->batch.input;
	uint32_t width = run->spec->source_column_count;
	RadixSort sort = {.run = run,
					  .rows = {.columns = run->batch.columns,
							   .ranges = input->ranges,
							   .range_count = input->range_count,
							   .column_count = width},
					  .chunk_count = input->chunk_count};
	int at = choose_stage(run, sort.rows.keys);
	uint64_t rows = input_rows(input);
	bool going = true;

	if (at == NO_STAGE_INDEX || !is_worth_partitioning(run, &run->stages[at].table, rows))
		return true;
	sort.table = &run->stages[at].table;
	sort.row_count = rows;
	sort.copies[0] = host_allocate(2 * (size_t) width, sizeof(KdsColumn));
	sort.copies[1] = sort.copies[0] + width;
	for (uint32_t column = 0; column < width; column++)
		sort.copies[0][column] = sort.copies[1][column] = common_form(input, column, width);
	if (2 * radix_copy_size(sort.copies[0], width, rows) <= budget_room(&run->task->budget))
	{
		input_cut(input, BLOCK_ROWS);
		going = partition_and_probe(&sort, at);
	}
	free(sort.copies[0]);
	return going;
}
