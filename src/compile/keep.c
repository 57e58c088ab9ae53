/*
 * Finds the inner sides that a rescan can keep.
 */
#include "postgres.h"

#include "compile/task.h"
#include "optimizer/clauses.h"

static bool
same_layout(const TaskPipeline *a, const TaskPipeline *b)
{
	if (!equal(a->stored, b->stored) || !equal(a->keys, b->keys) ||
		a->sample_rows != b->sample_rows)
		return false;
	for (int key = 0; key < list_length(a->keys); key++)
		if (a->key_shapes[key].encoding.modifier != b->key_shapes[key].encoding.modifier)
			return false;
	return true;
}

void
task_keep_inner_sides(Task *task, const Task *previous, const Bitmapset *changed)
{
	ListCell *cell;
	ListCell *below;

	foreach(cell, task->pipelines)
	{
		TaskPipeline *pipeline = lfirst(cell);
		const TaskPipeline *before = list_nth(previous->pipelines, pipeline->index);
		bool kept = pipeline->spec.sink == SINK_INNER_SIDE && before->built &&
					same_layout(pipeline, before) && !contain_subplans((Node *) pipeline->keys) &&
					!bms_overlap(pipeline->top->top->plan->allParam, changed) &&
					!bms_overlap(pull_paramids((Expr *) pipeline->keys), changed);

		/* Its rows may point into the inner sides below it. */
		foreach(below, pipeline->inners)
			kept &= ((TaskPipeline *) lfirst(below))->spec.kept;
		pipeline->spec.kept = pipeline->built = kept;
		pipeline->built_rows = before->built_rows;
	}
}
