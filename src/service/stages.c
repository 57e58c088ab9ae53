#include "service/stages.h"

#include "service/hoist.h"
#include "service/join_table.h"
#include "service/loop_program.h"
#include "service/support.h"

#define REPEATED_KEY_FAN_OUT 32

static uint64_t
column_slot(ColumnId column)
{
	return column.relation == IN_REGISTER ? 0 : SLOT_BIT(column.relation);
}

static uint64_t
outputs_slots(const Task *task, Span outputs)
{
	uint64_t slots = 0;

	for (uint32_t at = 0; at < outputs.count; at++)
		slots |= column_slot(task->outputs[outputs.first + at].from);
	return slots;
}

/* The relations that a step reads. */
static uint64_t
step_slots(const PipelineRun *run, const StepSpec *step)
{
	const Task *task = run->task;
	uint64_t slots = outputs_slots(task, step->questions);

	if (step->kind == STAGE_RANGE)
		slots |= column_slot(step->column);
	if (step->kind == STAGE_STORE)
		slots |= outputs_slots(task, run->spec->outputs);
	for (uint32_t at = 0; at < step->ops.count; at++)
		if (task->ops[step->ops.first + at].code == OP_COLUMN)
			slots |= column_slot(task->ops[step->ops.first + at].column);
	return slots;
}

static void
insert_stage(PipelineRun *run, uint32_t at, Stage stage, uint32_t step)
{
	for (uint32_t later = run->stage_count++; later > at; later--)
	{
		run->stages[later] = run->stages[later - 1];
		run->states[later] = run->states[later - 1];
	}
	run->stages[at] = stage;
	run->states[at] = (StageState){.step = step};
}

static Stage
stage_of_step(const StepSpec *step)
{
	return (Stage){.kind = step->kind,
				   .join = step->join,
				   .relation = step->relation,
				   .result_count = step->result_count,
				   .may_ask = step->may_ask,
				   .column = step->column,
				   .op_count = step->ops.count,
				   .low = step->low,
				   .high = step->high};
}

static bool
filters_by_keys(const Stage *stage)
{
	return stage->kind == STAGE_KEY_FILTER || stage->kind == STAGE_BLOOM;
}

/* Whether a filter by a depth's keys should follow a stage that it could precede. */
static bool
filter_yields(const PipelineRun *run, uint32_t at, StageKind kind, const PipelineRun *inner)
{
	const Stage *other = &run->stages[at];

	/* Only a match's own queue carries the candidates, so nothing may part it from its lookup. */
	if (!filters_by_keys(other))
		return other->kind == STAGE_MATCH || other->kind == STAGE_RANGE;
	if (other->kind != kind)
		return kind == STAGE_BLOOM;
	return join_table_selectivity(stage_inner_side(run, at)) <= join_table_selectivity(inner);
}

/*
 * A filter by a depth's keys goes as early as it can: not before they exist, nor before a stage
 * that can raise an error or mark inner rows, and after the filters that are cheaper or more
 * selective.
 */
static uint32_t
filter_place(const PipelineRun *run, StageKind kind, const StepSpec *lookup)
{
	uint64_t slots = step_slots(run, lookup);
	uint32_t at = run->stage_count;

	for (; at > 0; at--)
	{
		const Stage *earlier = &run->stages[at - 1];
		bool is_depth = earlier->kind == STAGE_LOOKUP || earlier->kind == STAGE_MATCH;

		if (earlier->may_ask || (is_depth && ((slots & SLOT_BIT(earlier->relation)) != 0 ||
											  join_marks_inner(earlier->join))))
			break;
	}
	while (at < run->stage_count && filter_yields(run, at, kind, run->task->runs[lookup->inner]))
		at++;
	return at;
}

static void
push_bitmap_filter(PipelineRun *run, uint32_t index, const JoinTable *table)
{
	const StepSpec *step = &run->task->steps[index];

	insert_stage(run, filter_place(run, STAGE_KEY_FILTER, step),
				 (Stage){.kind = STAGE_KEY_FILTER,
						 .column = step->column,
						 .low = table->low,
						 .high = table->low + (int64_t) (table->range - 1),
						 .table = {.bitmap = table->bitmap}},
				 index);
}

/* By the inner side of another pipeline's depth. */
static void
plan_pruning(PipelineRun *run, uint32_t index)
{
	const StepSpec *step = &run->task->steps[index];
	const PipelineRun *inner = run->task->runs[step->inner];
	Stage filter = stage_of_step(step);

	if (join_table_selectivity(inner) >= SELECTIVE)
		return;
	filter.kind = STAGE_BLOOM;
	filter.table = inner->table;
	if (inner->table.kind == TABLE_DIRECT)
		push_bitmap_filter(run, index, &inner->table);
	else if (inner->table.bloom != NULL)
		insert_stage(run, filter_place(run, STAGE_BLOOM, step), filter, index);
}

