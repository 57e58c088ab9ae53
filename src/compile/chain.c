#include "postgres.h"

#include "compile/chain.h"

#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "compile/guard.h"
#include "compile/null_safe.h"
#include "compile/raising.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* A node of the stock plan, with what is needed to resolve references to its outputs. */
typedef struct Level
{
	Chain *chain;
	Plan *plan;
	struct Level *outer;
	struct Level *inner;
	ChainNode *node; /* whose rows it returns */
	bool nulled;	 /* an outer join above can replace them with NULLs */
} Level;

typedef struct Translation
{
	Relation from;
	Relation to;
	int varno;
	bool failed;
} Translation;

static Node *flatten(Node *node, void *context);

static Var *
add_column(Chain *chain, ChainNode *leaf, AttrNumber attribute, Node *model)
{
	ChainColumn *column;
	ListCell *cell;

	foreach(cell, chain->columns)
	{
		column = lfirst(cell);
		if (leaf != NULL && column->leaf == leaf && column->attribute == attribute)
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
	return add_column(chain, leaf, PRESENCE_ATTRIBUTE, makeBoolConst(true, false));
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

static Expr *
level_output(Level *level, AttrNumber position)
{
	Expr *output = get_tle_by_resno(level->plan->targetlist, position)->expr;
	Expr *exists;

	if (level->outer == NULL && level->node->scans == NIL)
		return (Expr *) add_column(level->chain, level->node, position, (Node *) output);
	if (IsA(output, Var) || !level->nulled)
		return (Expr *) flatten((Node *) output, level);

	/* A constant or a COALESCE from below an outer join is NULL where the row is missing. */
	exists = row_exists(level->chain, level->node);
	return only_if(exists, (Expr *) flatten((Node *) output, level));
}

static Node *
flatten(Node *node, void *context)
{
	Level *level = context;
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, flatten, level);
	if (var->varno != OUTER_VAR && var->varno != INNER_VAR)
		return (Node *) add_column(level->chain, level->node, var->varattno, node);
	if ((level = var->varno == OUTER_VAR ? level->outer : level->inner) == NULL)
		elog(ERROR, "unexpected reference to an input in a GpuJoin");
	return (Node *) level_output(level, var->varattno);
}

static List *
flatten_list(List *expressions, Level *level)
{
	return (List *) flatten((Node *) expressions, level);
}

static Relation
scan_table(const PlanState *scan)
{
	return ((const ScanState *) scan)->ss_currentRelation;
}

/* Partitions and children have the columns of their parent by name, not by number. */
static AttrNumber
same_attribute(Relation from, AttrNumber attribute, Relation to)
{
	if (from == to || attribute == PRESENCE_ATTRIBUTE)
		return attribute;
	return get_attnum(RelationGetRelid(to),
					  NameStr(TupleDescAttr(from->rd_att, attribute - 1)->attname));
}

AttrNumber
chain_table_attribute(const ChainNode *leaf, Relation table, AttrNumber attribute)
{
	return same_attribute(scan_table(linitial(leaf->scans)), attribute, table);
}

NumericSurvey
chain_survey(ChainColumn *column)
{
	ListCell *cell;

	if (column->is_surveyed)
		return column->survey;
	column->is_surveyed = true;
	if (column->leaf->scans == NIL)
		column->survey = survey_plan_output(column->leaf->state, column->attribute);
	foreach(cell, column->leaf->scans)
	{
		Relation table = scan_table(lfirst(cell));
		NumericSurvey survey = survey_table_column(
			RelationGetRelid(table), chain_table_attribute(column->leaf, table, column->attribute),
			false);

		if (survey.scale > column->survey.scale)
			column->survey = survey;
	}
	return column->survey;
}

static Node *
translate(Node *node, void *context)
{
	Translation *translation = context;
	Var *var;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, translate, translation);
	var = copyObject((Var *) node);
	var->varno = translation->varno;
	if (var->varattno > 0)
		var->varattno = same_attribute(translation->from, var->varattno, translation->to);
	translation->failed |= var->varattno <= 0;
	return (Node *) var;
}

