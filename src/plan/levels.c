#include "postgres.h"

#include "plan/levels.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

typedef struct Tour
{
	LevelVisitor visitor;
	void *context;
	const QueryLevel *level;
	bool found;
} Tour;

static bool
visit(Node *node, void *context)
{
	Tour *tour = context;
	Query *query = (Query *) node;
	QueryLevel level = {query, tour->level};
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit, tour);
	if (query->rowMarks != NIL ||
		(query->commandType != CMD_SELECT && query->commandType != CMD_INSERT))
		return false;
	check_stack_depth();
	tour->level = &level;
	/* Every statement comes here, and most need no look at their expressions. */
	if (query->hasSubLinks || query->cteList != NIL)
		query_tree_walker(query, visit, tour, QTW_IGNORE_JOINALIASES);
	else
		foreach(cell, query->rtable)
			if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
				visit((Node *) lfirst_node(RangeTblEntry, cell)->subquery, tour);
	tour->level = level.outer;
	if (query->commandType == CMD_SELECT)
		tour->found |= tour->visitor(&level, tour->context);
	return false;
}

bool
visit_levels(Query *statement, LevelVisitor visitor, void *context)
{
	Tour tour = {visitor, context};

	visit((Node *) statement, &tour);
	return tour.found;
}

typedef struct Collection
{
	const QueryLevel *outer;
	List *levels;
} Collection;

static bool
collect_levels(Node *node, void *context)
{
	Collection *collection = context;
	QueryLevel *level;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, collect_levels, collection);
	level = palloc(sizeof(QueryLevel));
	*level = (QueryLevel){(Query *) node, collection->outer};
	collection->levels = list_concat(lappend(collection->levels, level), levels_under(level));
	return false;
}

List *
levels_under(const QueryLevel *level)
{
	Collection collection = {level};

	query_tree_walker(level->query, collect_levels, &collection, QTW_IGNORE_JOINALIASES);
	return collection.levels;
}

const QueryLevel *
level_above(const QueryLevel *level, Index steps)
{
	for (; level != NULL && steps > 0; steps--)
		level = level->outer;
	return level;
}

bool
reads_levels_above(const QueryLevel *level, Node *node, int first)
{
	for (int up = first; level_above(level, up) != NULL; up++)
		if (contain_vars_of_level(node, up))
			return true;
	return false;
}

QueryLevel
level_read_by(const QueryLevel *level, const RangeTblEntry *entry)
{
	const QueryLevel *owner =
		entry->rtekind == RTE_CTE ? level_above(level, entry->ctelevelsup) : NULL;
	ListCell *cell;

	if (entry->rtekind == RTE_SUBQUERY)
		return (QueryLevel){entry->subquery, level};
	foreach(cell, owner != NULL ? owner->query->cteList : NIL)
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, entry->ctename) == 0)
			return (QueryLevel){castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery),
								owner};
	return (QueryLevel){NULL};
}

List *
conjuncts_of(Node *condition)
{
	List *conjuncts = NIL;
	ListCell *cell;

	check_stack_depth();
	if (condition == NULL)
		return NIL;
	if (!is_andclause(condition))
		return list_make1(condition);
	foreach(cell, ((BoolExpr *) condition)->args)
		conjuncts = list_concat(conjuncts, conjuncts_of(lfirst(cell)));
	return conjuncts;
}

Node *
conjunction_of(List *conditions)
{
	return conditions != NIL ? (Node *) make_ands_explicit(conditions) : NULL;
}

static void
collect_guarantees(const Query *query, Node *node, Guarantees *guarantees)
{
	const JoinExpr *join = (JoinExpr *) node;
	Node *condition = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
	{
		int entry = ((RangeTblRef *) node)->rtindex;

		guarantees->entries = bms_add_member(guarantees->entries, entry);
		if (rt_fetch(entry, query->rtable)->rtekind == RTE_RELATION)
			guarantees->tables = bms_add_member(guarantees->tables, entry);
	}
	else if (IsA(node, FromExpr))
	{
		foreach(cell, ((FromExpr *) node)->fromlist)
			collect_guarantees(query, lfirst(cell), guarantees);
		condition = ((FromExpr *) node)->quals;
	}
	else
	{
		if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
			collect_guarantees(query, join->larg, guarantees);
		if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT)
			collect_guarantees(query, join->rarg, guarantees);
		if (join->jointype == JOIN_INNER)
			condition = join->quals;
	}
	guarantees->conditions = list_concat(guarantees->conditions, conjuncts_of(condition));
}

Guarantees
guarantees_of(const Query *query)
{
	Guarantees guarantees = {NIL};

	collect_guarantees(query, (Node *) query->jointree, &guarantees);
	return guarantees;
}

int
filtered_table(Node *condition, const Guarantees *guarantees)
{
	int table;

	return !checkExprHasSubLink(condition) &&
				   bms_get_singleton_member(pull_varnos(NULL, condition), &table) &&
				   bms_is_member(table, guarantees->tables)
			   ? table
			   : 0;
}

bool
outputs_have_types(const Query *query, List *types)
{
	ListCell *output;
	ListCell *type;

	forboth(output, query->targetList, type, types)
		if (exprType((Node *) lfirst_node(TargetEntry, output)->expr) != lfirst_oid(type))
			return false;
	return true;
}

TargetEntry *
add_output(Query *query, Expr *expression)
{
	AttrNumber position = list_length(query->targetList) + 1;
	TargetEntry *output = makeTargetEntry(expression, position, psprintf("c%d", position), false);

	query->targetList = lappend(query->targetList, output);
	return output;
}

RangeTblEntry *
entry_of_subquery(Query *groups)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);
	ListCell *cell;

	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = groups;
	entry->eref = makeAlias("groups", NIL);
	foreach(cell, groups->targetList)
		entry->eref->colnames =
			lappend(entry->eref->colnames, makeString(lfirst_node(TargetEntry, cell)->resname));
	return entry;
}

RangeTblRef *
reference_to(int entry)
{
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex = entry;
	return reference;
}
