#include "plan/query_compat.h"

#include "plan/harmless.h"

#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "compile/functions.h"
#include "compile/host_expression.h"
#include "compile/raising.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

/* CTEs that each read the last one twice take exponential time to follow. */
#define MOST_STEPS 256
/* Even when squared for a variance, far below the 131,072 digits at which a numeric overflows. */
#define MOST_DIGITS 10000
#define BIGINT_DIGITS 19

/* What is known of a number in every row. */
typedef struct Bounds
{
	int digits; /* before the point, at most */
	bool has_fixed_scale;
} Bounds;

typedef struct Inspection
{
	const QueryLevel *level;
	int *steps;
	bool harmful;
} Inspection;

static bool check_expression(const QueryLevel *level, Node *expression, int *steps);
static bool check_level(const QueryLevel *level, int *steps);

static Node *
first_expression(List *targets)
{
	return targets != NIL ? (Node *) linitial_node(TargetEntry, targets)->expr : NULL;
}

/* What a subquery, CTE or GROUP BY computes for the column, and where; NULL if nothing does. */
static Node *
definition_of(const QueryLevel *level, const Var *column, QueryLevel *place)
{
	const RangeTblEntry *entry;

	if ((level = level_above(level, column->varlevelsup)) == NULL || column->varattno <= 0)
		return NULL;
	entry = rt_fetch(column->varno, level->query->rtable);
	*place = *level;
	if (grouping_expressions(entry) != NIL)
		return list_nth(grouping_expressions(entry), column->varattno - 1);
	if (entry->rtekind == RTE_JOIN)
		return list_nth(entry->joinaliasvars, column->varattno - 1);
	*place = level_read_by(level, entry);
	if (place->query == NULL || place->query->commandType != CMD_SELECT ||
		place->query->setOperations != NULL)
		return NULL;
	return (Node *) get_tle_by_resno(place->query->targetList, column->varattno)->expr;
}

static bool
is_nonzero_constant(Node *number)
{
	Const *value = (Const *) eval_const_expressions(NULL, number);

	return IsA(value, Const) && !value->constisnull &&
		   strcmp(numeric_normalize(DatumGetNumeric(value->constvalue)), "0") != 0;
}

static bool
is_division(const Node *node)
{
	return IsA(node, OpExpr) && get_opcode(((const OpExpr *) node)->opno) == F_NUMERIC_DIV;
}

/* Its operands, if it is numeric arithmetic whose only error is to overflow. */
static List *
arithmetic_operands(Node *node)
{
	Oid function = IsA(node, OpExpr) ? get_opcode(((OpExpr *) node)->opno) : InvalidOid;

	return function == F_NUMERIC_ADD || function == F_NUMERIC_SUB || function == F_NUMERIC_MUL ||
				   (function == F_NUMERIC_DIV &&
					is_nonzero_constant(lsecond(((OpExpr *) node)->args)))
			   ? ((OpExpr *) node)->args
			   : NIL;
}

/* The operands of a numeric that is at most their product, give or take a bigint. */
static List *
bounding_operands(Node *node, bool *keeps_scale)
{
	Oid cast = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : InvalidOid;
	Aggregation aggregation =
		IsA(node, Aggref) ? device_aggregation(((Aggref *) node)->aggfnoid) : AGGREGATION_NONE;

	*keeps_scale = aggregation == AGGREGATION_NONE || aggregation == AGGREGATION_SUM ||
				   aggregation == AGGREGATION_MIN || aggregation == AGGREGATION_MAX;
	if (aggregation != AGGREGATION_NONE)
		return list_make1(first_expression(((Aggref *) node)->args));
	if (cast == F_NUMERIC_INT2 || cast == F_NUMERIC_INT4 || cast == F_NUMERIC_INT8)
		return ((FuncExpr *) node)->args;
	*keeps_scale &= !IsA(node, CoalesceExpr) && !is_division(node);
	return IsA(node, CoalesceExpr) ? ((CoalesceExpr *) node)->args : arithmetic_operands(node);
}

