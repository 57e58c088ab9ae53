#include "service/stages.h"

#include "service/hoist.h"
#include "service/loop_program.h"
#include "service/support.h"

/* A key filter that passes more of its rows than this is not worth a stage of its own. */
#define SELECTIVE 0.7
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

/* The share of an inner side's source that reached its table, as a guess at the share of hits. */
static double
selectivity(const PipelineRun *inner)
{
	return (double) inner->table.rows / (double) GREATER(inner->source_rows, 1);
}

/*
 * A key filter goes as early as it can: not before its column exists, nor before a stage that can
 * raise an error or mark inner rows, and after the filters that are cheaper or more selective.
 */
static uint32_t
key_filter_place(const PipelineRun *run, ColumnId key, const PipelineRun *inner)
{
	uint32_t at = run->stage_count;

	for (; at > 0; at--)
	{
		const Stage *earlier = &run->stages[at - 1];
		bool is_depth = earlier->kind == STAGE_LOOKUP || earlier->kind == STAGE_MATCH;

		if (earlier->may_ask ||
			(is_depth && (earlier->relation == key.relation || join_marks_inner(earlier->join))))
			break;
	}
	/* Only a match's own queue carries the candidates, so nothing may part it from its lookup. */
	while (at < run->stage_count &&
		   (run->stages[at].kind == STAGE_MATCH || run->stages[at].kind == STAGE_RANGE ||
			(run->stages[at].kind == STAGE_KEY_FILTER &&
			 selectivity(stage_inner_side(run, at)) <= selectivity(inner))))
		at++;
	return at;
}

static bool
plan_depth(PipelineRun *run, uint32_t index, uint64_t slots_read)
{
	const StepSpec *step = &run->task->steps[index];
	const PipelineRun *inner = run->task->runs[step->inner];
	Stage lookup = stage_of_step(step);
	Stage match = stage_of_step(step + 1);
	JoinTable table = inner->table;
	bool repeats = table.kind == TABLE_LOOP ? table.rows > 1 : table.list != NULL;
	bool may_filter =
		table.kind == TABLE_DIRECT && step->on_column && !join_keeps_unmatched_outer(step->join);
	bool bitmap_suffices;

	if (!inner->finished)
		return budget_fail(&run->task->budget, FAILURE_PROTOCOL);
	if (join_marks_inner(step->join) &&
		(table.matched = memory_allocate_zeros(&run->memory, table.rows, CHARGED)) == NULL)
		return false;
	lookup.table = match.table = table;
	match.invariant_ops =
		hoist_invariants(run->task->ops + step[1].ops.first, match.op_count, match.relation);
	lookup.decides = match.result_count == 0 && (!repeats || join_tests_existence(step->join));
	bitmap_suffices = may_filter && lookup.decides && table.matched == NULL &&
					  (slots_read & SLOT_BIT(step->relation)) == 0;

	if (bitmap_suffices || (may_filter && selectivity(inner) < SELECTIVE))
		insert_stage(run, key_filter_place(run, step->column, inner),
					 (Stage){.kind = STAGE_KEY_FILTER,
							 .column = step->column,
							 .low = table.low,
							 .high = table.low + (int64_t) (table.size - 1),
							 .table = {.bitmap = table.bitmap}},
					 index);
	if (!bitmap_suffices)
		insert_stage(run, run->stage_count, lookup, index);
	if (!lookup.decides)
		insert_stage(run, run->stage_count, match, index + 1);
	if (!lookup.decides && table.kind == TABLE_LOOP)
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
		if (run->stages[at].kind == STAGE_KEY_FILTER)
			share *= selectivity(stage_inner_side(run, at));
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
		if (task->steps[index].kind != STAGE_LOOKUP)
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
	if (run->spec->kept)
		return;
	for (uint32_t at = 0; at < run->stage_count; at++)
	{
		const Stage *stage = &run->stages[at];
		StepReport *report = &reports[run->states[at].step - (stage->kind == STAGE_MATCH)];

		if (stage->kind != STAGE_MATCH && !report->filtered_early)
			report->rows_in = at == 0 ? run->source_rows : run->status.rows_out[at - 1];
		report->rows_out = run->status.rows_out[at];
		if (stage->kind == STAGE_KEY_FILTER || stage->kind == STAGE_LOOKUP)
		{
			report->inner_rows = stage_inner_side(run, at)->table.rows;
			report->table = stage_inner_side(run, at)->table.kind;
			report->bitmap_only = stage->kind == STAGE_KEY_FILTER;
			report->filtered_early |= stage->kind == STAGE_KEY_FILTER;
		}
	}
}
