/*
 *	  FROM a WHERE a.x < (SELECT 2 * sum(b.y) FROM b WHERE b.k = a.k)
 * becomes
 *	  FROM a LEFT JOIN (SELECT b.k, sum(b.y) FROM b GROUP BY b.k) g ON g.k = a.k
 *	  WHERE a.x < 2 * g.sum
 *
 * Only the aggregates move. What the subquery computes from them stays where the subquery was, so
 * it sees an empty group's values, and whatever guarded it still does.
 */
#include "plan/query_compat.h"

#include "plan/decorrelate.h"

#include "catalog/pg_type.h"
#include "compile/functions.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "plan/harmless.h"
#include "plan/needed_groups.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"

typedef struct Rewrite
{
	const QueryLevel *level;
	bool may_raise; /* the expression around the subquery */
	List *keys;		/* of the subqueries that have been replaced */

	/* The subquery at hand. */
	Query *groups;
	int groups_entry;
	int join_entry;
	bool stays_outer;
} Rewrite;

static bool
is_correlated_aggregate(Node *node)
{
	const Query *query;

	if (!IsA(node, SubLink) || ((SubLink *) node)->subLinkType != EXPR_SUBLINK)
		return false;
	query = castNode(Query, ((SubLink *) node)->subselect);
	return query->hasAggs && query->groupClause == NIL && query->havingQual == NULL &&
		   query->distinctClause == NIL && list_length(query->targetList) == 1 &&
		   !checkExprHasSubLink((Node *) query->targetList) &&
		   contain_vars_of_level(query->jointree->quals, 1);
}

static bool
contains_correlated_aggregate(Node *node, void *unused)
{
	return node != NULL && (is_correlated_aggregate(node) ||
							expression_tree_walker(node, contains_correlated_aggregate, NULL));
}

/* After grouping, a select list no longer sees the rows of FROM. */
static List *
rewritable_outputs(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
				   query->havingQual != NULL
			   ? NIL
			   : query->targetList;
}

static bool
level_has_correlated_aggregate(const QueryLevel *level, void *unused)
{
	const Query *query = level->query;

	return query->hasSubLinks &&
		   (contains_correlated_aggregate(query->jointree->quals, NULL) ||
			contains_correlated_aggregate((Node *) rewritable_outputs(query), NULL));
}

bool
has_correlated_aggregate(Query *statement)
{
	return visit_levels(statement, level_has_correlated_aggregate, NULL);
}

/* Whether a part of one of the level's subqueries reads a level from `first` up. */
static bool
reads_levels_from(const QueryLevel *level, Node *node, int first)
{
	return reads_levels_above(&(QueryLevel){NULL, level}, node, first);
}

/* Has the subquery return its side of an equality with the outer level, if the condition is one. */
static GroupKey *
add_key(const QueryLevel *level, Query *groups, Node *condition)
{
	OpExpr *equality = (OpExpr *) condition;
	GroupKey *key = palloc(sizeof(GroupKey));

	if (!is_opclause(condition) || !device_equality(equality->opno, equality->inputcollid) ||
		checkExprHasSubLink(condition) || reads_levels_from(level, condition, 2))
		return NULL;
	if (contain_vars_of_level(linitial(equality->args), 1))
	{
		equality->opno = get_commutator(equality->opno);
		equality->opfuncid = get_opcode(equality->opno);
		equality->args = list_make2(lsecond(equality->args), linitial(equality->args));
	}
	*key = (GroupKey){equality, linitial(equality->args), lsecond(equality->args)};
	if (contain_vars_of_level((Node *) key->inner, 1) || !contain_var_clause((Node *) key->inner) ||
		contain_var_clause((Node *) key->outer) ||
		!get_compatible_hash_operators(equality->opno, &key->inner_equality, NULL))
		return NULL;
	IncrementVarSublevelsUp((Node *) key->outer, -1, 1);
	if (!expression_is_harmless(level, (Node *) key->outer))
		return NULL;

	key->inner = canonicalize_ec_expression(key->inner, exprType((Node *) key->inner),
											equality->inputcollid);
	add_output(groups, key->inner);
	return key;
}

static void
group_by(Query *groups, TargetEntry *output, Oid equality)
{
	SortGroupClause *clause = makeNode(SortGroupClause);

	clause->tleSortGroupRef = output->ressortgroupref = output->resno;
	clause->eqop = equality;
	clause->sortop = get_ordering_op_for_equality_op(equality, true);
	clause->hashable = true;
	groups->groupClause = lappend(groups->groupClause, clause);
}

