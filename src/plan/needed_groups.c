#include "plan/query_compat.h"

#include "plan/needed_groups.h"

#include "compile/functions.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "plan/harmless.h"
#include "rewrite/rewriteManip.h"

Expr *
key_equals(const GroupKey *key, const Expr *inner, const Expr *outer)
{
	OpExpr equality = *key->equality;

	equality.args = list_make2(unconstify(Expr *, inner), unconstify(Expr *, outer));
	return copyObjectImpl(&equality);
}

/* Of this level, looking through a change of type that keeps the value. */
static const Var *
column_of(const Expr *expression)
{
	if (IsA(expression, RelabelType))
		expression = ((const RelabelType *) expression)->arg;
	return IsA(expression, Var) && ((const Var *) expression)->varlevelsup == 0
			   ? (const Var *) expression
			   : NULL;
}

/* What the condition equates with the key's outer side, if that could take its place. */
static Expr *
equated_with(const GroupKey *key, const Node *condition)
{
	const OpExpr *equality = (const OpExpr *) condition;

	if (!is_opclause(condition) || !device_equality(equality->opno, equality->inputcollid) ||
		equality->inputcollid != key->equality->inputcollid ||
		exprType(linitial(equality->args)) != exprType(lsecond(equality->args)))
		return NULL;
	if (equal(linitial(equality->args), key->outer))
		return lsecond(equality->args);
	return equal(lsecond(equality->args), key->outer) ? linitial(equality->args) : NULL;
}

/* A column of the table that equals the key in each row that passes the conditions, or NULL. */
static Expr *
key_in_table(const GroupKey *key, int table, List *conditions)
{
	List *equals = list_make1(key->outer);
	ListCell *cell;

	foreach(cell, conditions)
		equals = lappend(equals, equated_with(key, lfirst(cell)));
	foreach(cell, equals)
		if (lfirst(cell) != NULL && column_of(lfirst(cell)) != NULL &&
			column_of(lfirst(cell))->varno == table)
			return lfirst(cell);
	return NULL;
}

bool
shares_table_with_key(const QueryLevel *level, const Expr *value, const GroupKey *key)
{
	const Var *column = column_of(value);

	return column != NULL &&
		   key_in_table(key, column->varno, guarantees_of(level->query).conditions) != NULL;
}

/* With no level above it, a subquery that reads one is not harmless. */
static void
add_semi_join(Query *groups, Query *members, List *tests)
{
	SubLink *sublink = makeNode(SubLink);

	if (!level_is_harmless(&(QueryLevel){members}))
		return;
	sublink->subLinkType = ANY_SUBLINK;
	sublink->testexpr = conjunction_of(tests);
	sublink->subselect = (Node *) members;
	sublink->location = -1;
	groups->jointree->quals =
		conjunction_of(lappend(conjuncts_of(groups->jointree->quals), sublink));
	groups->hasSubLinks = true;
}

static Expr *
member_parameter(const TargetEntry *output)
{
	Param *parameter = makeNode(Param);

	parameter->paramkind = PARAM_SUBLINK;
	parameter->paramid = output->resno;
	parameter->paramtype = exprType((Node *) output->expr);
	parameter->paramtypmod = exprTypmod((Node *) output->expr);
	parameter->paramcollid = exprCollation((Node *) output->expr);
	parameter->location = -1;
	return (Expr *) parameter;
}

/* Adds: (keys) IN (SELECT columns FROM table WHERE filters) */
static void
copy_filters(const Query *outer, int table, List *filters, List *equalities, Query *groups,
			 List *keys)
{
	Query *members = makeNode(Query);
	RangeTblEntry *entry = copyObject(rt_fetch(table, outer->rtable));
	List *tests = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		const GroupKey *key = lfirst(cell);
		Expr *column = key_in_table(key, table, equalities);

		if (column != NULL)
			tests = lappend(tests,
							key_equals(key, key->inner,
									   member_parameter(add_output(members, copyObject(column)))));
	}
	if (tests == NIL || filters == NIL)
		return;
	members->commandType = CMD_SELECT;
	members->rtable = list_make1(entry);
	carry_permission(outer, members, entry);
	members->jointree = makeFromExpr(NIL, conjunction_of(copyObject(filters)));
	members->hasRowSecurity = outer->hasRowSecurity;
	members->hasSubLinks = checkExprHasSubLink((Node *) entry->securityQuals);
	ChangeVarNodes((Node *) members, table, 1, 0);
	members->jointree->fromlist = list_make1(reference_to(1));
	add_semi_join(groups, members, tests);
}

/* Copies: key IN (SELECT ...) */
static void
copy_membership(const SubLink *sublink, Query *groups, const GroupKey *key)
{
	Expr *member =
		sublink->subLinkType == ANY_SUBLINK ? equated_with(key, sublink->testexpr) : NULL;

	if (member != NULL && column_of(key->outer) != NULL)
		add_semi_join(groups, copyObject(castNode(Query, sublink->subselect)),
					  list_make1(key_equals(key, key->inner, member)));
}

bool
keep_needed_groups(const QueryLevel *level, Query *groups, List *keys, bool may_raise)
{
	Guarantees guarantees = guarantees_of(level->query);
	List *join_conditions = may_raise ? NIL : guarantees.conditions;
	const Node *before = groups->jointree->quals;
	ListCell *cell;
	ListCell *key;

	for (int table = -1; (table = bms_next_member(guarantees.tables, table)) >= 0;)
	{
		List *filters = NIL;

		foreach(cell, guarantees.conditions)
			if (filtered_table(lfirst(cell), &guarantees) == table &&
				expression_is_harmless(&(QueryLevel){level->query}, lfirst(cell)))
				filters = lappend(filters, lfirst(cell));
		copy_filters(level->query, table, filters, join_conditions, groups, keys);
	}
	foreach(cell, join_conditions)
		if (IsA(lfirst(cell), SubLink))
			foreach(key, keys)
				copy_membership(lfirst(cell), groups, lfirst(key));
	return groups->jointree->quals != before;
}