/* Where it would come just before the lookup, that reads the Bloom words itself. */
static void
push_bloom_filter(PipelineRun *run, uint32_t index, Stage *lookup)
{
	uint32_t at = filter_place(run, STAGE_BLOOM, &run->task->steps[index]);
	Stage filter = *lookup;

	if (at == run->stage_count)
		return;
	filter.kind = STAGE_BLOOM;
	filter.table.matched = filter.table.claims = NULL;
	lookup->table.bloom = NULL;
	insert_stage(run, at, filter, index);
}

/* The inner side's table, with what this scan needs to mark its rows and delete its keys. */
static bool
take_table(PipelineRun *run, PipelineRun *inner, JoinKind join, JoinTable *table)
{
	join_table_restore(inner);
	inner->table.deletes = join_returns_only_inner(join) && inner->table.slots != NULL &&
						   !inner->spec->kept && inner->resident == NULL;
	*table = inner->table;
	if (join_marks_inner(join) &&
		(table->matched =
			 memory_allocate_zeros(&run->memory, join_table_marks_size(table), CHARGED)) == NULL)
		return false;
	return !join_returns_only_inner(join) || table->repeats == NULL ||
		   (table->claims = memory_allocate_zeros(&run->memory, table->rows * sizeof(uint32_t),
												  CHARGED)) != NULL;
}

static bool
plan_depth(PipelineRun *run, uint32_t index, uint64_t slots_read)
{
	const StepSpec *step = &run->task->steps[index];
	PipelineRun *inner = run->task->runs[step->inner];
	Stage lookup = stage_of_step(step);
	Stage match = stage_of_step(step + 1);
	JoinTable table = inner->table;
	bool repeats = table.kind == TABLE_LOOP ? table.rows > 1 : table.list != NULL;
	bool drops_misses = !join_keeps_unmatched_outer(step->join);
	bool selective = drops_misses && join_table_selectivity(inner) < SELECTIVE;
	bool has_bitmap = table.kind == TABLE_DIRECT && step->on_column;
	bool bitmap_suffices;

	if (!inner->finished)
		return budget_fail(&run->task->budget, FAILURE_PROTOCOL);
	if (!take_table(run, inner, step->join, &table))
		return false;
	lookup.table = match.table = table;
	if (table.tree.nodes == NULL && inner->spec->tree.reaches > 0 && !step->may_ask)
		lookup.op_count = step->key_ops;
	match.invariant_ops =
		hoist_invariants(run->task->ops + step[1].ops.first, match.op_count, match.relation);
	lookup.decides = match.result_count == 0 && (!repeats || join_tests_existence(step->join));
	bitmap_suffices = has_bitmap && drops_misses && lookup.decides && table.matched == NULL &&
					  (slots_read & SLOT_BIT(step->relation)) == 0;

	if (bitmap_suffices || (has_bitmap && selective))
		push_bitmap_filter(run, index, &table);
	else if (table.bloom != NULL && selective && !step->may_ask)
		push_bloom_filter(run, index, &lookup);
	if (!bitmap_suffices)
		insert_stage(run, run->stage_count, lookup, index);
	if (!lookup.decides)
		insert_stage(run, run->stage_count, match, index + 1);
	if (!lookup.decides && table.kind == TABLE_LOOP && table.tree.nodes == NULL)
		run->states[run->stage_count - 1].loop_steps =
			loop_program_translate(&run->stages[run->stage_count - 1],
								   run->task->ops + step[1].ops.first, inner->store.columns);
	if (!lookup.decides && repeats)
		run->fan_out =
			GREATER(run->fan_out, table.kind == TABLE_LOOP ? table.rows : REPEATED_KEY_FAN_OUT);
	return true;
}

uint32_t
stages_leading_filters(const PipelineRun *run)
{
	uint32_t count = 0;

	while (count < MAX_LEADING_FILTERS &&
		   (run->stages[count].kind == STAGE_RANGE || run->stages[count].kind == STAGE_KEY_FILTER))
		count++;
	return count;
}

