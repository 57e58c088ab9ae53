#include "service/batch.h"

#include "protocol/channel.h"
#include "service/group_memo.h"
#include "service/offers.h"
#include "service/radix_probe.h"
#include "service/stages.h"
#include "service/support.h"
#include "service/team.h"

/* A warp drains its queues between most morsels, so they are long; a few each even out the load. */
#define MORSELS_A_WARP 2
#define MOST_MORSEL_ROWS 32768
#define MOST_ARGUMENT_CONSTANTS 32768
#define LEAST_FIRST_ROWS 65536
#define LEAST_ROWS_AN_ENTRY 16
#define LEAST_MEMO_ROWS 16384

/* Whether the bounds of a chunk's columns show that a leading filter rejects all its rows. */
static bool
chunk_is_excluded(const PipelineRun *run, Column *const *columns)
{
	for (const Stage *stage = run->stages; stage < run->stages + run->stage_count; stage++)
		if (stage->kind == STAGE_RANGE || stage->kind == STAGE_KEY_FILTER)
		{
			const KdsHeader *header = &columns[stage->column.column]->header;

			if (header->max < stage->low || header->min > stage->high)
				return true;
		}
		else if (stage->kind != STAGE_FILTER || stage->may_ask)
			break;
	return false;
}

/* Where the device can decide, a memo pays only if many rows share each entry. */
static bool
filters_by_entry(const PipelineRun *run, uint32_t stage)
{
	const Input *input = &run->batch.input;
	uint64_t entries = 0;

	if (run->stages[stage].kind != STAGE_FILTER ||
		!run->task->steps[run->states[stage].step].on_column)
		return false;
	for (uint32_t at = run->stages[stage].column.column; at < input->column_count;
		 at += run->spec->source_column_count)
		entries += input->columns[at]->header.entry_count;
	return entries > 0 && (run->stages[stage].may_ask ||
						   input_rows(input) >= LEAST_ROWS_AN_ENTRY * entries + LEAST_MEMO_ROWS);
}

/* Gives each filter on a string a word for every dictionary entry of every chunk. */
static bool
allocate_memos(PipelineRun *run)
{
	Batch *batch = &run->batch;
	uint32_t width = run->spec->source_column_count;
	bool by_entry[MAX_STAGES] = {0};
	uint64_t words = 0;

	for (uint32_t stage = 0; stage < run->stage_count; stage++)
		by_entry[stage] = filters_by_entry(run, stage);
	batch->memo_offsets = host_allocate(batch->input.chunk_count + 1, sizeof(uint32_t));
	for (uint32_t chunk = 0; chunk < batch->input.chunk_count; chunk++)
	{
		Column *const *columns = batch->input.columns + (size_t) chunk * width;
		uint32_t entries = 0;

		for (uint32_t stage = 0; stage < run->stage_count; stage++)
			if (by_entry[stage])
				entries =
					GREATER(entries, columns[run->stages[stage].column.column]->header.entry_count);
		words += entries + 1;
		batch->memo_offsets[chunk + 1] = words;
	}
	for (uint32_t stage = 0; words < INT32_MAX && stage < run->stage_count; stage++)
		if (by_entry[stage] && (run->stages[stage].memo = memory_allocate_zeros(
									&run->memory, words * sizeof(uint32_t), PASSING)) == NULL)
			return false;
	return true;
}

/* Strings of inner sides and of pinned columns outlive the sink, which then keeps their address. */
static void
choose_copied_strings(PipelineRun *run)
{
	const Task *task = run->task;
	const StepSpec *sink = &task->steps[run->spec->steps.first + run->spec->steps.count - 1];
	Output *outputs = task->outputs + run->spec->outputs.first;

	for (uint32_t at = 0; run->spec->sink != SINK_RESULT && at < run->spec->outputs.count; at++)
	{
		ColumnId from = outputs[at].from;
		bool computed = from.relation == IN_REGISTER;

		/* A register that was last loaded from a column holds just that column. */
		for (uint32_t op = sink->ops.count; computed && !sink->may_ask && op-- > 0;)
		{
			const Op *last = &task->ops[sink->ops.first + op];

			if (last->result != from.column)
				continue;
			computed = last->code != OP_COLUMN;
			from = last->column;
			break;
		}
		outputs[at].copied =
			outputs[at].from.kind == VALUE_BYTES &&
			(computed || (from.relation == SOURCE_RELATION && run->batch.input.transient));
	}
}