static Bounds
bounds_of(const QueryLevel *level, Node *node, int *steps)
{
	const Bounds unknown = {MOST_DIGITS, false};
	Oid type = exprType(node);
	Bounds bounds = {0, true};
	List *operands;
	QueryLevel place;
	ListCell *cell;

	if (type == INT2OID || type == INT4OID || type == INT8OID)
		return (Bounds){BIGINT_DIGITS, true};
	if (type != NUMERICOID || ++*steps > MOST_STEPS)
		return unknown;
	if (IsA(node, Const))
	{
		if (!((Const *) node)->constisnull)
			bounds.digits =
				strlen(numeric_normalize(DatumGetNumeric(((Const *) node)->constvalue)));
		return bounds;
	}
	if (exprTypmod(node) >= 0)
		return (Bounds){NUMERIC_MAX_PRECISION - NUMERIC_MIN_SCALE, true};
	if (IsA(node, Var))
	{
		node = definition_of(level, (Var *) node, &place);
		return node != NULL ? bounds_of(&place, node, steps) : unknown;
	}
	if (IsA(node, SubLink))
	{
		place = (QueryLevel){castNode(Query, ((SubLink *) node)->subselect), level};
		return place.query->setOperations == NULL
				   ? bounds_of(&place, first_expression(place.query->targetList), steps)
				   : unknown;
	}
	operands = bounding_operands(node, &bounds.has_fixed_scale);
	foreach(cell, operands)
	{
		Bounds operand = bounds_of(level, lfirst(cell), steps);

		bounds.digits = Min(bounds.digits + operand.digits + BIGINT_DIGITS, MOST_DIGITS);
		bounds.has_fixed_scale &= operand.has_fixed_scale;
	}
	return operands != NIL ? bounds : unknown;
}

static bool
cannot_overflow(const QueryLevel *level, Node *number, int *steps)
{
	return bounds_of(level, number, steps).digits < MOST_DIGITS;
}

bool
type_equality_is_identity(Node *value)
{
	Oid collation = exprCollation(value);
	int32 typmod = exprTypmod(value);
	Oid type = getBaseTypeAndTypmod(exprType(value), &typmod);

	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		return false;
	switch (type)
	{
		case NUMERICOID:
		case BPCHAROID:
			return typmod >= 0;
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case OIDOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case UUIDOID:
		case BYTEAOID:
			return true;
		case TEXTOID:
		case VARCHAROID:
		case NAMEOID:
			return OidIsValid(collation);
		default:
			return type_is_enum(type);
	}
}

static bool
equal_values_are_identical(const QueryLevel *level, Node *value, int *steps)
{
	return exprType(value) == NUMERICOID ? bounds_of(level, value, steps).has_fixed_scale
										 : type_equality_is_identity(value);
}

static bool
check_aggregate(const QueryLevel *level, Aggref *aggregate, int *steps)
{
	Aggregation aggregation = device_aggregation(aggregate->aggfnoid);
	Node *input = first_expression(aggregate->args);

	if (aggregation == AGGREGATION_NONE || aggregate->agglevelsup > 0 ||
		aggregate->aggorder != NIL ||
		(aggregate->aggdistinct != NIL && !equal_values_are_identical(level, input, steps)) ||
		!check_expression(level, (Node *) list_make2(input, aggregate->aggfilter), steps))
		return false;
	if (aggregation_picks_input(aggregation))
		return equal_values_are_identical(level, input, steps);
	return aggregation == AGGREGATION_COUNT || cannot_overflow(level, input, steps);
}

static bool
check_sublink(const QueryLevel *level, const SubLink *sublink, int *steps)
{
	Query *query = castNode(Query, sublink->subselect);
	SubLinkType type = sublink->subLinkType;

	/* A scalar subquery raises an error at its second row. */
	if (type == EXPR_SUBLINK ? !query->hasAggs || query->groupClause != NIL
							 : type != EXISTS_SUBLINK && type != ANY_SUBLINK && type != ALL_SUBLINK)
		return false;
	return check_expression(level, sublink->testexpr, steps) &&
		   check_level(&(QueryLevel){query, level}, steps);
}