/* A GpuJoin computes a scan's outputs only for the rows that need them, and wherever they do. */
static bool
outputs_can_wait(const PlanState *state)
{
	return !expression_may_raise((Node *) state->plan->targetlist, NIL);
}

/* Whether the node reads ordinary columns of a heap table, and computes what `first` does. */
static bool
is_scan_like(PlanState *state, PlanState *first)
{
	Translation translation;
	List *work;

	if (!IsA(state, SeqScanState) || !IsA(first, SeqScanState) || state->plan->initPlan != NIL ||
		scan_table(state)->rd_tableam != GetHeapamTableAmRoutine() || !outputs_can_wait(state))
		return false;
	translation = (Translation){scan_table(state), scan_table(first),
								(int) ((Scan *) first->plan)->scanrelid, false};
	work = (List *) translate((Node *) list_make2(state->plan->targetlist, state->plan->qual),
							  &translation);
	if (translation.failed || state == first)
		return !translation.failed;
	for (int at = 0; at < list_length(first->plan->targetlist); at++)
		if (!equal(list_nth_node(TargetEntry, linitial(work), at)->expr,
				   list_nth_node(TargetEntry, first->plan->targetlist, at)->expr))
			return false;
	return equal(lsecond(work), first->plan->qual);
}

/* The scans that the GpuJoin can do itself in place of this node, or NIL. */
static List *
table_scans(PlanState *state)
{
	AppendState *append = (AppendState *) state;
	List *scans = NIL;

	if (!IsA(state, AppendState) || state->plan->initPlan != NIL)
		return is_scan_like(state, state) ? list_make1(state) : NIL;
	for (int at = 0; at < append->as_nplans; at++)
	{
		if (!is_scan_like(append->appendplans[at], append->appendplans[0]))
			return NIL;
		scans = lappend(scans, append->appendplans[at]);
	}
	return scans;
}

static bool
only_passes_rows(const PlanState *state)
{
	return IsA(state, HashState) || IsA(state, MaterialState) ||
		   (IsA(state, ResultState) && outerPlanState(state) != NULL && state->plan->qual == NIL &&
			state->plan->initPlan == NIL);
}

static bool
leads_to_table(PlanState *state)
{
	while (only_passes_rows(state) && outputs_can_wait(state))
		state = outerPlanState(state);
	return IsA(state, SeqScanState);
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

	node->join = node->join == JOIN_KIND_SEMI ? JOIN_KIND_RIGHT_SEMI : JOIN_KIND_RIGHT_ANTI;
	node->outer = node->inner;
	node->inner = outer;
	foreach(cell, node->hash_clauses)
	{
		CommuteOpExpr(lfirst(cell));
		set_opfuncid(lfirst(cell));
	}
}

