#include "service/group_batches.h"

#include "service/group_results.h"
#include "service/pipeline_run.h"
#include "service/relay.h"
#include "service/stages.h"
#include "service/support.h"
#include "service/team.h"

#define MOST_LEVELS 8
/* A table grows by doubling, and is then turned into columns. */
#define COPIES_OF_A_GROUP 4
/* Past this, a wide total's high word could overflow on its way to the merge. */
#define MOST_HIGH_WORD ((int64_t) 1 << 60)

/* The pipeline that adds up partial groups. */
typedef struct Merge
{
	Task *task;
	PipelineSpec spec;
	Accumulator accumulators[MAX_REGISTERS];
	uint64_t row_size;
	Spill *finished;
	bool outgrew; /* rather than only being on several devices */
} Merge;

static bool merge_spill(Merge *merge, const Spill *partial);

static bool
keeps_largest(const Accumulator *accumulator)
{
	return accumulator->kind == ACCUMULATE_MIN || accumulator->kind == ACCUMULATE_MAX ||
		   accumulator->kind == ACCUMULATE_MARK;
}

static Spill *
create_spill(const PipelineRun *run, SpillKeys keys, Span results)
{
	const GroupTable *table = &run->groups.table;
	uint16_t count = table->output_count + table->total_words + results.count;
	Output *columns = host_allocate(count, sizeof(Output));
	Spill *spill;

	memcpy(columns, run->groups.outputs, table->output_count * sizeof(Output));
	for (uint32_t at = 0; at < results.count; at++)
		columns[count - results.count + at].from.kind =
			run->task->results[results.first + at].value_kind;
	spill = spill_create(run->task->space, columns, count, keys);
	free(columns);
	return spill;
}

/* A total that is compared without sign leaves with its top bit flipped, for ACCUMULATE_MAX. */
static bool
spill_partial_groups(PipelineRun *run)
{
	Groups *groups = &run->groups;

	if (run->spill == NULL)
		run->spill = create_spill(
			run, (SpillKeys){groups->table.key_count, run->merge_level, true, {0}}, (Span){0});
	if (!groups_finish(groups, run->task->arguments))
		return false;
	for (int at = 0; at < groups->table.accumulator_count; at++)
		if (keeps_largest(&groups->accumulators[at]))
			groups->columns[groups->table.output_count + groups->accumulators[at].word].base =
				INT64_MIN;
	return relay_spill_columns(run->task, groups->columns, groups_count(groups), run->spill);
}

/* The memo held the numbers of the groups that have gone. */
static bool
reopen_groups(PipelineRun *run)
{
	Groups old = run->groups;

	pipeline_run_drop_sink(run);
	run->stages[run->stage_count - 1].deferred_ops = 0;
	if (!groups_open(&run->groups, &run->sink_memory, run->spec, old.outputs, old.accumulators))
		return false;
	run->groups.memo_considered = true;
	return groups_reserve_heap(&run->groups);
}

/* The merge has a register for each field and accumulator, and one to spare. */
static bool
can_be_merged(const GroupTable *table)
{
	return table->output_count + table->accumulator_count < MAX_REGISTERS;
}

static bool
may_spill(const PipelineRun *run)
{
	return budget_allows_batches(&run->task->budget) && groups_hold_rows(&run->groups) &&
		   run->merge_level < MOST_LEVELS && can_be_merged(&run->groups.table);
}

bool
group_batches_tend(PipelineRun *run)
{
	uint64_t growth = groups_growth(&run->groups);

	/* Streamed rows are counted only as they come, and a join can multiply any. */
	if (!run->batch.input.transient && run->fan_out == 1)
		run->groups.share_seen = (double) run->status.rows_out[run->stage_count - 1] /
								 (double) GREATER(run->source_rows, 1);
	if (growth == 0 || growth <= budget_room(&run->task->budget) / 4 * 3 || !may_spill(run))
		return groups_tend(&run->groups, run->task->arguments);
	return spill_partial_groups(run) && reopen_groups(run);
}

/* Adds the operations that load a partial total, and returns the accumulator that merges it. */
static Accumulator
plan_total(Task *task, Span *ops, Accumulator partial, uint16_t column, uint8_t input)
{
	Op *next = task->ops + ops->first + ops->count;
	Accumulator merged = {ACCUMULATE_SUM, VALUE_WORD, input, .word = partial.word};
	uint8_t high = input + 1;

	if (keeps_largest(&partial))
		merged.kind = ACCUMULATE_MAX;
	else if (partial.kind == ACCUMULATE_SUM_DOUBLE || partial.kind == ACCUMULATE_SUM_SINGLE)
		merged = (Accumulator){partial.kind, VALUE_FLOAT, input, .word = partial.word};
	else if (accumulator_has_residue(partial.kind))
		merged = (Accumulator){ACCUMULATE_SUM_TWOFOLD, VALUE_FLOAT, input, .word = partial.word};
	else if (partial.kind == ACCUMULATE_RESIDUE)
		merged = (Accumulator){ACCUMULATE_SUM_DOUBLE, VALUE_FLOAT, input, .word = partial.word};
	else if (partial.kind == ACCUMULATE_SUM_WIDE)
		merged = (Accumulator){partial.kind, VALUE_DECIMAL, input, .word = partial.word};
	next[0] = op_load_source(column, merged.value_kind, input);
	ops->count++;
	if (partial.kind != ACCUMULATE_SUM_WIDE)
		return merged;
	next[1] = op_load_source(column + 1, VALUE_DECIMAL, high);
	next[2] = (Op){OP_DECIMAL_RESCALE, VALUE_DECIMAL, .result = high,
				   .a = high,		   .b = high,	  .constant = {.high = 1}};
	next[3] = (Op){OP_DECIMAL_ADD, VALUE_DECIMAL, .result = input, .a = input, .b = high};
	ops->count += 3;
	return merged;
}