/* The planner may put a column's definition in its place. */
static bool
check_column(const QueryLevel *level, const Var *column, int *steps)
{
	const QueryLevel *owner = level_above(level, column->varlevelsup);
	const RangeTblEntry *entry;
	Node *definition;
	QueryLevel place;

	if (owner == NULL || column->varattno == InvalidAttrNumber)
		return false;
	entry = rt_fetch(column->varno, owner->query->rtable);
	if (entry->rtekind == RTE_RELATION)
		return !column_is_virtual(entry->relid, column->varattno);
	if ((definition = definition_of(level, column, &place)) == NULL)
	{
		place = level_read_by(owner, entry);
		return place.query == NULL ||
			   (place.query->setOperations != NULL && check_level(&place, steps));
	}
	return (place.query != owner->query && place.query->hasAggs && IsA(definition, Aggref)) ||
		   (++*steps <= MOST_STEPS && check_expression(&place, definition, steps));
}

static bool
is_row_dependent(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, Var) || IsA(node, Aggref) || IsA(node, SubLink) || IsA(node, Param) ||
			IsA(node, CaseTestExpr) || expression_tree_walker(node, is_row_dependent, NULL));
}

/* Such as now() - interval '1 day', which a GpuJoin computes whether or not a row needs it. */
static bool
is_stable_value(Node *node)
{
	PlannerInfo root = {T_PlannerInfo, .glob = makeNode(PlannerGlobal)};

	return (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, SQLValueFunction) ||
			IsA(node, CoerceViaIO)) &&
		   !is_row_dependent(node, NULL) && IsA(estimate_expression_value(&root, node), Const);
}

/* Judges the nodes that expression_may_raise cannot, and leaves a column in the place of each. */
static Node *
judge_unplanned(Node *node, void *context)
{
	Inspection *inspection = context;
	const QueryLevel *level = inspection->level;
	int *steps = inspection->steps;
	List *operands;

	if (node == NULL || inspection->harmful)
		return NULL;
	if (IsA(node, Var))
		inspection->harmful = !check_column(level, (Var *) node, steps);
	else if (IsA(node, Aggref))
		inspection->harmful = !check_aggregate(level, (Aggref *) node, steps);
	else if (IsA(node, SubLink))
		inspection->harmful = !check_sublink(level, (SubLink *) node, steps);
	else if ((operands = arithmetic_operands(node)) != NIL && is_row_dependent(node, NULL))
		inspection->harmful = !cannot_overflow(level, node, steps) ||
							  !check_expression(level, (Node *) operands, steps);
	else if (!IsA(node, Param) && !is_stable_value(node))
		return expression_tree_mutator(node, judge_unplanned, inspection);
	return (Node *) makeVar(1, 1, exprType(node), exprTypmod(node), exprCollation(node), 0);
}

static bool
check_expression(const QueryLevel *level, Node *expression, int *steps)
{
	Inspection inspection = {level, steps};

	if (contain_volatile_functions(expression))
		return false;
	expression = judge_unplanned(eval_const_expressions(NULL, expression), &inspection);
	return !inspection.harmful && !expression_may_raise(expression, NIL);
}

static bool
check_entry(const QueryLevel *level, const RangeTblEntry *entry, int *steps)
{
	QueryLevel source = level_read_by(level, entry);

	if (!check_expression(level, (Node *) entry->securityQuals, steps))
		return false;
	if (source.query != NULL)
		return check_level(&source, steps);
	if (entry->rtekind == RTE_RELATION)
		return entry->tablesample == NULL && entry->relkind != RELKIND_FOREIGN_TABLE;
	return entry->rtekind == RTE_JOIN || entry->rtekind == RTE_RESULT ||
		   grouping_expressions(entry) != NIL;
}

