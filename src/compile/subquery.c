#include "postgres.h"

#include "compile/subquery.h"

#include "compile/constant.h"
#include "compile/raising.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#define FIRST_VALUES 64

typedef struct SubqueryResult
{
	int plan_id;
	bool is_complete;
	Values values;
} SubqueryResult;

/* Whatever the subquery last computed, for anyone, is taken to be out of date. */
static void
mark_parameters_changed(PlanState *state)
{
	MemoryContext caller = MemoryContextSwitchTo(state->state->es_query_cxt);

	if (!bms_is_empty(state->plan->extParam))
		UpdateChangedParamSet(state, state->plan->extParam);
	MemoryContextSwitchTo(caller);
}

static void
values_append(Values *values, Datum datum, bool is_null)
{
	bool is_full = values->count >= FIRST_VALUES && (values->count & (values->count - 1)) == 0;

	if (is_full)
	{
		values->datums = repalloc(values->datums, 2 * values->count * sizeof(Datum));
		values->nulls = repalloc(values->nulls, 2 * values->count * sizeof(bool));
	}
	values->datums[values->count] = datum;
	values->nulls[values->count++] = is_null;
}

/* The values go in `memory`. Returns false on stopping at the limit of constants. */
static bool
run_subquery(Host *host, const SubPlan *subplan, PlanState *state, Expr *member,
			 MemoryContext memory, Values *values)
{
	MemoryContext caller = MemoryContextSwitchTo(state->state->es_query_cxt);
	ExprState *expression = host_prepare(host, member);
	ExprContext *context = CreateExprContext(state->state);
	ParamExecData *column = &context->ecxt_param_exec_vals[linitial_int(subplan->paramIds)];
	TupleTableSlot *row;
	size_t size = 0;
	int16 length;
	bool by_value;

	get_typlenbyval(exprType((Node *) member), &length, &by_value);
	*values = (Values){MemoryContextAlloc(memory, FIRST_VALUES * sizeof(Datum)),
					   MemoryContextAlloc(memory, FIRST_VALUES * sizeof(bool))};
	mark_parameters_changed(state);
	ExecReScan(state);
	while (size <= MOST_CONSTANT_BYTES && (row = ExecProcNode(state), !TupIsNull(row)))
	{
		bool is_null;
		Datum datum;

		ResetExprContext(context);
		column->value = slot_getattr(row, 1, &column->isnull);
		datum = ExecEvalExprSwitchContext(expression, context, &is_null);
		if (!is_null && !by_value)
		{
			MemoryContextSwitchTo(memory);
			datum = length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(datum))
								 : datumCopy(datum, false, length);
			size += datumGetSize(datum, false, length);
			MemoryContextSwitchTo(state->state->es_query_cxt);
		}
		size += sizeof(SetMember);
		values_append(values, datum, is_null);
	}
	/* A hashed SubPlan knows only from this that its table is stale, and the run has cleared it. */
	mark_parameters_changed(state);
	FreeExprContext(context, true);
	MemoryContextSwitchTo(caller);
	return size <= MOST_CONSTANT_BYTES;
}

/* A subquery with no parameter runs once for all scans. */
static const SubqueryResult *
subquery_result(Host *host, const SubPlan *subplan, PlanState *state, Expr *member)
{
	bool lasts = bms_is_empty(state->plan->extParam);
	MemoryContext memory = lasts ? state->state->es_query_cxt : CurrentMemoryContext;
	SubqueryResult *result;
	ListCell *cell;

	foreach(cell, host->subqueries)
		if (((SubqueryResult *) lfirst(cell))->plan_id == subplan->plan_id)
			return lfirst(cell);
	result = MemoryContextAlloc(memory, sizeof(SubqueryResult));
	result->plan_id = subplan->plan_id;
	result->is_complete = run_subquery(host, subplan, state, member, memory, &result->values);
	if (lasts)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

		host->subqueries = lappend(host->subqueries, result);
		MemoryContextSwitchTo(caller);
	}
	return result;
}

static bool
reads_parameter(Node *node, void *parameters)
{
	if (node != NULL && IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXEC &&
			   list_member_int(parameters, ((Param *) node)->paramid);
	return expression_tree_walker(node, reads_parameter, parameters);
}

bool
subquery_supplies(const SubPlan *subplan, Node *left, Expr *right)
{
	return !reads_parameter(left, subplan->paramIds) && !varies_by_row((Node *) right);
}

static bool
may_run_ahead(const SubPlan *subplan, const Plan *plan, Expr *member, List *known)
{
	return plan != NULL && plan->plan_rows * sizeof(SetMember) <= MOST_CONSTANT_BYTES &&
		   !plan_may_raise(plan, known) &&
		   !expression_may_raise((Node *) member, subplan->paramIds);
}

bool
subquery_values(Program *program, const SubPlan *subplan, Expr *member, Values *values)
{
	const SubqueryResult *result;
	PlanState *state;

	*values = (Values){0};
	if (program->host == NULL)
		return program->root != NULL &&
			   may_run_ahead(subplan, planner_subplan_get_plan(program->root, subplan), member,
							 NIL);
	state = list_nth(program->host->node->state->es_subplanstates, subplan->plan_id - 1);
	if (!may_run_ahead(subplan, state->plan, member, known_parameters(state)))
		return false;
	result = subquery_result(program->host, subplan, state, member);
	*values = result->values;
	return result->is_complete;
}
