#include "postgres.h"

#include "compile/pruning.h"

#include "compile/expression.h"
#include "compile/task_columns.h"
#include "optimizer/clauses.h"

/* The depth whose keys filter. */
typedef struct Pruner
{
	ChainNode *join;
	const TaskPipeline *inner;
} Pruner;

static void prune_inputs(const Pruner *pruner, TaskPipeline *pipeline, int depths, Var *column);

static bool
is_word_column(const Node *value)
{
	return IsA(value, Var) &&
		   encoding_kind(encoding_of_column(((const Var *) value)->vartype, -1)) == VALUE_WORD;
}

/* The service moves the filter down as far as it may, and leaves it out if it passes too much. */
static void
prune_pipeline(const Pruner *pruner, TaskPipeline *pipeline, Node *value)
{
	int steps = list_length(pipeline->steps);
	TaskStep *filter;
	Shape shape;

	if (!is_word_column(value) || ((TaskStep *) llast(pipeline->steps))->spec.may_ask ||
		pipeline->spec.tree.reaches > 0 || steps == MAX_PIPELINE_STEPS)
		return;
	filter = task_new_step(pipeline, STAGE_KEY_FILTER, pruner->join);
	compile_operand(&filter->program, (Expr *) value, 0, &shape);
	filter->spec.result_count = 1;
	filter->spec.on_column = true;
	filter->spec.column = filter->program.ops->column;
	filter->spec.inner = pruner->inner->index;
	pipeline->steps = list_insert_nth(pipeline->steps, steps - 1, filter);
	prune_inputs(pruner, pipeline, list_length(pipeline->depths), (Var *) value);
}

/* No error may go missing with the rows, and no inner row come to count as unmatched. */
static bool
can_spare_rows(const TaskPipeline *pipeline, int depths)
{
	ListCell *cell;

	foreach(cell, pipeline->steps)
	{
		const StepSpec *step = &((TaskStep *) lfirst(cell))->spec;

		if (step->may_ask || (step->kind == STAGE_LOOKUP && step->relation <= depths &&
							  join_marks_inner(step->join)))
			return false;
	}
	return true;
}

/* The value of a depth's inner side that each of its matches has in the column, or NULL. */
static Node *
inner_value(const ChainNode *join, const ChainNode *leaf, Var *column)
{
	ListCell *cell;

	if (chain_holds_leaf(join->inner, leaf))
		return (Node *) column;
	foreach(cell, join->hash_clauses)
	{
		const OpExpr *clause = lfirst(cell);

		if (equal(linitial(clause->args), column) &&
			device_equality(clause->opno, clause->inputcollid))
			return lsecond(clause->args);
	}
	return NULL;
}

/* After the first `depths`, the pipeline drops the rows whose column is none of the keys. */
static void
prune_inputs(const Pruner *pruner, TaskPipeline *pipeline, int depths, Var *column)
{
	const ChainNode *leaf = chain_column(pipeline->task->chain, column->varattno)->leaf;
	int field;

	if (!can_spare_rows(pipeline, depths))
		return;
	for (int depth = 0; depth < depths; depth++)
	{
		Node *value = inner_value(list_nth(pipeline->depths, depth), leaf, column);

		if (value != NULL)
			prune_pipeline(pruner, list_nth(pipeline->inners, depth), value);
	}
	if (leaf != pipeline->source || leaf->groups == NULL)
		return;
	field = chain_field_index(leaf->groups->fields, column->varattno);
	if (field >= 0 && field < leaf->groups->key_count)
		prune_pipeline(pruner, pipeline->grouper,
					   (Node *) ((GroupField *) list_nth(leaf->groups->fields, field))->expression);
}

/* A rescan may keep a side that was pruned, so the keys must be the same for every scan. */
void
prune_other_inputs(TaskPipeline *pipeline)
{
	Pruner pruner = {llast(pipeline->depths), llast(pipeline->inners)};
	const TaskStep *lookup = llast(pipeline->steps);

	if (pruner.inner->spec.key_count == 1 && is_word_column(linitial(lookup->expressions)) &&
		!join_keeps_unmatched_outer(pruner.join->join) &&
		bms_is_empty(pruner.inner->top->top->plan->allParam) &&
		bms_is_empty(pull_paramids(linitial(pruner.inner->keys))))
		prune_inputs(&pruner, pipeline, list_length(pipeline->depths) - 1,
					 linitial(lookup->expressions));
}