static List *
conditions_in(Node *node)
{
	List *conditions = NIL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, JoinExpr))
	{
		const JoinExpr *join = (JoinExpr *) node;

		conditions = list_concat(conditions_in(join->larg), conditions_in(join->rarg));
		return list_concat(conditions, conjuncts_of(join->quals));
	}
	if (!IsA(node, FromExpr))
		return NIL;
	foreach(cell, ((FromExpr *) node)->fromlist)
		conditions = list_concat(conditions, conditions_in(lfirst(cell)));
	return list_concat(conditions, conjuncts_of(((FromExpr *) node)->quals));
}

static bool
check_row_sources(const QueryLevel *level, int *steps)
{
	const Query *query = level->query;
	ListCell *cell;

	foreach(cell, query->rtable)
		if (!check_entry(level, lfirst(cell), steps))
			return false;
	return check_expression(
		level, (Node *) lappend(conditions_in((Node *) query->jointree), query->havingQual), steps);
}

/* Whether it is no set operation, or UNION ALL with no cast. */
static bool
only_appends(const Query *query, const Node *node)
{
	const SetOperationStmt *operation = (const SetOperationStmt *) node;
	List *types;

	if (node == NULL)
		return true;
	check_stack_depth();
	types = castNode(SetOperationStmt, query->setOperations)->colTypes;
	if (IsA(node, RangeTblRef))
		return outputs_have_types(
			rt_fetch(((const RangeTblRef *) node)->rtindex, query->rtable)->subquery, types);
	return operation->op == SETOP_UNION && operation->all && equal(operation->colTypes, types) &&
		   only_appends(query, operation->larg) && only_appends(query, operation->rarg);
}

static bool
check_level(const QueryLevel *level, int *steps)
{
	const Query *query = level->query;
	ListCell *cell;

	if (++*steps > MOST_STEPS || query->commandType != CMD_SELECT || query->rowMarks != NIL ||
		!only_appends(query, query->setOperations) || query->groupingSets != NIL ||
		query->hasWindowFuncs || query->hasTargetSRFs || query->hasDistinctOn ||
		query->sortClause != NIL || query->limitCount != NULL || query->limitOffset != NULL)
		return false;
	foreach(cell, query->targetList)
		if (lfirst_node(TargetEntry, cell)->ressortgroupref != 0 &&
			!equal_values_are_identical(level, (Node *) lfirst_node(TargetEntry, cell)->expr,
										steps))
			return false;
	return check_expression(level, (Node *) query->targetList, steps) &&
		   check_row_sources(level, steps);
}

bool
expression_is_harmless(const QueryLevel *level, Node *expression)
{
	return check_expression(level, expression, &(int){0});
}

bool
level_is_harmless(const QueryLevel *level)
{
	return check_level(level, &(int){0});
}

bool
row_sources_are_harmless(const QueryLevel *level)
{
	return check_row_sources(level, &(int){0});
}

/* The planner may put such a function's query, which is not seen here, in its place. */
static bool
calls_sql_function(const RangeTblEntry *entry)
{
	Node *call;

	if (entry->rtekind != RTE_FUNCTION)
		return false;
	call = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
	return IsA(call, FuncExpr) && ((FuncExpr *) call)->funcretset &&
		   GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang,
						   ObjectIdGetDatum(((FuncExpr *) call)->funcid)) == SQLlanguageId;
}

static bool
has_virtual_column(const RangeTblEntry *entry)
{
	if (entry->rtekind == RTE_RELATION)
		for (int column = 1; column <= list_length(entry->eref->colnames); column++)
			if (column_is_virtual(entry->relid, column))
				return true;
	return false;
}

static bool
entry_is_order_dependent(const QueryLevel *level, int index, const Guarantees *guarantees)
{
	const RangeTblEntry *entry = rt_fetch(index, level->query->rtable);

	/* A table's scan computes its virtual columns if they may be replaced by NULLs later. */
	if (entry->inFromCl && has_virtual_column(entry))
		return !bms_is_member(index, guarantees->tables) || level->query->groupingSets != NIL;
	return calls_sql_function(entry) || (entry->lateral && !check_entry(level, entry, &(int){0}));
}

