#include "postgres.h"

#include "compile/task.h"

#include "compile/keys.h"
#include "compile/provisional.h"
#include "compile/pruning.h"
#include "compile/reaches.h"
#include "compile/task_columns.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

static TaskPipeline *compile_pipeline(Task *task, ChainNode *top);

static Output
register_output(int source, const Shape *shape)
{
	return (Output){.from = {source, IN_REGISTER, encoding_kind(shape->encoding)},
					.width = encoding_width(shape->encoding)};
}

TaskStep *
task_new_step(TaskPipeline *pipeline, StageKind kind, ChainNode *node)
{
	TaskStep *step = palloc0(sizeof(TaskStep));

	step->spec.kind = kind;
	step->node = node;
	step->program = (Program){.host = pipeline->task->host,
							  .find_column = find_column,
							  .survey_column = survey_column,
							  .scope = pipeline,
							  .constants = pipeline->task->constants,
							  .awaited = pipeline->postpones ? &step->awaited : NULL};
	return step;
}

/* Adds a step whose program is complete, and computes `expressions`. */
static void
add_step(TaskPipeline *pipeline, TaskStep *step, List *expressions, const Shape *shapes)
{
	step->expressions = expressions;
	step->shapes = shapes;
	step->spec.result_count = list_length(expressions);
	step->spec.may_ask = step->program.may_ask;
	if (step->spec.may_ask)
	{
		collect_columns((Node *) expressions, &step->questions);
		step->question_outputs = column_outputs(pipeline, step->questions, 0);
	}
	pipeline->steps = lappend(pipeline->steps, step);
}

/* For the host, a list of quals is a conjunction that stops at a NULL. */
static void
add_condition(TaskPipeline *pipeline, TaskStep *step, List *quals)
{
	static const Shape verdict = {.encoding = {.form = FORM_BOOL, .computable = true}};
	List *tests = NIL;
	ListCell *cell;

	foreach(cell, quals)
	{
		BooleanTest *test = makeNode(BooleanTest);

		test->arg = lfirst(cell);
		test->booltesttype = IS_TRUE;
		tests = lappend(tests, test);
	}
	add_step(pipeline, step, quals == NIL ? NIL : list_make1(make_ands_explicit(tests)), &verdict);
}

static TaskStep *
compile_condition(TaskPipeline *pipeline, StageKind kind, ChainNode *node, List *quals)
{
	TaskStep *step = task_new_step(pipeline, kind, node);

	if (quals != NIL)
		compile_quals(&step->program, quals);
	return step;
}

/* Recognises a program that compares a column with a constant, and gives the words that pass. */
static bool
read_range(const Program *program, StepSpec *range)
{
	const Op *ops = program->ops;
	bool flipped = ops[0].code == OP_CONSTANT;
	int outcomes;
	Value bound;

	if (program->op_count != 3 || ops[flipped].code != OP_COLUMN ||
		ops[!flipped].code != OP_CONSTANT || (ops[!flipped].flag & STATE_NO_VALUE) != 0 ||
		ops[2].code != OP_COMPARE || (ops[2].kind != VALUE_WORD && ops[2].kind != VALUE_DECIMAL))
		return false;
	bound = ops[!flipped].constant;
	outcomes = ops[2].flag;
	if (outcomes == (ORDER_LESS | ORDER_GREATER) || bound.low == INT64_MIN ||
		bound.low == INT64_MAX || (ops[2].kind == VALUE_DECIMAL && !decimal_is_narrow(bound)))
		return false;
	*range = (StepSpec){.kind = STAGE_RANGE, .column = ops[flipped].column};
	range->low = outcomes & (flipped ? ORDER_GREATER : ORDER_LESS)
					 ? INT64_MIN
					 : bound.low + !(outcomes & ORDER_EQUAL);
	range->high = outcomes & (flipped ? ORDER_LESS : ORDER_GREATER)
					  ? INT64_MAX
					  : bound.low - !(outcomes & ORDER_EQUAL);
	return true;
}

/* Narrows an earlier range of the same column, unless a step between them can raise an error. */
static bool
merge_range(TaskPipeline *pipeline, const StepSpec *range)
{
	for (int at = list_length(pipeline->steps) - 1; at >= 0; at--)
	{
		StepSpec *earlier = &((TaskStep *) list_nth(pipeline->steps, at))->spec;

		if (earlier->may_ask)
			break;
		if (earlier->kind != STAGE_RANGE || earlier->column.column != range->column.column ||
			earlier->low > range->high || earlier->high < range->low)
			continue;
		earlier->low = Max(earlier->low, range->low);
		earlier->high = Min(earlier->high, range->high);
		return true;
	}
	return false;
}

/* The one string column that an expression reads, or 0. */
static int
only_string_column(const Chain *chain, Node *expression)
{
	List *columns = NIL;

	collect_columns(expression, &columns);
	if (list_length(columns) != 1 ||
		encoding_kind(chain_column(chain, linitial_int(columns))->encoding) != VALUE_BYTES)
		return 0;
	return linitial_int(columns);
}