static Level *
read_level(Chain *chain, PlanState *state, List **links, bool nulled)
{
	Level *level = palloc0(sizeof(Level));
	Link link = linitial_int(*links);
	bool is_leaf = link == LINK_LEAF;
	ChainNode *node;

	*level = (Level){.chain = chain, .plan = state->plan, .nulled = nulled};
	if (only_passes_rows(state) && (!is_leaf || IsA(state, HashState) || leads_to_table(state)))
	{
		level->outer = read_level(chain, outerPlanState(state), links, nulled);
		node = level->node = level->outer->node;
		node->top = state;
		if (IsA(state, ResultState))
			node->gates =
				list_concat_copy((List *) ((Result *) state->plan)->resconstantqual, node->gates);
		return level;
	}

	*links = list_delete_first(*links);
	node = level->node = palloc0(sizeof(ChainNode));
	node->state = node->top = state;
	if (is_leaf)
	{
		chain->leaves = lappend(chain->leaves, node);
		if ((node->scans = table_scans(state)) == NIL)
			return level;
		level->plan = ((PlanState *) linitial(node->scans))->plan;
	}
	else
	{
		if (!IsA(state, HashJoinState) && !IsA(state, NestLoopState))
			elog(ERROR, "unexpected node type %d in a GpuJoin", nodeTag(state));
		node->join = join_kind(((Join *) state->plan)->jointype);
		level->outer = read_level(chain, outerPlanState(state), links,
								  nulled || join_keeps_unmatched_inner(node->join));
		level->inner = read_level(chain, innerPlanState(state), links,
								  nulled || join_keeps_unmatched_outer(node->join));
		node->outer = level->outer->node;
		node->inner = level->inner->node;
		if (IsA(state, HashJoinState))
			node->hash_clauses = flatten_list(((HashJoin *) state->plan)->hashclauses, level);
		node->conditions = flatten_list(((Join *) state->plan)->joinqual, level);
		if (link == LINK_TURNED_JOIN)
			turn_join(node);
		node->null_safe_keys = null_safe_keys(level);
		chain->joins = lappend(chain->joins, node);
		node->number = list_length(chain->joins);
	}
	node->filters = flatten_list(level->plan->qual, level);
	return level;
}

static Var *
add_field(Chain *chain, List **fields, Expr *expression, bool always)
{
	GroupField *field;
	ListCell *cell;

	foreach(cell, *fields)
		if (!always && equal(((GroupField *) lfirst(cell))->expression, expression))
			return ((GroupField *) lfirst(cell))->column;
	field = palloc(sizeof(GroupField));
	*field = (GroupField){expression, add_column(chain, NULL, 0, (Node *) expression)};
	*fields = lappend(*fields, field);
	return field->column;
}

/* Replaces what an Agg reads from its input, and its aggregates, by columns of the groups. */
static Node *
refer_to_groups(Node *node, void *context)
{
	Level *level = context;
	Chain *chain = level->chain;

	if (node == NULL || (!IsA(node, Var) && !IsA(node, Aggref)))
		return expression_tree_mutator(node, refer_to_groups, level);
	return (Node *) add_field(chain, IsA(node, Var) ? &chain->fields : &chain->aggregates,
							  (Expr *) flatten(node, level), false);
}

static void
read_aggregation(Chain *chain, List *links)
{
	Agg *plan = castNode(Agg, chain->top->plan);
	Level level = {.chain = chain, .plan = &plan->plan};

	level.outer = read_level(chain, outerPlanState(chain->top), &links, false);
	chain->root = level.outer->node;
	chain->aggregation = plan;
	chain->key_count = plan->numCols;
	for (int key = 0; key < plan->numCols; key++)
		add_field(chain, &chain->fields, level_output(level.outer, plan->grpColIdx[key]), true);
	chain->targets = (List *) refer_to_groups((Node *) plan->plan.targetlist, &level);
	chain->having = (List *) refer_to_groups((Node *) plan->plan.qual, &level);
}

Chain *
chain_read(PlanState *top, List *links)
{
	Chain *chain = palloc0(sizeof(Chain));
	ListCell *cell;

	chain->top = top;
	if (linitial_int(links) == LINK_AGGREGATE)
		read_aggregation(chain, list_copy_tail(links, 1));
	else
	{
		Level *level;

		links = list_copy(links);
		level = read_level(chain, top, &links, false);
		chain->root = level->node;
		foreach(cell, top->plan->targetlist)
		{
			TargetEntry *target = flatCopyTargetEntry(lfirst(cell));

			target->expr = level_output(level, target->resno);
			chain->targets = lappend(chain->targets, target);
		}
	}
	/* Any leaf may turn out to need a column just to count its rows. */
	foreach(cell, chain->leaves)
		chain_presence(chain, lfirst(cell));
	return chain;
}
