#include "postgres.h"

#include "compile/distinct.h"

#include "catalog/pg_type.h"
#include "compile/aggregates.h"
#include "compile/new_nodes.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool
find_distinct(Node *node, void *found)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, find_distinct, found);
	if (((Aggref *) node)->aggdistinct == NIL)
		return false;
	*(Node **) found = node;
	return true;
}

Aggref *
distinct_first(List *expressions)
{
	Aggref *found = NULL;

	find_distinct((Node *) expressions, &found);
	return found;
}

static Aggref *
with_function(const Aggref *aggregate, Oid function)
{
	Aggref *other = copyObject((Aggref *) aggregate);

	other->aggfnoid = function;
	other->aggtype = get_func_rettype(function);
	return other;
}

static Aggref *
aggregate_over(const Aggref *model, Oid function, Expr *column)
{
	Aggref *aggregate = with_function(model, function);

	aggregate->args = list_make1(makeTargetEntry(column, 1, NULL, false));
	aggregate->aggargtypes = list_make1_oid(exprType((Node *) column));
	aggregate->aggstar = false;
	aggregate->aggdistinct = NIL;
	aggregate->aggfilter = NULL;
	return aggregate;
}

static Expr *
zero_if_null(Expr *count)
{
	CoalesceExpr *choice = makeNode(CoalesceExpr);

	choice->coalescetype = INT8OID;
	choice->args = list_make2(
		count, makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, true));
	return (Expr *) choice;
}

/* PostgreSQL's own last step, on a sum that starts from a positive zero. */
static Expr *
float_average(Expr *sum, Expr *count)
{
	Expr *zero = (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(0),
									false, true);
	ArrayExpr *state = makeNode(ArrayExpr);

	state->array_typeid = FLOAT8ARRAYOID;
	state->element_typeid = FLOAT8OID;
	state->elements = list_make3(count, function_call(F_FLOAT8PL, list_make2(sum, zero)), zero);
	return function_call(F_FLOAT8_AVG, list_make1(state));
}

/* PostgreSQL's average is just the sum over the count, and it adds reals as doubles. */
static Expr *
split_average(Aggref *average, AddToGroups below, AddToGroups above, void *context)
{
	static const Oid sums[][2] = {{F_AVG_INT2, F_SUM_INT2},		{F_AVG_INT4, F_SUM_INT4},
								  {F_AVG_INT8, F_SUM_INT8},		{F_AVG_NUMERIC, F_SUM_NUMERIC},
								  {F_AVG_FLOAT4, F_SUM_FLOAT8}, {F_AVG_FLOAT8, F_SUM_FLOAT8}};
	Oid type = average->aggtype;
	Expr *input = linitial_node(TargetEntry, average->args)->expr;
	size_t at = 0;
	Aggref *adding;
	Expr *sum;
	Expr *count;
	Expr *guard;

	while (sums[at][0] != average->aggfnoid)
		if (++at == lengthof(sums))
			return NULL;
	adding = aggregate_over(average, sums[at][1], type == FLOAT8OID ? as_type(input, type) : input);
	adding->aggfilter = average->aggfilter;
	sum = as_type(distinct_split(adding, below, above, context), type);
	count =
		as_type(distinct_split(with_function(average, F_COUNT_ANY), below, above, context), type);
	if (type == NUMERICOID)
		return function_call(F_NUMERIC_DIV, list_make2(sum, count));
	/* An average of the averages overflows for huge values, as the whole one does. */
	guard = above((Expr *) aggregate_over(average, F_AVG_FLOAT8, below((Expr *) average, context)),
				  context);
	return only_if(is_present(guard), float_average(sum, count));
}

Expr *
distinct_split(Aggref *aggregate, AddToGroups below, AddToGroups above, void *context)
{
	Aggregation aggregation = device_aggregation(aggregate->aggfnoid);
	bool adds_up = aggregation == AGGREGATION_COUNT || aggregation == AGGREGATION_SUM;
	Oid function = aggregate->aggfnoid;
	Expr *column;
	Expr *total;

	if (aggregation == AGGREGATION_AVG && aggregate->aggdistinct == NIL &&
		aggregate->aggorder == NIL)
		return split_average(aggregate, below, above, context);
	if (aggregate->aggorder != NIL || aggregation == AGGREGATION_NONE ||
		(aggregate->aggdistinct == NIL && !adds_up && !aggregation_picks_input(aggregation)))
		return NULL;
	column = below(aggregate->aggdistinct != NIL ? aggregate_filtered_argument(aggregate)
												 : (Expr *) aggregate,
				   context);
	if (aggregate->aggdistinct == NIL && adds_up && aggregate->aggtype == NUMERICOID)
		function = F_SUM_NUMERIC;
	if (aggregate->aggdistinct != NIL || !adds_up || aggregate->aggtype != INT8OID)
		return above((Expr *) aggregate_over(aggregate, function, column), context);

	/* The sum of bigints is a numeric. */
	total = above((Expr *) aggregate_over(aggregate, F_SUM_INT8, column), context);
	total = as_type(total, INT8OID);
	return aggregation == AGGREGATION_COUNT ? zero_if_null(total) : total;
}