static bool
reserve_sink(PipelineRun *run, uint64_t rows)
{
	RowStore *store = &run->store;
	uint64_t row_size;

	if (run->spec->sink == SINK_GROUPS)
		return groups_reserve_heap(&run->groups);
	if (run->spec->sink != SINK_INNER_SIDE || store->capacity > 0)
		return true;
	row_size = row_store_row_size(store);
	rows =
		LESSER(rows, (uint64_t) LESSER(2 * run->spec->expected_rows, INT32_MAX) + LEAST_FIRST_ROWS);
	return row_store_reserve(store, budget_share(&run->task->budget, rows * row_size) / row_size);
}

static uint64_t
most_warps(const PipelineRun *run)
{
	uint64_t affordable = run->task->budget.limit / 4 / (run->context_words * sizeof(uint32_t));

	return LESSER(device.max_warps, GREATER(affordable, 1));
}

/* Gives the warps new contexts for the batch's morsels. */
static bool
open_phase(PipelineRun *run)
{
	Batch *batch = &run->batch;

	memory_release(&run->memory, batch->contexts);
	batch->warp_count = LESSER(most_warps(run), batch->morsel_count);
	batch->contexts = memory_allocate(
		&run->memory, (uint64_t) batch->warp_count * run->context_words * sizeof(uint32_t),
		PASSING);
	batch->resumes = false;
	run->status.claimed_morsels = 0;
	return batch->contexts != NULL && offers_open(run);
}

/* Cuts the ranges into morsels, and prepares the sink. */
static bool
open_ranges(PipelineRun *run)
{
	Batch *batch = &run->batch;
	uint32_t least = GREATER(device.least_morsel_rows / run->fan_out, 1);
	uint64_t rows = input_rows(&batch->input);
	uint64_t morsels;

	if (rows == 0)
	{
		batch_close(run);
		return true;
	}
	/* Each range ends in a short morsel, and one morsel too many costs all warps a turn. */
	morsels = GREATER(most_warps(run) * MORSELS_A_WARP, 2 * (uint64_t) batch->input.range_count) -
			  batch->input.range_count + 1;
	batch->morsel_rows = LESSER(GREATER((rows - 1) / morsels + 1, least), MOST_MORSEL_ROWS);
	if (batch->morsel_rows >= device.tile_rows)
		batch->morsel_rows = ROUND_UP(batch->morsel_rows, device.tile_rows);
	batch->morsel_count = input_cut(&batch->input, batch->morsel_rows);
	batch->open = true;
	choose_copied_strings(run);
	return open_phase(run) && reserve_sink(run, rows) && group_memo_consider(run, rows);
}

bool
batch_open_input(PipelineRun *run, Input input)
{
	Batch *batch = &run->batch;
	uint32_t width = run->spec->source_column_count;
	uint32_t kept = 0;

	for (uint32_t at = 0; at < input.range_count; at++)
	{
		SourceRange range = input.ranges[at];

		run->source_rows += range.end_row - range.first_row;
		if (!chunk_is_excluded(run, input.columns + (size_t) range.chunk * width))
			input.ranges[kept++] = range;
	}
	input.range_count = kept;
	*batch = (Batch){.input = input, .unmatched_of = NO_STAGE_INDEX};
	batch->columns = host_allocate(input.column_count, sizeof(KdsColumn));
	for (uint32_t column = 0; column < input.column_count; column++)
		batch->columns[column] = input.columns[column]->data;
	return allocate_memos(run) && radix_probe_consider(run) && open_ranges(run);
}

/* A batch of one chunk whose columns belong to something else. */
static bool
open_rows(PipelineRun *run, const KdsColumn *columns, Span rows, int unmatched_of)
{
	Batch *batch = &run->batch;
	size_t width = run->spec->source_column_count;

	/* An inner side can be kept for longer than the groups. */
	*batch = (Batch){.input.transient = columns != NULL, .unmatched_of = unmatched_of};
	batch->columns = columns != NULL ? host_duplicate(columns, width * sizeof(KdsColumn))
									 : host_allocate(width, sizeof(KdsColumn));
	batch->memo_offsets = host_allocate(2, sizeof(uint32_t));
	input_add_chunk(&batch->input, NULL, 0);
	input_add_range(&batch->input, rows.first, rows.first + rows.count);
	return open_ranges(run);
}

