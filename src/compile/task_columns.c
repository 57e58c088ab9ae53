#include "postgres.h"

#include "compile/task_columns.h"

#include "compile/group_columns.h"
#include "nodes/nodeFuncs.h"

/* Returns the place of a number in a list, adding it at the end if need be. */
static int
place_in(List **numbers, int number)
{
	ListCell *cell;

	foreach(cell, *numbers)
		if (lfirst_int(cell) == number)
			return foreach_current_index(cell);
	*numbers = lappend_int(*numbers, number);
	return list_length(*numbers) - 1;
}

/* The columns of groups before their results. */
int
fields_and_totals(const TaskPipeline *grouper)
{
	return grouper->grouping->field_count + grouper->grouping->total_words;
}

/* Asking is what makes the device compute a result. */
static int
place_in_groups(TaskPipeline *grouper, int number)
{
	const GroupField *field = chain_group_field(grouper->groups, number);
	int place = chain_field_index(grouper->groups->fields, number);
	int aggregate = chain_field_index(grouper->groups->aggregates, number);

	if (place >= 0)
		grouper->task->is_unfit |=
			!field_fits_column(&grouper->grouping->shapes[place], field->column);
	if (aggregate >= 0)
	{
		grouper->task->is_unfit |=
			!aggregate_fits_column(&grouper->grouping->aggregates[aggregate], field->column);
		place = grouper->grouping->aggregates[aggregate].field;
	}
	return place >= 0 ? place : fields_and_totals(grouper) + place_in(&grouper->results, number);
}

GroupResult
task_group_result(const TaskPipeline *grouper, int column)
{
	int aggregate = chain_field_index(grouper->groups->aggregates, column);
	GroupResult result = {RESULT_PRESENT, VALUE_WORD, NO_WORD, NO_WORD, NO_WORD, NO_WORD};

	if (aggregate >= 0)
		aggregate_group_result(&grouper->grouping->aggregates[aggregate], &result);
	return result;
}

/* Finds a column in a pipeline. Asking is what makes the source read it or an inner side keep it.
 */
ColumnId
locate_column(TaskPipeline *pipeline, int number)
{
	const ChainColumn *column = chain_column(pipeline->task->chain, number);
	ColumnId id = {.kind = encoding_kind(column->encoding)};
	ListCell *cell;

	foreach(cell, pipeline->inners)
	{
		TaskPipeline *inner = lfirst(cell);

		if (!chain_holds_leaf(inner->top, column->leaf))
			continue;
		id.relation = foreach_current_index(cell) + 1;
		id.column = list_length(inner->keys) + place_in(&inner->stored, number);
		return id;
	}
	if (pipeline->grouper == NULL)
		id.column = place_in(&pipeline->source_columns, number);
	else if (!pipeline->task->is_unfit)
		id.column = place_in_groups(pipeline->grouper, number);
	return id;
}

ColumnId
find_column(void *pipeline, const Var *column)
{
	return locate_column(pipeline, column->varattno);
}

NumericSurvey
survey_column(void *pipeline, const Var *column)
{
	return chain_survey(chain_column(((TaskPipeline *) pipeline)->task->chain, column->varattno));
}

bool
collect_columns(Node *node, void *numbers)
{
	if (node != NULL && IsA(node, Var))
		place_in(numbers, ((Var *) node)->varattno);
	return expression_tree_walker(node, collect_columns, numbers);
}

/* Room is left at the front for `skipped` other outputs. */
Output *
column_outputs(TaskPipeline *pipeline, List *numbers, int skipped)
{
	Output *outputs = palloc0((skipped + list_length(numbers)) * sizeof(Output));
	ListCell *cell;

	foreach(cell, numbers)
		outputs[skipped + foreach_current_index(cell)] =
			(Output){.from = locate_column(pipeline, lfirst_int(cell)),
					 .width = encoding_width(
						 chain_column(pipeline->task->chain, lfirst_int(cell))->encoding)};
	return outputs;
}

int
task_output_of(Task *task, int column)
{
	TaskPipeline *result = task_result_pipeline(task);
	const ChainGroups *groups = task->chain->aggregation;
	GroupResult value;
	int aggregate;

	if (groups == NULL)
		return place_in(&result->stored, column);
	if ((aggregate = chain_field_index(groups->aggregates, column)) < 0)
		return chain_field_index(groups->fields, column);
	if (task->grouping->aggregates[aggregate].field != NO_FIELD)
		return task->grouping->aggregates[aggregate].field;
	if (!aggregate_group_result(&task->grouping->aggregates[aggregate], &value))
		return -1;
	result->outputs[result->spec.outputs.count] = (Output){
		.from = {fields_and_totals(result->grouper) + place_in(&result->grouper->results, column),
				 SOURCE_RELATION, value.value_kind},
		.width = value.value_kind == VALUE_DECIMAL ? sizeof(Value) : sizeof(int64)};
	return (int) result->spec.outputs.count++;
}

int
task_source_column_count(const TaskPipeline *pipeline)
{
	if (pipeline->grouper == NULL)
		return list_length(pipeline->source_columns);
	return fields_and_totals(pipeline->grouper) + list_length(pipeline->grouper->results);
}