/* Each qual is a step, in the planner's order, which puts row security before anything that leaks.
 */
static void
compile_scan_filters(TaskPipeline *pipeline, List *quals)
{
	const Chain *chain = pipeline->task->chain;

	for (int next = 0; next < list_length(quals);)
	{
		bool is_last = list_length(pipeline->steps) == MAX_SCAN_FILTERS - 1;
		List *part = is_last ? list_copy_tail(quals, next) : list_make1(list_nth(quals, next));
		TaskStep *step = compile_condition(pipeline, STAGE_FILTER, pipeline->source, part);
		int string = only_string_column(chain, (Node *) part);

		next += list_length(part);
		if (read_range(&step->program, &step->spec))
		{
			step->program.op_count = 0;
			if (!merge_range(pipeline, &step->spec))
				add_step(pipeline, step, NIL, NULL);
			continue;
		}
		if (string != 0)
		{
			/* One question about a dictionary entry can settle several quals. */
			while (step->program.uses_host && next < list_length(quals) &&
				   only_string_column(chain, list_nth(quals, next)) == string)
				part = lappend(part, list_nth(quals, next++));
			if (step->program.uses_host)
				step = compile_condition(pipeline, STAGE_FILTER, pipeline->source, part);
			step->spec.on_column = true;
			step->spec.column = locate_column(pipeline, string);
		}
		add_condition(pipeline, step, part);
	}
}

/* Completes the lookup and the inner side's sink. Returns the hash clauses to check again. */
static List *
compile_keys(TaskPipeline *pipeline, TaskStep *lookup, TaskPipeline *inner, ChainNode *join)
{
	TaskStep *sink = task_new_step(inner, STAGE_STORE, NULL);
	KeySide sides[2] = {{&lookup->program, palloc(MAX_LOOKUP_RESULTS * sizeof(Shape))},
						{&sink->program, inner->key_shapes}};
	List *rechecked = compile_join_keys(join, sides);

	inner->spec.sink = SINK_INNER_SIDE;
	inner->spec.key_count = list_length(sides[1].expressions);
	lookup->spec.key_ops = lookup->program.op_count;
	lookup->spec.on_column =
		lookup->program.op_count == 1 && lookup->program.ops->code == OP_COLUMN;
	if (lookup->spec.on_column)
		lookup->spec.column = lookup->program.ops->column;
	if (join->tree != NULL)
		inner->spec.tree = compile_reaches(join, sides);
	inner->keys = sides[1].expressions;
	inner->constants.count = pipeline->task->constants->len - inner->constants.first;
	if (join->tree != NULL && join->inner->rank != NULL)
		inner->spec.tree.rank = find_column(pipeline, join->inner->rank).column;
	add_step(inner, sink, inner->keys, sides[1].shapes);
	add_step(pipeline, lookup, sides[0].expressions, sides[0].shapes);
	return rechecked;
}

static void
compile_depth(TaskPipeline *pipeline, ChainNode *join)
{
	TaskPipeline *inner = compile_pipeline(pipeline->task, join->inner);
	TaskStep *lookup = task_new_step(pipeline, STAGE_LOOKUP, join);
	TaskStep *match;
	List *conditions;

	provision_inner_side(pipeline, join, inner);
	pipeline->depths = lappend(pipeline->depths, join);
	pipeline->inners = lappend(pipeline->inners, inner);
	conditions = list_concat(compile_keys(pipeline, lookup, inner, join), join->conditions);
	match = compile_condition(pipeline, STAGE_MATCH, join, conditions);
	lookup->spec.join = match->spec.join = join->join;
	lookup->spec.relation = match->spec.relation = list_length(pipeline->depths);
	lookup->spec.inner = inner->index;
	if (!inner->is_withheld)
		prune_other_inputs(pipeline);
	add_condition(pipeline, match, conditions);
	provision_matches(pipeline, join, inner);
	if (join->filters != NIL)
		add_condition(pipeline, compile_condition(pipeline, STAGE_FILTER, join, join->filters),
					  join->filters);
}

static List *
field_expressions(List *fields)
{
	List *expressions = NIL;
	ListCell *cell;

	foreach(cell, fields)
		expressions = lappend(expressions, ((GroupField *) lfirst(cell))->expression);
	return expressions;
}

static TaskPipeline *
compile_grouper(Task *task, ChainGroups *groups)
{
	TaskPipeline *grouper = compile_pipeline(task, groups->input);
	TaskStep *sink = task_new_step(grouper, STAGE_AGGREGATE, NULL);
	Grouping *grouping = grouper->grouping = palloc(sizeof(Grouping));

	grouper->groups = groups;
	grouper->spec.sink = SINK_GROUPS;
	task->is_unfit |=
		compile_grouping(&sink->program, field_expressions(groups->fields), groups->key_count,
						 field_expressions(groups->aggregates), grouping) != NULL;
	add_step(grouper, sink, grouping->expressions, grouping->shapes);
	grouper->spec.key_count = groups->key_count;
	grouper->spec.total_words = grouping->total_words;
	grouper->spec.expected_rows = groups->plan->plan.plan_rows;
	grouper->spec.outputs.count = grouping->field_count;
	grouper->outputs = palloc(grouping->field_count * sizeof(Output));
	for (int field = 0; field < grouping->field_count; field++)
	{
		grouper->outputs[field] = register_output(field, &grouping->shapes[field]);
		grouper->outputs[field].extreme = grouping->extremes[field];
	}
	return grouper;
}