/* The planner does not see through a COALESCE, even of one value, and takes it as not strict. */
static Node *
coalesced(List *values)
{
	CoalesceExpr *result = makeNode(CoalesceExpr);

	result->coalescetype = exprType(linitial(values));
	result->coalescecollid = exprCollation(linitial(values));
	result->args = values;
	result->location = -1;
	return (Node *) result;
}

static Node *
move_aggregates(Node *node, void *context)
{
	const Rewrite *rewrite = context;
	TargetEntry *output;
	Var *column;

	if (node == NULL || !IsA(node, Aggref) || ((Aggref *) node)->agglevelsup > 0)
		return expression_tree_mutator(node, move_aggregates, context);
	if ((output = tlist_member((Expr *) node, rewrite->groups->targetList)) == NULL)
		output = add_output(rewrite->groups, (Expr *) node);
	column = makeVarFromTargetEntry(rewrite->groups_entry, output);
	/* Like the outer columns beside it, until the expression moves out. */
	column->varlevelsup = 1;
	mark_null_extended(column, rewrite->join_entry);
	if (device_aggregation(((Aggref *) node)->aggfnoid) == AGGREGATION_COUNT)
		return coalesced(list_make2(column, makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
													  Int64GetDatum(0), false, FLOAT8PASSBYVAL)));
	return rewrite->stays_outer ? coalesced(list_make1(column)) : (Node *) column;
}

static void
join_groups(const Rewrite *rewrite, List *keys)
{
	Query *query = rewrite->level->query;
	RangeTblEntry *groups = entry_of_subquery(rewrite->groups);
	RangeTblEntry *joined = makeNode(RangeTblEntry);
	JoinExpr *join = makeNode(JoinExpr);
	List *equalities = NIL;
	ListCell *cell;

	joined->rtekind = RTE_JOIN;
	joined->jointype = JOIN_LEFT;
	joined->eref = makeAlias("unnamed_join", NIL);
	query->rtable = lappend(lappend(query->rtable, groups), joined);

	foreach(cell, keys)
	{
		const GroupKey *key = lfirst(cell);
		TargetEntry *output = list_nth(rewrite->groups->targetList, foreach_current_index(cell));
		Var *column = makeVarFromTargetEntry(rewrite->groups_entry, output);

		group_by(rewrite->groups, output, key->inner_equality);
		equalities = lappend(equalities, key_equals(key, (Expr *) column, key->outer));
	}
	join->jointype = JOIN_LEFT;
	join->larg = (Node *) makeFromExpr(query->jointree->fromlist, NULL);
	join->rarg = (Node *) reference_to(rewrite->groups_entry);
	join->quals = conjunction_of(equalities);
	join->rtindex = rewrite->join_entry;
	query->jointree->fromlist = list_make1(join);
}

/* Returns what stands for the subquery's value, or NULL if the subquery must stay. */
static Node *
replace_subquery(Rewrite *rewrite, const SubLink *sublink)
{
	const QueryLevel *level = rewrite->level;
	Query *groups = copyObject(castNode(Query, sublink->subselect));
	Node *value = (Node *) linitial_node(TargetEntry, groups->targetList)->expr;
	List *filters = NIL;
	List *keys = NIL;
	ListCell *cell;

	rewrite->groups = groups;
	rewrite->groups_entry = list_length(level->query->rtable) + 1;
	rewrite->join_entry = rewrite->groups_entry + 1;
	groups->targetList = NIL;
	foreach(cell, conjuncts_of(groups->jointree->quals))
		if (!contain_vars_of_level(lfirst(cell), 1))
			filters = lappend(filters, lfirst(cell));
		else if (llast(keys = lappend(keys, add_key(level, groups, lfirst(cell)))) == NULL)
			return NULL;
	groups->jointree->quals = conjunction_of(filters);

	/*
	 * With an inner join, the planner could evaluate the expression for groups that no row asks
	 * for. It would also count the selectivity of a copied filter twice.
	 */
	rewrite->stays_outer =
		keep_needed_groups(level, groups, keys, rewrite->may_raise) || rewrite->may_raise;
	value = move_aggregates(value, rewrite);
	if (reads_levels_from(level, (Node *) groups, 1) ||
		!level_is_harmless(&(QueryLevel){groups, level}))
		return NULL;

	join_groups(rewrite, keys);
	rewrite->keys = list_concat(rewrite->keys, keys);
	IncrementVarSublevelsUp(value, -1, 1);
	return value;
}