static void
plan_merge(Merge *merge, const PipelineRun *run)
{
	Task *task = run->task;
	const Groups *groups = &run->groups;
	uint16_t fields = groups->table.output_count;
	Span ops = {task->op_count, fields};

	*merge = (Merge){.task = task,
					 .spec = *run->spec,
					 .row_size = groups_group_size(groups),
					 .finished = create_spill(run, (SpillKeys){0}, run->spec->results),
					 .outgrew = run->spill != NULL};
	merge->spec.steps = (Span){task->step_count + SPARE_STEP_MERGE, 1};
	merge->spec.source_column_count = fields + groups->table.total_words;
	merge->spec.reads_groups = false;
	for (uint16_t field = 0; field < fields; field++)
		task->ops[ops.first + field] =
			op_load_source(field, groups->outputs[field].from.kind, (uint8_t) field);
	for (int at = 0; at < groups->table.accumulator_count; at++)
		merge->accumulators[at] = plan_total(task, &ops, groups->accumulators[at],
											 fields + groups->accumulators[at].word, fields + at);
	task->steps[merge->spec.steps.first] =
		(StepSpec){.kind = STAGE_AGGREGATE,
				   .result_count = fields + groups->table.accumulator_count,
				   .ops = ops};
}

static bool
wide_totals_fit(const Merge *merge, const Spill *partial)
{
	for (uint32_t at = 0; at < merge->spec.accumulators.count; at++)
	{
		const Accumulator *total = &merge->accumulators[at];
		const Bounds *high = partial->bounds + merge->spec.outputs.count + total->word + 1;

		if (total->kind == ACCUMULATE_SUM_WIDE &&
			(high->min < -MOST_HIGH_WORD || high->max > MOST_HIGH_WORD))
			return budget_fail(&merge->task->budget, FAILURE_INEXACT);
	}
	return true;
}

/* Spills the last groups of a pipeline that has spilled others, and merges them all. */
static bool
merge_run(Merge *merge, PipelineRun *run)
{
	bool spilled = spill_partial_groups(run);

	pipeline_run_drop_sink(run);
	return spilled && (run->merge_level > 0 || team_pool_spills(run)) &&
		   merge_spill(merge, run->spill);
}

static bool
merge_batch(Merge *merge, const Slices *partial)
{
	Task *task = merge->task;
	PipelineRun *run = pipeline_run_create(task, merge->spec);
	Groups *groups = &run->groups;
	bool done;

	task->report.batches += merge->outgrew || partial->spill->keys.level > 0;
	run->own_spec.expected_rows = (double) partial->total.rows;
	run->merge_level = partial->spill->keys.level + 1;
	done = stages_plan(run) &&
		   groups_open(groups, &run->sink_memory, run->spec,
					   task->outputs + merge->spec.outputs.first, merge->accumulators) &&
		   relay_feed(run, partial);
	if (done && run->spill != NULL)
		done = merge_run(merge, run);
	else if (done)
		done = groups_finish_with_results(run) &&
			   relay_spill_columns(task, groups->columns, groups_count(groups), merge->finished);
	pipeline_run_free(run);
	return done;
}

/* A batch that overflows spills again, and each level takes smaller ones. */
static bool
merge_spill(Merge *merge, const Spill *partial)
{
	uint64_t room = budget_room(&merge->task->budget) / COPIES_OF_A_GROUP >> partial->keys.level;
	Span own = team_buckets(merge->task, partial);
	uint32_t last = own.first + own.count;
	bool going = wide_totals_fit(merge, partial);

	for (uint32_t first = own.first, end = 0; going && first < last; first = end)
	{
		uint32_t fitting = spill_fitting_buckets(partial, first, last, merge->row_size, room);
		Slices rows = slices_of_buckets(partial, first, end = GREATER(fitting, first + 1));

		going = rows.count == 0 || merge_batch(merge, &rows);
		slices_free(&rows);
	}
	return going;
}

bool
group_batches_finish(PipelineRun *run)
{
	Merge merge;
	bool done;

	if (run->spill == NULL && run->task->team == NULL)
		return groups_finish_with_results(run);
	if (!can_be_merged(&run->groups.table))
		return budget_fail(&run->task->budget, FAILURE_TOO_LARGE);
	plan_merge(&merge, run);
	done = merge_run(&merge, run);
	spill_free(run->spill);
	run->spill = merge.finished;
	return done;
}
