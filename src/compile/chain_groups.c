/*
 * Reads a chain's aggregations: the one at its top, and those of other GpuJoins that it absorbs.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compile/chain_level.h"
#include "compile/distinct.h"
#include "compile/group_columns.h"
#include "compile/raising.h"
#include "exec/node.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

typedef struct Reading
{
	Level *level; /* of the Agg */
	ChainGroups *groups;
	ChainGroups *below; /* removes duplicates, if any aggregate has DISTINCT */
} Reading;

static ChainGroups *
new_groups(Chain *chain, PlanState *state, ChainNode *input)
{
	ChainGroups *groups = palloc0(sizeof(ChainGroups));

	groups->node = palloc0(sizeof(ChainNode));
	groups->node->state = groups->node->top = state;
	groups->node->groups = groups;
	groups->input = input;
	groups->plan = castNode(Agg, state->plan);
	chain->all_groups = lappend(chain->all_groups, groups);
	return groups;
}

/* The column has the type modifier that makes its encoding the device's own. */
static Expr *
add_field(Chain *chain, ChainGroups *groups, Expr *expression, bool is_key)
{
	List **list = IsA(expression, Aggref) ? &groups->aggregates : &groups->fields;
	int attribute = list_length(groups->fields) + list_length(groups->aggregates) + 1;
	GroupField *field;
	Var *model;
	ListCell *cell;

	foreach(cell, *list)
		if (!is_key && equal(((GroupField *) lfirst(cell))->expression, expression))
			return (Expr *) ((GroupField *) lfirst(cell))->column;
	field = palloc(sizeof(GroupField));
	field->expression = expression;
	field->is_on_device = group_column_model(expression, is_key, &model);
	field->column = chain_add_column(chain, groups->node, (AttrNumber) attribute, (Node *) model);
	groups->key_count += is_key;
	*list = lappend(*list, field);
	return (Expr *) field->column;
}

static Expr *
add_below(Expr *expression, void *context)
{
	const Reading *reading = context;

	return add_field(reading->level->chain, reading->below, expression, false);
}

static Expr *
add_above(Expr *expression, void *context)
{
	const Reading *reading = context;

	return add_field(reading->level->chain, reading->groups, expression, false);
}

/* Replaces what an Agg reads from its input, and its aggregates, by columns of the groups. */
static Node *
refer_to_groups(Node *node, void *context)
{
	Reading *reading = context;
	Expr *flat;

	if (node == NULL || (!IsA(node, Var) && !IsA(node, Aggref)))
		return expression_tree_mutator(node, refer_to_groups, reading);
	flat = (Expr *) flatten(node, reading->level);
	if (reading->below == NULL)
		return (Node *) add_above(flat, reading);
	if (IsA(node, Var))
		return (Node *) add_above(add_below(flat, reading), reading);
	return (Node *) distinct_split((Aggref *) flat, add_below, add_above, reading);
}

static Level *
read_input(Chain *chain, PlanState *state, List **links)
{
	Level *sort;

	if (linitial_int(*links) != LINK_SORT)
		return read_level(&(Level){chain, .is_eager = true}, state, links);
	*links = list_delete_first(*links);
	sort = palloc(sizeof(Level));
	*sort = (Level){chain, state->plan, read_input(chain, outerPlanState(state), links)};
	sort->node = sort->outer->node;
	return sort;
}