bool
batch_open_groups(PipelineRun *run, const Groups *groups)
{
	run->source_rows = groups_count(groups);
	return open_rows(run, groups->columns, (Span){0, groups_count(groups)}, NO_STAGE_INDEX);
}

bool
batch_open_unmatched(PipelineRun *run, uint32_t stage, Span rows)
{
	return open_rows(run, NULL, rows, (int) stage);
}

uint64_t
batch_unread_rows(const PipelineRun *run)
{
	const Batch *batch = &run->batch;

	if (batch->phase != PHASE_SOURCE || batch->unmatched_of != NO_STAGE_INDEX)
		return 0;
	return (batch->morsel_count - LESSER(run->status.claimed_morsels, batch->morsel_count)) *
		   batch->morsel_rows;
}

void
batch_drop_answers(PipelineRun *run, uint32_t stage)
{
	Inquiry *inquiry = &run->stages[stage].inquiry;
	Column **answers = run->states[stage].answers;

	for (int column = 0; answers != NULL && column <= run->stages[stage].result_count; column++)
		column_release(run->task->budget.stream, answers[column]);
	free(answers);
	run->states[stage].answers = NULL;
	inquiry->first_answer = (inquiry->first_answer + inquiry->answer_count) & TICKET_MASK;
	inquiry->answer_count = 0;
}

/* Holding cached columns also stops this query from evicting what it has just read. */
void
batch_end_input(PipelineRun *run, Input *input)
{
	if (!input->transient)
	{
		for (uint32_t column = 0; column < input->column_count; column++)
			APPEND(run->pinned, run->pinned_count, input->columns[column]);
		input->column_count = 0;
	}
	input_clear(run->task->budget.stream, input);
}

void
batch_close(PipelineRun *run)
{
	Batch *batch = &run->batch;

	for (uint32_t stage = 0; stage < run->stage_count; stage++)
	{
		memory_release(&run->memory, run->stages[stage].memo);
		run->stages[stage].memo = NULL;
		batch_drop_answers(run, stage);
	}
	batch_end_input(run, &batch->input);
	memory_release(&run->memory, batch->contexts);
	memory_release(&run->memory, batch->partitioned);
	memory_release(&run->memory, batch->found);
	offers_close(run);
	free(batch->columns);
	free(batch->memo_offsets);
	*batch = (Batch){0};
}

static void
describe_stage(const PipelineRun *run, uint32_t at, Pipeline *pipeline, Stage *stage)
{
	const Task *task = run->task;
	const StageState *state = &run->states[at];
	Arguments *arguments = task->arguments;

	stage->ops = arguments_put(arguments, task->ops + task->steps[state->step].ops.first,
							   stage->op_count * sizeof(Op));
	if (stage->kind == STAGE_LOOKUP)
	{
		const RowStore *inner = &stage_inner_side(run, at)->store;

		pipeline->relations[stage->relation] =
			arguments_put(arguments, inner->columns, inner->column_count * sizeof(KdsColumn));
		stage->table.found = at == run->batch.found_stage ? run->batch.found : NULL;
	}
	stage->table.columns = pipeline->relations[stage->relation];
	stage->loop.steps =
		arguments_put(arguments, state->loop_steps, stage->loop.step_count * sizeof(LoopStep));
	if (stage->may_ask)
		row_store_describe(&state->questions, arguments, &stage->inquiry.questions);
	if (state->answers != NULL)
	{
		KdsColumn answers[MAX_REGISTERS + 1];

		for (int column = 0; column <= stage->result_count; column++)
			answers[column] = state->answers[column]->data;
		stage->inquiry.answers =
			arguments_put(arguments, answers, (stage->result_count + 1) * sizeof(KdsColumn));
	}
}

