#include "postgres.h"

#include "compile/chain.h"

#include "catalog/pg_type.h"
#include "compile/chain_level.h"
#include "compile/new_nodes.h"
#include "compile/null_safe.h"
#include "compile/raising.h"
#include "compile/tree_terms.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

Var *
chain_add_column(Chain *chain, ChainNode *leaf, AttrNumber attribute, Node *model)
{
	ChainColumn *column;
	ListCell *cell;

	foreach(cell, chain->columns)
	{
		column = lfirst(cell);
		if (column->leaf == leaf && column->attribute == attribute)
			return column->var;
	}
	column = palloc(sizeof(ChainColumn));
	chain->columns = lappend(chain->columns, column);
	*column = (ChainColumn){leaf, attribute,
							makeVar(INDEX_VAR, (AttrNumber) list_length(chain->columns),
									exprType(model), exprTypmod(model), exprCollation(model), 0),
							encoding_of_column(exprType(model), exprTypmod(model))};
	return column->var;
}

Var *
chain_presence(Chain *chain, ChainNode *leaf)
{
	return chain_add_column(chain, leaf, PRESENCE_ATTRIBUTE, makeBoolConst(true, false));
}

/* A row exists at a node if any leaf below it has one. */
static Expr *
row_exists(Chain *chain, ChainNode *node)
{
	if (node->outer == NULL)
		return (Expr *) chain_presence(chain, node);
	return make_orclause(
		list_make2(row_exists(chain, node->outer), row_exists(chain, node->inner)));
}

Expr *
level_output(Level *level, AttrNumber position)
{
	bool is_grouped = IsA(level->plan, Agg) && level->node->groups != NULL;
	Expr *output =
		get_tle_by_resno(level->outputs != NIL ? level->outputs : level->plan->targetlist, position)
			->expr;
	bool is_column = IsA(output, Var);

	if (level->outer == NULL && level->node->members == NIL && !is_grouped)
		return (Expr *) chain_add_column(level->chain, level->node, position,
										 proven_output(level->node->state, position));
	if (!is_grouped)
		output = (Expr *) flatten((Node *) output, level);
	if (is_column || !level->nulled)
		return output;

	/* A constant or a COALESCE from below an outer join is NULL where the row is missing. */
	return only_if(row_exists(level->chain, level->node), output);
}

Node *
flatten(Node *node, void *context)
{
	Level *level = context;
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, flatten, level);
	if (level->scans_outer)
		return (Node *) level_output(level->outer, var->varattno);
	if (var->varno != OUTER_VAR && var->varno != INNER_VAR)
		return (Node *) chain_add_column(level->chain, level->node, var->varattno, node);
	if ((level = var->varno == OUTER_VAR ? level->outer : level->inner) == NULL)
		elog(ERROR, "unexpected reference to an input in a GpuJoin");
	return (Node *) level_output(level, var->varattno);
}

static List *
flatten_list(List *expressions, Level *level)
{
	return (List *) flatten((Node *) expressions, level);
}

NumericSurvey
chain_survey(ChainColumn *column)
{
	ListCell *cell;

	if (column->is_surveyed)
		return column->survey;
	column->is_surveyed = true;
	/* The attributes of groups are not their plan's outputs. */
	if (column->leaf->members == NIL)
		column->survey = survey_plan_output(column->leaf->state, column->leaf->groups != NULL
																	 ? InvalidAttrNumber
																	 : column->attribute);
	foreach(cell, column->leaf->members)
	{
		const Member *member = lfirst(cell);
		AttrNumber attribute = member_attribute(member, column->attribute);
		NumericSurvey survey;

		if (attribute == NO_ATTRIBUTE)
			continue;
		survey = survey_table_column(RelationGetRelid(member_table(member)), attribute, false);
		if (survey.scale > column->survey.scale)
			column->survey = survey;
	}
	return column->survey;
}

/* A GpuJoin computes a node's outputs only for the rows that need them, and wherever they do. */
static bool
outputs_can_wait(const PlanState *state, bool is_eager)
{
	return is_eager || !expression_may_raise((Node *) state->plan->targetlist, NIL);
}

static bool
only_passes_rows(const PlanState *state)
{
	return IsA(state, HashState) || IsA(state, MaterialState) ||
		   (IsA(state, ResultState) && outerPlanState(state) != NULL && state->plan->qual == NIL &&
			state->plan->initPlan == NIL);
}

static bool
leads_to_own_input(PlanState *state, bool is_eager)
{
	while (only_passes_rows(state) && outputs_can_wait(state, is_eager))
		state = outerPlanState(state);
	return IsA(state, SeqScanState) || is_absorbable(state, is_eager) ||
		   members_read(state, is_eager) != NULL;
}

static JoinKind
join_kind(JoinType type)
{
	switch (type)
	{
		case JOIN_INNER:
			return JOIN_KIND_INNER;
		case JOIN_LEFT:
			return JOIN_KIND_LEFT;
		case JOIN_RIGHT:
			return JOIN_KIND_RIGHT;
		case JOIN_FULL:
			return JOIN_KIND_FULL;
		case JOIN_SEMI:
			return JOIN_KIND_SEMI;
		case JOIN_ANTI:
			return JOIN_KIND_ANTI;
		default:
			elog(ERROR, "unexpected join type %d in a GpuJoin", type);
	}
}

bool
chain_holds_leaf(const ChainNode *node, const ChainNode *leaf)
{
	return node != NULL && (node == leaf || chain_holds_leaf(node->outer, leaf) ||
							chain_holds_leaf(node->inner, leaf));
}

