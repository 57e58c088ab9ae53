#include "plan/query_compat.h"

#include "plan/early_groups.h"

#include "compile/distinct.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "plan/harmless.h"
#include "rewrite/rewriteManip.h"

/* The upper query has the lower as its first entry, and from PostgreSQL 18 its keys as the next. */
#define LOWER_ENTRY 1
#define KEYS_ENTRY 2

typedef struct Split
{
	const QueryLevel *level;
	Query *lower;
	RangeTblEntry *keys; /* if the whole has such an entry */
	List *key_values;
	int keys_entry;
	bool sets_have_computed_key;
	int keys_read;
	bool is_unfit;
} Split;

/* The set operation that is all of the query's FROM, if there is one. */
static Query *
combined_source(const Query *query)
{
	List *items = query->jointree->fromlist;
	const RangeTblEntry *entry;

	if (list_length(items) != 1 || !IsA(linitial(items), RangeTblRef) ||
		linitial_node(RangeTblRef, items)->rtindex != LOWER_ENTRY)
		return NULL;
	entry = linitial(query->rtable);
	return entry->rtekind == RTE_SUBQUERY && !entry->security_barrier && !entry->lateral &&
				   entry->subquery->setOperations != NULL && entry->subquery->targetList != NIL &&
				   query->jointree->quals == NULL
			   ? entry->subquery
			   : NULL;
}

static bool
level_may_group_early(const QueryLevel *level, void *unused)
{
	const Query *query = level->query;

	return (query->hasAggs || query->groupClause != NIL) && combined_source(query) != NULL;
}

bool
may_group_early(Query *statement)
{
	return visit_levels(statement, level_may_group_early, NULL);
}

static Expr *
lower_column(TargetEntry *output)
{
	return (Expr *) makeVarFromTargetEntry(LOWER_ENTRY, output);
}

static Expr *
with_argument_types(Expr *value, void *unused)
{
	Aggref *aggregate = castNode(Aggref, value);

	if (aggregate->args != NIL)
		aggregate->aggargtypes =
			list_make1_oid(exprType((Node *) linitial_node(TargetEntry, aggregate->args)->expr));
	return value;
}

static Expr *
add_partial(Expr *aggregate, void *context)
{
	Query *lower = ((Split *) context)->lower;
	TargetEntry *output = tlist_member(aggregate, lower->targetList);

	lower->hasAggs = true;
	return lower_column(output != NULL ? output : add_output(lower, aggregate));
}

static bool
is_key_column(const Split *split, const Node *node)
{
	return IsA(node, Var) && ((const Var *) node)->varlevelsup == 0 &&
		   ((const Var *) node)->varno == split->keys_entry;
}

static Node *
refer_to_lower(Node *node, void *context)
{
	Split *split = context;
	TargetEntry *key;
	Expr *total = NULL;
	int keys_before = split->keys_read;
	Node *result;

	if (node == NULL)
		return NULL;
	if (IsA(node, Aggref))
	{
		if (((Aggref *) node)->aggdistinct == NIL && expression_is_harmless(split->level, node))
			total = distinct_split(copyObject((Aggref *) node), add_partial, with_argument_types,
								   split);
		split->is_unfit |= total == NULL;
		return (Node *) total;
	}
	if ((key = tlist_member((Expr *) node, split->lower->targetList)) != NULL ||
		is_key_column(split, node))
	{
		split->keys_read++;
		return is_key_column(split, node) ? copyObject(node) : (Node *) lower_column(key);
	}
	/* Such as a column that depends on a primary key. */
	split->is_unfit |= IsA(node, Var) || IsA(node, SubLink);
	result = expression_tree_mutator(node, refer_to_lower, split);
	/* PostgreSQL finds such a key in an expression, to null it, only after simplifying both. */
	if (IsA(node, GroupingFunc))
		split->keys_read = keys_before;
	else if (!IsA(node, List) && !IsA(node, TargetEntry))
		split->is_unfit |= split->sets_have_computed_key && split->keys_read > keys_before;
	return result;
}

/* An empty entry keeps its place, so that the others keep their numbers. */
static void
take_keys_entry(Split *split)
{
	ListCell *cell;

	foreach(cell, split->lower->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (grouping_expressions(entry) == NIL)
			continue;
		split->keys = copyObject(entry);
		split->key_values = grouping_expressions(split->keys);
		split->keys_entry = foreach_current_index(cell) + 1;
		*entry =
			(RangeTblEntry){T_RangeTblEntry, .rtekind = RTE_RESULT, .eref = makeAlias("keys", NIL)};
	}
}

