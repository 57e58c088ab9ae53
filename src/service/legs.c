#include "service/legs.h"

#include "service/inner_side.h"
#include "service/join_batches.h"
#include "service/pipeline_run.h"
#include "service/relay.h"
#include "service/run.h"
#include "service/team.h"

/* A batch gets at least this part of the memory, unless other tasks take the device's. */
#define LEAST_BATCH_SHARE 16

static const Spill *
spilled_inner_side(const Task *task, uint32_t index)
{
	const StepSpec *step = &task->steps[index];

	if (step->kind != STAGE_LOOKUP || step->inner == task->pipeline_count)
		return NULL;
	return task->runs[step->inner]->spill;
}

static void
add_output(Task *task, Span *outputs, ColumnId from)
{
	task->outputs[task->output_count++] = (Output){.from = from, .width = full_width(from.kind)};
	outputs->count++;
}

/* Has the cut carry a column from before it, and makes that a column of the next leg's source. */
static void
carry_column(Task *task, Span *carried, uint8_t cut_relation, ColumnId *column)
{
	uint16_t at = 0;

	if (column->relation >= cut_relation)
		return;
	while (at < carried->count &&
		   memcmp(&task->outputs[carried->first + at].from, column, sizeof(ColumnId)) != 0)
		at++;
	if (at == carried->count)
		add_output(task, carried, *column);
	*column = (ColumnId){at, SOURCE_RELATION, column->kind};
}

static void
carry_outputs(Task *task, Span *carried, uint8_t cut_relation, Span outputs)
{
	for (uint32_t at = outputs.first; at < outputs.first + outputs.count; at++)
		carry_column(task, carried, cut_relation, &task->outputs[at].from);
}

/* A lookup's further results are for a tree. */
static uint8_t
key_kind(const Spill *inner, uint16_t key)
{
	return key < inner->keys.count ? inner->kinds[key] : VALUE_WORD;
}

/* Returns the outputs of the leg before a cut: its keys, and every column that is read later. */
static Span
carry_across(const PipelineRun *run, uint32_t cut, const Spill *inner)
{
	Task *task = run->task;
	Span steps = run->whole->steps;
	Span carried = {task->output_count, 0};
	uint8_t relation = task->steps[cut].relation;

	for (uint16_t key = 0; key < task->steps[cut].result_count; key++)
		add_output(task, &carried, (ColumnId){key, IN_REGISTER, key_kind(inner, key)});
	for (StepSpec *step = task->steps + cut + 1; step < task->steps + steps.first + steps.count;
		 step++)
	{
		for (uint32_t op = step->ops.first; op < step->ops.first + step->ops.count; op++)
			if (task->ops[op].code == OP_COLUMN)
				carry_column(task, &carried, relation, &task->ops[op].column);
		if (step->on_column)
			carry_column(task, &carried, relation, &step->column);
		carry_outputs(task, &carried, relation, step->questions);
	}
	carry_outputs(task, &carried, relation, run->whole->outputs);
	return carried;
}

/* The lookup computes the keys as it would have, and stores the rows instead. */
static bool
end_leg_at(PipelineRun *run, uint32_t cut)
{
	Task *task = run->task;
	PipelineSpec *leg = &run->own_spec;
	const Spill *inner = spilled_inner_side(task, cut);

	run->cut = (Cut){inner, task->steps[cut]};
	leg->sink = SINK_INNER_SIDE;
	leg->key_count = 0;
	leg->tree = (TreeKeys){0};
	leg->steps.count = cut + 1 - leg->steps.first;
	leg->outputs = carry_across(run, cut, inner);
	task->steps[cut].kind = STAGE_STORE;
	task->steps[cut].on_column = false;
	return relay_open_sink(run, spill_create(task->space, task->outputs + leg->outputs.first,
											 leg->outputs.count, inner->keys));
}

static bool
open_leg(PipelineRun *run, uint32_t first, uint16_t source_column_count)
{
	uint32_t end = run->whole->steps.first + run->whole->steps.count;

	run->own_spec = *run->whole;
	run->own_spec.steps = (Span){first, end - first};
	run->own_spec.source_column_count = source_column_count;
	run->spec = &run->own_spec;
	run->cut = (Cut){0};
	for (uint32_t step = first; step < end; step++)
		if (spilled_inner_side(run->task, step) != NULL)
			return end_leg_at(run, step);
	return run_open_sink(run);
}

bool
legs_begin(PipelineRun *run)
{
	Budget *budget = &run->task->budget;
	Span steps = run->spec->steps;

	for (uint32_t step = steps.first; step < steps.first + steps.count; step++)
	{
		const Spill *inner = spilled_inner_side(run->task, step);

		if (inner == NULL)
			continue;
		/* A row that no batch can hold must be found while the backend can still fall back. */
		if (amount_size((Amount){1, inner->largest_row_heap}, inner_side_row_size(inner)) >
			budget_reach(budget) / LEAST_BATCH_SHARE)
			return budget_fail(budget, FAILURE_WORK_MEM);
		run->whole = run->spec;
	}
	if (run->whole == NULL)
		return run_open_sink(run);
	return open_leg(run, steps.first, run->spec->source_column_count);
}

/* Its keys are now the source's first columns, and its inner side is one batch at a time. */
static StepSpec
lookup_after_cut(Task *task, Cut cut)
{
	StepSpec lookup = cut.lookup;

	lookup.inner = task->pipeline_count;
	lookup.may_ask = false;
	lookup.questions.count = 0;
	lookup.ops = (Span){task->op_count, lookup.result_count};
	lookup.key_ops = cut.inner->keys.count;
	for (uint16_t key = 0; key < lookup.result_count; key++)
		task->ops[lookup.ops.first + key] =
			op_load_source(key, key_kind(cut.inner, key), (uint8_t) key);
	lookup.on_column = lookup.key_ops == 1;
	lookup.column = task->ops[lookup.ops.first].column;
	return lookup;
}

bool
legs_finish(PipelineRun *run)
{
	Task *task = run->task;
	uint64_t source_rows = run->source_rows;
	bool going = true;

	while (going && leg_ends_at_cut(run))
	{
		Cut cut = run->cut;
		uint32_t step = run->spec->steps.first + run->spec->steps.count - 1;
		Spill *outer;

		going = relay_close_sink(run) && team_pool_spills(run);
		outer = run->spill;
		run->spill = NULL;
		pipeline_run_retire_stages(run);
		task->output_count = run->spec->outputs.first;
		task->steps[step] = lookup_after_cut(task, cut);
		going = going && open_leg(run, step, outer->column_count) &&
				join_batches_run(run, cut.inner, outer);
		spill_free(outer);
	}
	run->source_rows = source_rows;
	return going;
}