static const Pipeline *
gather_arguments(PipelineRun *run)
{
	const Task *task = run->task;
	const Batch *batch = &run->batch;
	Arguments *arguments = task->arguments;
	bool groups = run->spec->sink == SINK_GROUPS;
	size_t source_columns = (size_t) batch->input.chunk_count * run->spec->source_column_count;
	Pipeline pipeline = {.contexts = batch->contexts,
						 .stage_count = run->stage_count,
						 .source_column_count = run->spec->source_column_count,
						 .range_count = batch->input.range_count,
						 .morsel_count = batch->morsel_count,
						 .morsel_rows = batch->morsel_rows,
						 .warp_count = batch->warp_count,
						 .context_words = run->context_words,
						 .slice_microseconds = queue_slice_microseconds(&device_queue),
						 .resumes = batch->resumes,
						 .phase = batch->phase,
						 .offers = batch->offers.offers,
						 .new_offers = batch->new_offers};

	arguments_begin(arguments);
	pipeline.status =
		arguments_mirror(arguments, &run->status,
						 offsetof(PipelineStatus, rows_out) + run->stage_count * sizeof(uint64_t));
	if (groups)
		pipeline.groups = groups_mirror(&run->groups, arguments);
	else
		pipeline.store = row_store_mirror(&run->store, arguments);
	for (uint32_t at = 0; at < run->stage_count; at++)
		if (run->stages[at].may_ask)
			run->stages[at].inquiry.questions =
				row_store_mirror(&run->states[at].questions, arguments);

	if (groups)
		groups_describe(&run->groups, arguments, &pipeline.groups);
	else
		row_store_describe(&run->store, arguments, &pipeline.store);
	if (run->spec->sink == SINK_RESULT)
		pipeline.bound = task->bound;
	pipeline.store.bounds_key = run->spec->key_count == 1;
	for (uint32_t at = 0; at < run->stage_count; at++)
		describe_stage(run, at, &pipeline, &run->stages[at]);
	if (batch->unmatched_of == NO_STAGE_INDEX)
		pipeline.leading_filters = stages_leading_filters(run);
	else
	{
		pipeline.entry_stage = batch->unmatched_of + 1;
		pipeline.entry_relation = run->stages[batch->unmatched_of].relation;
		pipeline.entry_matched = run->stages[batch->unmatched_of].table.matched;
	}
	pipeline.stages = arguments_put(arguments, run->stages, run->stage_count * sizeof(Stage));
	pipeline.constants =
		task->device_constants != NULL
			? task->device_constants
			: arguments_put(arguments, task->constants, task->spec->sizes[ARRAY_CONSTANTS]);
	pipeline.ranges = arguments_put(arguments, batch->input.ranges,
									batch->input.range_count * sizeof(SourceRange));
	if (batch->phase != PHASE_SOURCE)
	{
		pipeline.ranges = batch->offers.ranges;
		pipeline.range_count = batch->offer_count;
	}
	pipeline.memo_offsets = arguments_put(arguments, batch->memo_offsets,
										  (batch->input.chunk_count + 1) * sizeof(uint32_t));
	pipeline.relations[SOURCE_RELATION] =
		arguments_put(arguments, batch->columns, source_columns * sizeof(KdsColumn));
	return arguments_put(arguments, &pipeline, sizeof(pipeline));
}

/* Few constants travel with each launch, which saves an allocation. A long IN list travels once. */
static bool
upload_constants(Task *task)
{
	uint64_t size = task->spec->sizes[ARRAY_CONSTANTS];

	if (size <= MOST_ARGUMENT_CONSTANTS || task->device_constants != NULL)
		return true;
	if ((task->device_constants = device_allocate(task->budget.stream, size)) == NULL)
		return budget_fail(&task->budget, FAILURE_DEVICE_MEMORY);
	device.copy(task->budget.stream, task->device_constants, task->constants, size);
	return true;
}

bool
batch_launch(PipelineRun *run)
{
	Task *task = run->task;
	const Pipeline *pipeline;
	Sent sent;

	if (!upload_constants(task))
		return false;
	queue_yield(task->budget.stream->ticket);
	run->status.suspended_warps = 0;
	do
		pipeline = gather_arguments(run);
	while ((sent = arguments_send(task->arguments)) == ARGUMENTS_AGAIN);
	if (sent != ARGUMENTS_SENT)
		return budget_fail(&task->budget, FAILURE_DEVICE_MEMORY);
	device.run_pipeline(task->budget.stream, pipeline, run->batch.warp_count);
	if (!team_wait(task))
		return false;
	arguments_collect(task->arguments);

	task->report.launches++;
	run->batch.resumes = true;
	if (run->status.suspended_warps > 0)
		return true;
	if (offers_next_phase(run))
		return open_phase(run);
	batch_close(run);
	return true;
}