/* Whether the planner may merge it into a level that has it in FROM. */
static bool
can_be_pulled_up(const QueryLevel *level)
{
	const Query *query = level->query;
	ListCell *cell;

	if (level->outer == NULL || query->commandType != CMD_SELECT || query->hasAggs ||
		query->hasWindowFuncs || query->hasTargetSRFs || query->setOperations != NULL ||
		query->groupClause != NIL || query->distinctClause != NIL || query->sortClause != NIL ||
		query->limitCount != NULL || query->limitOffset != NULL)
		return false;
	foreach(cell, level->outer->query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->subquery == query)
			return true;
	foreach(cell, level->outer->query->cteList)
		if (lfirst_node(CommonTableExpr, cell)->ctequery == (Node *) query)
			return true;
	return false;
}

/* Those of the level, and of its aggregates that have DISTINCT or ORDER BY. */
static bool
collect_sort_keys(Node *node, void *keys)
{
	if (node == NULL)
		return false;
	if (IsA(node, TargetEntry) && ((TargetEntry *) node)->ressortgroupref != 0 &&
		!contain_aggs_of_level(node, 0) && !contain_windowfuncs(node))
		*(List **) keys = lappend(*(List **) keys, node);
	return expression_tree_walker(node, collect_sort_keys, keys);
}

/*
 * Besides the conditions of FROM and WHERE. HAVING may move into WHERE. A table may be sorted
 * before it is joined. An output that an outer join may replace by NULL is computed at its scan.
 */
static List *
early_expressions(const QueryLevel *level)
{
	const Query *query = level->query;
	List *expressions = conjuncts_of(query->havingQual);

	collect_sort_keys((Node *) query->targetList, &expressions);
	return can_be_pulled_up(level) ? list_concat(expressions, query->targetList) : expressions;
}

/* The planner makes a parameter of an uncorrelated scalar subquery. */
static Node *
without_parameters(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, SubLink))
		return expression_tree_mutator(node, without_parameters, NULL);
	if (((SubLink *) node)->subLinkType != EXPR_SUBLINK || contain_vars_of_level(node, 0))
		return node;
	return (Node *) makeNullConst(exprType(node), exprTypmod(node), exprCollation(node));
}

/* A table's filter of built-in functions is cheap, so it runs before any correlated subquery. */
static bool
runs_first(Node *condition, const Guarantees *guarantees)
{
	condition = without_parameters(condition, NULL);
	return filtered_table(condition, guarantees) != 0 && host_can_catch(condition, NULL);
}

List *
order_dependent_parts(const QueryLevel *level)
{
	Query *query = level->query;
	Guarantees guarantees;
	List *parts = NIL;
	ListCell *cell;

	/* The other commands have joins and conditions that are not in their FROM. */
	if (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT)
		return list_make1(query);
	guarantees = guarantees_of(query);
	foreach(cell, query->rtable)
		if (entry_is_order_dependent(level, foreach_current_index(cell) + 1, &guarantees))
			parts = lappend(parts, lfirst(cell));
	foreach(cell, list_concat(conditions_in((Node *) query->jointree), early_expressions(level)))
	{
		Node *part = lfirst(cell);

		if (!(list_member_ptr(guarantees.conditions, part) && runs_first(part, &guarantees)) &&
			!expression_is_harmless(level, part))
			parts = lappend(parts, part);
	}
	return parts;
}

List *
order_dependent_queries(Query *statement)
{
	QueryLevel top = {statement};
	List *queries = NIL;
	ListCell *cell;

	foreach(cell, lappend(levels_under(&top), &top))
		if (order_dependent_parts(lfirst(cell)) != NIL)
			queries = lappend(queries, ((QueryLevel *) lfirst(cell))->query);
	return queries;
}