/* Gives the lower query the FROM, WHERE and keys of the whole. */
static void
begin_lower(Split *split, Query *whole)
{
	Query *lower = split->lower = makeNode(Query);
	ListCell *cell;

	lower->commandType = CMD_SELECT;
	lower->rtable = whole->rtable;
	take_keys_entry(split);
	lower->jointree = whole->jointree;
	lower->hasSubLinks = whole->hasSubLinks;
	lower->hasRowSecurity = whole->hasRowSecurity;
	lower->groupClause = copyObject(whole->groupClause);
	move_permissions(whole, lower);
	foreach(cell, lower->groupClause)
	{
		Node *key = get_sortgroupclause_expr(lfirst(cell), whole->targetList);
		TargetEntry *output;

		if (split->key_values != NIL && is_key_column(split, key))
			key = list_nth(split->key_values, ((Var *) key)->varattno - 1);
		split->is_unfit |=
			!contain_var_clause(key) || tlist_member((Expr *) key, lower->targetList) != NULL;
		split->sets_have_computed_key |= whole->groupingSets != NIL && !IsA(key, Var);
		output = add_output(lower, (Expr *) copyObject(key));
		lfirst_node(SortGroupClause, cell)->tleSortGroupRef = output->ressortgroupref =
			output->resno;
	}
}

static void
describe_columns(Node *node, const Query *like)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;
	ListCell *cell;

	if (!IsA(node, SetOperationStmt))
		return;
	check_stack_depth();
	operation->colTypes = operation->colTypmods = operation->colCollations = NIL;
	foreach(cell, like->targetList)
	{
		Node *value = (Node *) lfirst_node(TargetEntry, cell)->expr;

		operation->colTypes = lappend_oid(operation->colTypes, exprType(value));
		operation->colTypmods = lappend_int(operation->colTypmods, exprTypmod(value));
		operation->colCollations = lappend_oid(operation->colCollations, exprCollation(value));
	}
	describe_columns(operation->larg, like);
	describe_columns(operation->rarg, like);
}

/* Returns the UNION ALL that the lower query reads, with that query over each of its arms. */
static Query *
group_each_arm(Query *lower)
{
	RangeTblEntry *source = linitial(lower->rtable);
	Query *combined = source->subquery;
	int first_arm = castNode(Var, linitial_node(TargetEntry, combined->targetList)->expr)->varno;
	ListCell *cell;

	foreach(cell, combined->rtable)
	{
		RangeTblEntry *arm = lfirst(cell);

		if (arm->rtekind != RTE_SUBQUERY || arm->subquery == NULL)
			continue;
		IncrementVarSublevelsUp((Node *) arm->subquery, 1, 1);
		source->subquery = arm->subquery;
		*arm = *entry_of_subquery(copyObject(lower));
	}
	describe_columns(combined->setOperations, lower);
	combined->targetList = NIL;
	foreach(cell, lower->targetList)
		add_output(combined, (Expr *) makeVarFromTargetEntry(first_arm, lfirst(cell)));
	return combined;
}

/* The arms' own columns would stand for the set operation's. */
static bool
arms_match_columns(const Query *combined)
{
	const SetOperationStmt *operation = castNode(SetOperationStmt, combined->setOperations);
	ListCell *cell;
	ListCell *output;

	foreach(cell, combined->rtable)
	{
		const Query *arm = lfirst_node(RangeTblEntry, cell)->subquery;

		if (arm == NULL || list_length(arm->targetList) != list_length(operation->colTypes))
			return false;
		foreach(output, arm->targetList)
		{
			Node *value = (Node *) lfirst_node(TargetEntry, output)->expr;
			int at = foreach_current_index(output);

			if (exprTypmod(value) != list_nth_int(operation->colTypmods, at) ||
				exprCollation(value) != list_nth_oid(operation->colCollations, at))
				return false;
		}
	}
	return true;
}

static bool
split_level(const QueryLevel *level, void *unused)
{
	Query *upper;
	Query *lower;
	Split split = {level};
	ListCell *cell;

	if (!level_may_group_early(level, NULL) || !arms_match_columns(combined_source(level->query)) ||
		level->query->hasModifyingCTE || level->query->hasRecursive)
		return false;
	upper = copyObject(level->query);
	begin_lower(&split, upper);
	lower = split.lower;
	upper->targetList = (List *) refer_to_lower((Node *) upper->targetList, &split);
	upper->havingQual = refer_to_lower(upper->havingQual, &split);
	foreach(cell, split.key_values)
		lfirst(cell) = refer_to_lower(lfirst(cell), &split);
	if (split.is_unfit || lower->targetList == NIL ||
		checkExprHasSubLink(
			(Node *) list_make3(upper->limitCount, upper->limitOffset, upper->windowClause)) ||
		checkExprHasSubLink((Node *) lower->targetList) ||
		reads_levels_above(level, (Node *) lower->targetList, 1))
		return false;
	lower->cteList = upper->cteList;
	if (!level_is_harmless(&(QueryLevel){lower, level->outer}) || !row_sources_are_harmless(level))
		return false;

	lower->cteList = NIL;
	upper->rtable = list_make1(entry_of_subquery(group_each_arm(lower)));
	upper->jointree = makeFromExpr(list_make1(reference_to(LOWER_ENTRY)), NULL);
	if (split.keys != NULL)
	{
		upper->rtable = lappend(upper->rtable, split.keys);
		ChangeVarNodes((Node *) list_make2(upper->targetList, upper->havingQual), split.keys_entry,
					   KEYS_ENTRY, 0);
	}
	*level->query = *upper;
	return true;
}

bool
group_early(Query *statement)
{
	return visit_levels(statement, split_level, NULL);
}