Level *
read_aggregation(const Level *like, PlanState *state, List **links)
{
	Chain *chain = like->chain;
	Agg *plan = castNode(Agg, state->plan);
	Aggref *distinct = distinct_first(list_make2(plan->plan.targetlist, plan->plan.qual));
	Level *level = palloc(sizeof(Level));
	Reading reading = {level};

	*links = list_delete_first(*links);
	*level = (Level){chain, &plan->plan, read_input(chain, outerPlanState(state), links),
					 .nulled = like->nulled};
	if (distinct != NULL)
	{
		reading.below = new_groups(chain, state, level->outer->node);
		reading.below->removes_duplicates = true;
	}
	reading.groups =
		new_groups(chain, state, distinct != NULL ? reading.below->node : level->outer->node);
	level->node = reading.groups->node;
	for (int at = 0; at < plan->numCols; at++)
	{
		Expr *key = level_output(level->outer, plan->grpColIdx[at]);

		add_field(chain, reading.groups,
				  distinct != NULL ? add_field(chain, reading.below, key, true) : key, true);
	}
	if (distinct != NULL)
		add_field(chain, reading.below,
				  aggregate_filtered_argument((Aggref *) flatten((Node *) distinct, level)), true);
	level->outputs = (List *) refer_to_groups((Node *) plan->plan.targetlist, &reading);
	level->node->filters = (List *) refer_to_groups((Node *) plan->plan.qual, &reading);
	return level;
}

int
chain_field_index(List *fields, int column)
{
	ListCell *cell;

	foreach(cell, fields)
		if (((GroupField *) lfirst(cell))->column->varattno == column)
			return foreach_current_index(cell);
	return -1;
}

GroupField *
chain_group_field(const ChainGroups *groups, int column)
{
	List *all = list_concat_copy(groups->fields, groups->aggregates);
	int index = chain_field_index(all, column);

	return index >= 0 ? list_nth(all, index) : NULL;
}

static bool
all_are_on_device(List *fields)
{
	ListCell *cell;

	foreach(cell, fields)
		if (!((GroupField *) lfirst(cell))->is_on_device)
			return false;
	return true;
}

/* An absorbed node never runs, so it must have no subquery to reset, and its outputs must wait. */
static bool
can_be_bypassed(const Plan *plan, List *outputs, List *quals, bool is_eager)
{
	Node *all = (Node *) list_make2(outputs, quals);

	return plan->initPlan == NIL && (is_eager || !expression_may_raise((Node *) outputs, NIL)) &&
		   !contain_subplans(all) && !contain_volatile_functions(all) &&
		   !reads_special_column(all, NULL);
}

bool
is_absorbable(const PlanState *state, bool is_eager)
{
	const Chain *chain = node_chain(state);

	if (IsA(state, SubqueryScanState))
		return is_absorbable(((const SubqueryScanState *) state)->subplan, false) &&
			   can_be_bypassed(state->plan, state->plan->targetlist, state->plan->qual, is_eager);
	return chain != NULL && chain->aggregation != NULL &&
		   all_are_on_device(chain->aggregation->fields) &&
		   all_are_on_device(chain->aggregation->aggregates) &&
		   can_be_bypassed(state->plan, list_concat_copy(state->plan->targetlist, chain->targets),
						   chain->root->filters, false);
}

Node *
proven_output(const PlanState *state, AttrNumber position)
{
	Var *output = (Var *) get_tle_by_resno(state->plan->targetlist, position)->expr;
	const Chain *chain = node_chain(state);

	if (!IsA(output, Var) || output->vartype != NUMERICOID)
		return (Node *) output;
	if (IsA(state, SubqueryScanState))
		return proven_output(((const SubqueryScanState *) state)->subplan, output->varattno);
	if (IsA(state, MaterialState))
		return proven_output(outerPlanState(state), output->varattno);
	return chain != NULL ? (Node *) get_tle_by_resno(chain->targets, output->varattno)->expr
						 : (Node *) output;
}

Level *
read_absorbed(const Level *like, PlanState *state)
{
	const Chain *chain = node_chain(state);
	Level *level = palloc(sizeof(Level));

	*level = (Level){like->chain, state->plan, .nulled = like->nulled, .scans_outer = true};
	if (chain == NULL)
		level->outer = read_absorbed(like, ((SubqueryScanState *) state)->subplan);
	else
	{
		List *links = list_copy(chain->links);

		level->outer = read_aggregation(like, chain->top, &links);
	}
	level->node = level->outer->node;
	level->node->top = state;
	level->node->filters =
		list_concat(level->node->filters, (List *) flatten((Node *) state->plan->qual, level));
	return level;
}