static Node *
replace_subqueries(Node *node, void *context)
{
	Node *value = node != NULL && is_correlated_aggregate(node)
					  ? replace_subquery(context, (SubLink *) node)
					  : NULL;

	return value != NULL ? value : expression_tree_mutator(node, replace_subqueries, context);
}

/*
 * In x = (SELECT min(x) ... same key), about one row of each group passes. The planner would expect
 * hardly any, and go on with nested loops, so such an equality is hidden from it. The keys already
 * join the table, so no join needs it.
 */
static Node *
rewrite_condition(Rewrite *rewrite, Node *condition)
{
	int known_keys = list_length(rewrite->keys);
	Node *result = replace_subqueries(condition, rewrite);
	ListCell *cell;

	if (list_length(rewrite->keys) == known_keys || !is_opclause(condition) ||
		get_oprrest(((OpExpr *) condition)->opno) != F_EQSEL)
		return result;
	foreach(cell, ((OpExpr *) condition)->args)
		if (shares_table_with_key(rewrite->level, lfirst(cell), llast(rewrite->keys)))
			return coalesced(list_make1(result));
	return result;
}

/* Whether its FROM is one item, whose rows come in an order that the query's author chose. */
static bool
reads_ordered_rows(const QueryLevel *level)
{
	List *items = level->query->jointree->fromlist;
	const RangeTblEntry *entry;
	QueryLevel source;

	check_stack_depth();
	if (list_length(items) != 1 || !IsA(linitial(items), RangeTblRef))
		return false;
	entry = rt_fetch(linitial_node(RangeTblRef, items)->rtindex, level->query->rtable);
	source = level_read_by(level, entry);
	if (source.query == NULL)
		return entry->rtekind != RTE_RELATION;
	return source.query->sortClause != NIL || source.query->setOperations != NULL ||
		   reads_ordered_rows(&source);
}

/* SQL promises no such order, but PostgreSQL keeps it and queries rely on it. A join would not. */
static bool
passes_on_order(const QueryLevel *level)
{
	const Query *query = level->query;

	return (query->sortClause == NIL || query->hasAggs || query->hasWindowFuncs) &&
		   reads_ordered_rows(level);
}

/* `only`, unless it is NULL, is the one query that may change. */
static bool
decorrelate_level(const QueryLevel *level, void *only)
{
	Query *query = level->query;
	Rewrite rewrite = {level};
	List *dependent;
	List *conditions;
	ListCell *cell;

	if ((only != NULL && only != query) || !level_has_correlated_aggregate(level, NULL) ||
		contain_volatile_functions((Node *) query) || passes_on_order(level))
		return false;

	/* As a join, a condition may run later, so no other may rely on it. */
	dependent = order_dependent_parts(level);
	conditions = conjuncts_of(query->jointree->quals);
	rewrite.may_raise = dependent != NIL;
	foreach(cell, conditions)
		if (dependent == NIL ||
			(list_length(dependent) == 1 && linitial(dependent) == lfirst(cell)))
			lfirst(cell) = rewrite_condition(&rewrite, lfirst(cell));
	query->jointree->quals = conjunction_of(conditions);

	foreach(cell, rewritable_outputs(query))
	{
		TargetEntry *output = lfirst(cell);

		/* Without its subquery, a sort key could be computed by parallel workers, before a join. */
		if (!contains_correlated_aggregate((Node *) output, NULL) ||
			(output->ressortgroupref != 0 && list_member_ptr(dependent, output)))
			continue;
		/* An outer level may compute anything from it. */
		rewrite.may_raise = level->outer != NULL || !expression_is_harmless(level, (Node *) output);
		output->expr = (Expr *) replace_subqueries((Node *) output->expr, &rewrite);
	}
	return rewrite.keys != NIL;
}

bool
decorrelate(Query *statement)
{
	List *dependent = order_dependent_queries(statement);

	/* A level can allow for its own order-dependent parts, but not for another's. */
	return list_length(dependent) <= 1 &&
		   visit_levels(statement, decorrelate_level,
						dependent != NIL ? linitial(dependent) : NULL);
}