/* A queue carries only the row numbers that are known before its stage and read at or after it. */
static void
lay_out_queues(PipelineRun *run)
{
	uint32_t leading = stages_leading_filters(run);
	uint64_t wanted = 0;

	run->context_words = CONTEXT_HEAD_WORDS;
	for (uint32_t at = run->stage_count; at-- > 0;)
	{
		Stage *stage = &run->stages[at];

		wanted |= stage->kind == STAGE_KEY_FILTER
					  ? column_slot(stage->column)
					  : step_slots(run, &run->task->steps[run->states[at].step]);
		if (stage->kind == STAGE_LOOKUP || stage->kind == STAGE_MATCH)
			wanted &= ~SLOT_BIT(stage->relation);
		stage->carried = wanted;
		if (stage->kind == STAGE_MATCH)
			stage->carried |= SLOT_BIT(SLOT_CURSOR) | SLOT_BIT(SLOT_END) | SLOT_BIT(SLOT_MATCHED);
		if (stage->kind == STAGE_MATCH && stage->table.tree.nodes != NULL)
			stage->carried |=
				SLOT_BIT(SLOT_REACHES + 2 * stage->table.tree.reaches) - SLOT_BIT(SLOT_TRIED);
		if (stage->kind == STAGE_MATCH && stage->table.tree.grid.cells != NULL)
			stage->carried |= SLOT_BIT(SLOT_CELL) | SLOT_BIT(SLOT_LISTED);
		if (stage->may_ask)
			stage->carried |= SLOT_BIT(SLOT_TICKET);
		stage->queue = run->context_words;
		stage->queue_rows =
			device.tile_rows + (at <= leading ? device.span_rows : device.tile_rows);
		run->context_words += __builtin_popcountll(stage->carried) * stage->queue_rows;
	}
}

double
stages_selectivity(const PipelineRun *run)
{
	double share = 1;

	for (uint32_t at = 0; at < run->stage_count; at++)
		if (filters_by_keys(&run->stages[at]))
			share *= join_table_selectivity(stage_inner_side(run, at));
	return share;
}

bool
stages_plan(PipelineRun *run)
{
	const Task *task = run->task;
	Span steps = run->spec->steps;
	uint64_t slots_read = 0;

	run->fan_out = 1;
	run->stages = host_allocate(steps.count + MAX_DEPTHS, sizeof(Stage));
	run->states = host_allocate(steps.count + MAX_DEPTHS, sizeof(StageState));
	for (uint32_t index = steps.first; index < steps.first + steps.count; index++)
		slots_read |= step_slots(run, &task->steps[index]);
	for (uint32_t index = steps.first; index < steps.first + steps.count; index++)
		if (task->steps[index].kind == STAGE_KEY_FILTER)
			plan_pruning(run, index);
		else if (task->steps[index].kind != STAGE_LOOKUP)
			insert_stage(run, run->stage_count, stage_of_step(&task->steps[index]), index);
		else if (!plan_depth(run, index++, slots_read))
			return false;
	lay_out_queues(run);

	for (uint32_t at = 0; at < run->stage_count; at++)
	{
		Span questions = task->steps[run->states[at].step].questions;

		if (run->stages[at].may_ask)
			row_store_init(&run->states[at].questions, &run->memory,
						   task->outputs + questions.first, questions.count, true);
	}
	return true;
}

void
stages_report(const PipelineRun *run, StepReport *reports)
{
	if (run->spec->kept || run->was_recalled)
		return;
	for (uint32_t at = 0; at < run->stage_count; at++)
	{
		const Stage *stage = &run->stages[at];
		StepReport *report = &reports[run->states[at].step - (stage->kind == STAGE_MATCH)];

		if (stage->kind != STAGE_MATCH && !report->filtered_early)
			report->rows_in = at == 0 ? run->source_rows : run->status.rows_out[at - 1];
		report->rows_out = run->status.rows_out[at];
		report->offered |= run->states[at].offered;
		if (filters_by_keys(stage) || stage->kind == STAGE_LOOKUP)
		{
			const JoinTable *table = &stage_inner_side(run, at)->table;

			report->inner_rows = table->rows;
			report->table = table->kind;
			report->has_tree = table->tree.nodes != NULL;
			report->tree_was_resident = stage_inner_side(run, at)->was_recalled;
			report->candidates = report->has_tree ? run->status.rows_out[at] : 0;
			report->grid_cells = table->tree.grid.cell_count;
			report->partitions = table->partitions;
			report->has_bloom = table->bloom != NULL;
			report->deletes = table->deletes;
			report->bitmap_only = stage->kind == STAGE_KEY_FILTER;
			report->filtered_early |= filters_by_keys(stage);
			memcpy(report->rows_by_way, run->states[at].rows_by_way, sizeof(report->rows_by_way));
		}
	}
}