static bool
reads_side(Node *expression, bool inner, void *context)
{
	const Level *level = context;
	const ChainNode *side = inner ? level->node->inner : level->node->outer;
	List *variables = pull_var_clause(expression, 0);
	ListCell *cell;

	foreach(cell, variables)
		if (!chain_holds_leaf(side,
							  chain_column(level->chain, lfirst_node(Var, cell)->varattno)->leaf))
			return false;
	return variables != NIL;
}

static List *
null_safe_keys(Level *level)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, level->node->conditions)
	{
		OpExpr *key = null_safe_key(lfirst(cell), reads_side, level);

		if (key != NULL)
			keys = lappend(keys, key);
	}
	return keys;
}

static void
turn_join(ChainNode *node)
{
	ChainNode *outer = node->outer;
	ListCell *cell;

	node->join = node->join == JOIN_KIND_LEFT	? JOIN_KIND_RIGHT
				 : node->join == JOIN_KIND_SEMI ? JOIN_KIND_RIGHT_SEMI
												: JOIN_KIND_RIGHT_ANTI;
	node->outer = node->inner;
	node->inner = outer;
	foreach(cell, node->hash_clauses)
	{
		CommuteOpExpr(lfirst(cell));
		set_opfuncid(lfirst(cell));
	}
}

static int
take_link(List **links)
{
	int link = linitial_int(*links);

	*links = list_delete_first(*links);
	return link;
}

static void
read_join(Level *level, Link link, List **links)
{
	Chain *chain = level->chain;
	ChainNode *node = level->node;
	PlanState *state = node->state;

	if (!IsA(state, HashJoinState) && !IsA(state, NestLoopState))
		elog(ERROR, "unexpected node type %d in a GpuJoin", nodeTag(state));
	if ((node->stock_has_index = link == LINK_STOCK_INDEX))
		link = take_link(links);
	node->join = join_kind(((Join *) state->plan)->jointype);
	level->outer = read_level(
		&(Level){chain, .nulled = level->nulled || join_keeps_unmatched_inner(node->join)},
		outerPlanState(state), links);
	level->inner = read_level(
		&(Level){chain, .nulled = level->nulled || join_keeps_unmatched_outer(node->join)},
		innerPlanState(state), links);
	node->outer = level->outer->node;
	node->inner = level->inner->node;
	if (IsA(state, HashJoinState))
		node->hash_clauses = flatten_list(((HashJoin *) state->plan)->hashclauses, level);
	node->conditions = flatten_list(((Join *) state->plan)->joinqual, level);
	if (link == LINK_TURNED_JOIN)
		turn_join(node);
	node->null_safe_keys = null_safe_keys(level);
	node->tree = tree_terms_find(node->conditions,
								 &(JoinSides){reads_side, level, chain_join_is_hashed(node)});
	chain->joins = lappend(chain->joins, node);
	node->number = list_length(chain->joins);
}

Level *
read_level(const Level *like, PlanState *state, List **links)
{
	Chain *chain = like->chain;
	Level *level = palloc0(sizeof(Level));
	Link link = linitial_int(*links);
	bool is_leaf = link == LINK_LEAF || link == LINK_INDEXED_LEAF;
	const Members *members = NULL;
	ChainNode *node;
	Oid index;

	*level = (Level){.chain = chain, .plan = state->plan, .nulled = like->nulled};
	if (only_passes_rows(state) &&
		(!is_leaf || IsA(state, HashState) || leads_to_own_input(state, like->is_eager)))
	{
		level->outer = read_level(like, outerPlanState(state), links);
		node = level->node = level->outer->node;
		node->top = state;
		if (IsA(state, ResultState))
			node->gates =
				list_concat_copy((List *) ((Result *) state->plan)->resconstantqual, node->gates);
		return level;
	}

	index = take_link(links) == LINK_INDEXED_LEAF ? (Oid) take_link(links) : InvalidOid;
	if (is_leaf && is_absorbable(state, like->is_eager))
		return read_absorbed(like, state);
	node = level->node = palloc0(sizeof(ChainNode));
	node->state = node->top = state;
	if (is_leaf)
	{
		chain->leaves = lappend(chain->leaves, node);
		if ((members = members_read(state, like->is_eager)) == NULL)
			return level;
		node->members = members->all;
		level->outputs = members->outputs;
		if (OidIsValid(node->index = index))
			node->rank = chain_add_column(chain, node, RANK_ATTRIBUTE,
										  (Node *) makeNullConst(INT8OID, -1, InvalidOid));
	}
	else
		read_join(level, link, links);
	node->filters = flatten_list(members != NULL ? members->filters : level->plan->qual, level);
	return level;
}

Chain *
chain_read(PlanState *top, List *links)
{
	Chain *chain = palloc0(sizeof(Chain));
	Level *level;
	ListCell *cell;

	chain->top = top;
	chain->links = links;
	links = list_copy(links);
	level = (linitial_int(links) == LINK_AGGREGATE ? read_aggregation : read_level)(&(Level){chain},
																					top, &links);
	chain->root = level->node;
	chain->aggregation = level->node->groups;
	foreach(cell, top->plan->targetlist)
	{
		TargetEntry *target = flatCopyTargetEntry(lfirst(cell));

		target->expr = level_output(level, target->resno);
		chain->targets = lappend(chain->targets, target);
	}
	/* Any leaf may turn out to need a column just to count its rows. */
	foreach(cell, chain->leaves)
		chain_presence(chain, lfirst(cell));
	return chain;
}