/* The first quals of the top's HAVING that need no help. The host applies them all to what is left.
 */
static List *
having_for_device(const ChainGroups *groups)
{
	List *quals = NIL;
	ListCell *cell;
	ListCell *column;

	foreach(cell, groups->node->filters)
	{
		List *columns = NIL;

		collect_columns(lfirst(cell), &columns);
		foreach(column, columns)
			if (!chain_group_field(groups, lfirst_int(column))->is_on_device)
				return quals;
		if (!runs_on_device(lfirst(cell)))
			break;
		quals = lappend(quals, lfirst(cell));
	}
	return quals;
}

static void
compile_spine(TaskPipeline *pipeline, ChainNode *node)
{
	Task *task = pipeline->task;

	if (node->outer != NULL)
	{
		compile_spine(pipeline, node->outer);
		compile_depth(pipeline, node);
		return;
	}
	pipeline->source = node;
	if (node->groups != NULL)
	{
		pipeline->grouper = compile_grouper(task, node->groups);
		pipeline->spec.reads_groups = true;
		pipeline->spec.grouping = pipeline->grouper->index;
	}
	provision_source(pipeline);
	compile_scan_filters(pipeline, node->groups != NULL && node == task->chain->root
									   ? having_for_device(node->groups)
									   : node->filters);
}

/* Compiles all but the sink. */
static TaskPipeline *
compile_pipeline(Task *task, ChainNode *top)
{
	TaskPipeline *pipeline = palloc0(sizeof(TaskPipeline));

	pipeline->task = task;
	pipeline->top = top;
	pipeline->constants.first = task->constants->len;
	pipeline->spec.expected_rows = top->state->plan->plan_rows;
	compile_spine(pipeline, top);
	pipeline->index = list_length(task->pipelines);
	task->pipelines = lappend(task->pipelines, pipeline);
	return pipeline;
}

/* Groups come back as their fields and the words of their totals. There is room for one more. */
static void
return_groups(TaskPipeline *result)
{
	const TaskPipeline *grouper = result->grouper;
	int fields = grouper->grouping->field_count;
	int columns = fields_and_totals(grouper);

	result->spec.outputs.count = columns;
	result->outputs = palloc((columns + 1) * sizeof(Output));
	for (int column = 0; column < columns; column++)
	{
		Output output =
			column < fields ? grouper->outputs[column] : (Output){.width = sizeof(int64)};

		output.from = (ColumnId){column, SOURCE_RELATION, output.from.kind};
		result->outputs[column] = output;
	}
}

/* What a pipeline keeps is known once those that read it are complete. */
static void
finish_pipeline(TaskPipeline *pipeline)
{
	int keys = list_length(pipeline->keys);

	provision_finish(pipeline);
	if (pipeline->outputs == NULL)
	{
		pipeline->outputs = column_outputs(pipeline, pipeline->stored, keys);
		pipeline->spec.outputs.count = keys + list_length(pipeline->stored);
		for (int key = 0; key < keys; key++)
			pipeline->outputs[key] = register_output(key, &pipeline->key_shapes[key]);
	}
	if (pipeline->grouper == NULL && pipeline->source_columns == NIL)
		find_column(pipeline, chain_presence(pipeline->task->chain, pipeline->source));
}

static Task *
compile_task(Chain *chain, Host *host, bool postpones)
{
	Task *task = palloc0(sizeof(Task));
	TaskPipeline *result;

	task->chain = chain;
	task->host = host;
	task->postpones = postpones;
	task->constants = makeStringInfo();
	result = compile_pipeline(task, chain->root);
	add_step(result, task_new_step(result, STAGE_STORE, NULL), NIL, NULL);
	if (task->is_unfit)
		return NULL;
	/* The host projects, so an error in the target list is raised only for a row that is read. */
	if (chain->aggregation == NULL)
		collect_columns((Node *) chain->targets, &result->stored);
	else
	{
		task->grouping = result->grouper->grouping;
		return_groups(result);
	}
	for (int at = list_length(task->pipelines) - 1; at >= 0; at--)
		finish_pipeline(list_nth(task->pipelines, at));
	return task->is_unfit ? NULL : task;
}

/* The scale of a group's column can depend on a subquery's value. */
Task *
task_compile(Chain *chain, Host *host)
{
	Task *task = compile_task(chain, host, true);

	return task != NULL ? task : compile_task(chain, host, false);
}
