#include "postgres.h"

#include "compile/provisional.h"

#include "compile/raising.h"
#include "nodes/makefuncs.h"
#include "utils/rel.h"

#define FIRST_SAMPLE_ROWS 1024
#define SAMPLE_GROWTH 8
#define MOST_SAMPLE_ROWS (1 << 20)
/* The backend reads a sample itself, so all of them must cost little beside the whole side. */
#define MOST_SAMPLE_SHARE (1.0 / 16)

static void
add_tripwire(TaskPipeline *pipeline, ChainNode *node, int place)
{
	static const Shape verdict = {.encoding = {.form = FORM_BOOL, .computable = true}};
	TaskStep *step = task_new_step(pipeline, STAGE_FILTER, node);

	pipeline->is_provisional = true;
	if (pipeline->tripwire != NULL)
		return;
	emit_undecided(&step->program, 0);
	step->expressions = list_make1(makeBoolConst(true, false));
	step->shapes = &verdict;
	step->spec.result_count = 1;
	step->spec.may_ask = true;
	pipeline->steps = list_insert_nth(pipeline->steps, place, step);
	pipeline->tripwire = step;
}

/* Whether a join on the way from `top` down to `lowest` can make rows of its inner side alone. */
static bool
marks_inner_rows(const ChainNode *top, const ChainNode *lowest)
{
	return top->outer != NULL &&
		   (join_marks_inner(top->join) || (top != lowest && marks_inner_rows(top->outer, lowest)));
}

/* Groups would be made twice if they had to trip the wire, so their input does. */
void
provision_source(TaskPipeline *pipeline)
{
	const ChainNode *source = pipeline->source;

	pipeline->postpones =
		pipeline->task->postpones &&
		(source->groups == NULL ||
		 (!source->is_reached && source->groups->key_count > 0 &&
		  !marks_inner_rows(pipeline->top, NULL) &&
		  list_length(pipeline->grouper->steps) + MAX_DEPTHS < MAX_PIPELINE_STEPS));
}

/* With an error that the host could not catch. */
static bool
pipeline_may_raise(const TaskPipeline *pipeline)
{
	const ChainNode *source = pipeline->source;
	ListCell *cell;

	foreach(cell, pipeline->steps)
	{
		const TaskStep *step = lfirst(cell);

		if (step->spec.may_ask &&
			!host_can_catch((Node *) step->expressions, pipeline->task->host->context))
			return true;
	}
	foreach(cell, pipeline->inners)
		if (pipeline_may_raise(lfirst(cell)))
			return true;
	if (pipeline->grouper != NULL)
		return pipeline_may_raise(pipeline->grouper);
	return source->members == NIL && running_plan_may_raise(source->state);
}

static double
rows_to_read(const ChainNode *leaf)
{
	return Max(members_rows(leaf->members), leaf->state->plan->plan_rows);
}

/* Its sample would have been tried on only some of the rows. */
static bool
has_sampled_depth(const TaskPipeline *pipeline)
{
	ListCell *cell;

	foreach(cell, pipeline->inners)
		if (((TaskPipeline *) lfirst(cell))->sample_rows > 0)
			return true;
	return false;
}

/* PostgreSQL reads such a side only as far as each row's first match. Returns 0 for all of it. */
static uint64
sample_size(const ChainNode *join, const TaskPipeline *inner)
{
	double most = rows_to_read(inner->source) * MOST_SAMPLE_SHARE;
	uint64 rows = Max(join->sample_rows, FIRST_SAMPLE_ROWS);

	if (!join_tests_existence(join->join) || chain_join_is_hashed(join) || inner->grouper != NULL ||
		OidIsValid(inner->source->index) || marks_inner_rows(inner->top, NULL) ||
		has_sampled_depth(inner) || join->outer->top->plan->plan_rows > most)
		return 0;
	return (double) rows <= Min(most, MOST_SAMPLE_ROWS) ? rows : 0;
}

void
provision_inner_side(TaskPipeline *pipeline, ChainNode *join, TaskPipeline *inner)
{
	if (!pipeline->postpones || marks_inner_rows(pipeline->top, join))
		return;
	if (pipeline->grouper == NULL)
		inner->sample_rows = sample_size(join, inner);
	inner->is_on_trial = inner->sample_rows > 0 && !join->sample_suffices;
	/* No row gets past one tripwire to try a sample. */
	inner->is_withheld = (!join->is_reached && pipeline_may_raise(inner)) ||
						 (inner->is_on_trial && pipeline->tripwire != NULL);
	inner->is_on_trial &= !inner->is_withheld;
	pipeline->task->has_samples |= inner->sample_rows > 0;
	pipeline->is_provisional |= inner->is_withheld;
	if (inner->is_withheld && pipeline->grouper == NULL)
		add_tripwire(pipeline, join, list_length(pipeline->steps));
}

/* On trial, a depth passes the rows that find no match in the sample. */
void
provision_matches(TaskPipeline *pipeline, ChainNode *join, const TaskPipeline *inner)
{
	int steps = list_length(pipeline->steps);

	if (!inner->is_on_trial)
		return;
	for (int at = steps - 2; at < steps; at++)
		((TaskStep *) list_nth(pipeline->steps, at))->spec.join = JOIN_KIND_ANTI;
	add_tripwire(pipeline, join, steps);
	pipeline->sample_on_trial = inner->sample_rows;
}

void
provision_finish(TaskPipeline *pipeline)
{
	Task *task = pipeline->task;
	ListCell *cell;

	foreach(cell, pipeline->steps)
	{
		List *awaited = ((TaskStep *) lfirst(cell))->awaited;

		pipeline->is_provisional |= awaited != NIL;
		task->awaited = list_concat_unique_int(task->awaited, awaited);
	}
	if (pipeline->is_provisional && pipeline->postpones && pipeline->grouper != NULL)
		add_tripwire(pipeline->grouper, pipeline->source,
					 list_length(pipeline->grouper->steps) - 1);
	task->is_provisional |= pipeline->is_provisional;
}

bool
provisional_row_arrived(const TaskPipeline *pipeline, const TaskStep *step)
{
	if (step != pipeline->tripwire)
		return false;
	step->node->is_reached = true;
	if (pipeline->sample_on_trial > 0)
		step->node->sample_rows = pipeline->sample_on_trial * SAMPLE_GROWTH;
	return true;
}

/* For an anti join, that trial was the real thing. */
bool
provisional_pipeline_ended(const TaskPipeline *pipeline)
{
	if (pipeline->sample_on_trial == 0 || pipeline->tripwire->node->join != JOIN_KIND_SEMI)
		return false;
	return pipeline->tripwire->node->sample_suffices = true;
}

bool
provisional_value_arrived(const Task *task)
{
	return host_knows_any(task->awaited, task->host->context);
}

void
provisional_rescan(const Chain *chain, const Bitmapset *changed)
{
	ListCell *cell;

	foreach(cell, chain->joins)
	{
		ChainNode *join = lfirst(cell);

		join->sample_suffices = false;
		if (!bms_overlap(join->inner->top->plan->allParam, changed))
			continue;
		join->is_reached = false;
		join->sample_rows = 0;
	}
	foreach(cell, chain->all_groups)
		((ChainGroups *) lfirst(cell))->node->is_reached &= bms_is_empty(changed);
}
