#include "postgres.h"

#include "compile/raising.h"

#include "catalog/pg_type.h"
#include "compile/expression.h"
#include "compile/functions.h"
#include "exec/node.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool
function_may_raise(Oid function, void *collation)
{
	const DeviceFunction *entry = device_function(function, *(Oid *) collation);

	return (entry == NULL || entry->code != OP_COMPARE) && !get_func_leakproof(function);
}

static bool
device_always_decides(Expr *expression)
{
	Program program = trial_program(NULL);
	Shape shape;

	return compile_operand(&program, expression, 0, &shape) && !program.may_ask;
}

/* No number of rows makes a total of these types overflow. */
static bool
aggregate_may_raise(const Aggref *aggregate)
{
	Aggregation aggregation = device_aggregation(aggregate->aggfnoid);
	Node *input;

	if (aggregation == AGGREGATION_NONE || aggregate->aggorder != NIL)
		return true;
	if (aggregate->args == NIL)
		return false;
	input = (Node *) linitial_node(TargetEntry, aggregate->args)->expr;
	if (exprType(input) == INT2OID || exprType(input) == INT4OID || exprType(input) == INT8OID ||
		(exprType(input) == NUMERICOID && exprTypmod(input) >= 0))
		return false;
	return aggregate->aggdistinct != NIL ||
		   (aggregation != AGGREGATION_COUNT && !aggregation_picks_input(aggregation));
}

static bool
node_may_raise(Node *node, void *known)
{
	Oid collation;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXTERN &&
				   !list_member_int(known, ((Param *) node)->paramid);
		case T_OpExpr:
		case T_FuncExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
			collation = exprInputCollation(node);
			if (check_functions_in_node(node, function_may_raise, &collation))
				return !device_always_decides((Expr *) node);
			break;
		case T_Aggref:
			if (aggregate_may_raise((Aggref *) node))
				return true;
			break;
		case T_List:
		case T_TargetEntry:
		case T_Var:
		case T_PlaceHolderVar:
		case T_Const:
		case T_RelabelType:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, node_may_raise, known);
}

bool
expression_may_raise(Node *expression, List *known)
{
	return node_may_raise(expression, known);
}

static bool
any_may_raise(List *expressions, List *known)
{
	return node_may_raise((Node *) expressions, known);
}

static bool
any_plan_may_raise(List *plans, List *known)
{
	ListCell *cell;

	foreach(cell, plans)
		if (plan_may_raise(lfirst(cell), known))
			return true;
	return false;
}

static bool
any_function_may_raise(List *functions, List *known)
{
	ListCell *cell;

	foreach(cell, functions)
	{
		FuncExpr *call = (FuncExpr *) lfirst_node(RangeTblFunction, cell)->funcexpr;

		if (!IsA(call, FuncExpr) ||
			(call->funcid != F_GENERATE_SERIES_INT4_INT4 &&
			 call->funcid != F_GENERATE_SERIES_INT8_INT8 && call->funcid != F_UNNEST_ANYARRAY) ||
			any_may_raise(call->args, known))
			return true;
	}
	return false;
}

/* Looks at what only this kind of node has. */
static bool
own_work_may_raise(const Plan *plan, List *known)
{
	const Join *join = (const Join *) plan;

	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_BitmapIndexScan:
		case T_Material:
		case T_Sort:
		case T_Unique:
		case T_Group:
		case T_Agg:
		case T_Hash:
		case T_Gather:
		case T_GatherMerge:
			return false;
		case T_IndexScan:
			return any_may_raise(((const IndexScan *) plan)->indexqualorig, known) ||
				   ((const IndexScan *) plan)->indexorderby != NIL;
		case T_IndexOnlyScan:
			return any_may_raise(((const IndexOnlyScan *) plan)->indexqual, known) ||
				   ((const IndexOnlyScan *) plan)->indexorderby != NIL;
		case T_BitmapHeapScan:
			return any_may_raise(((const BitmapHeapScan *) plan)->bitmapqualorig, known);
		case T_ValuesScan:
			return any_may_raise(((const ValuesScan *) plan)->values_lists, known);
		case T_FunctionScan:
			return any_function_may_raise(((const FunctionScan *) plan)->functions, known);
		case T_Result:
			return expression_may_raise(((const Result *) plan)->resconstantqual, known);
		case T_NestLoop:
			return any_may_raise(join->joinqual, known);
		case T_HashJoin:
			return any_may_raise(list_make2(join->joinqual, ((const HashJoin *) plan)->hashclauses),
								 known);
		case T_MergeJoin:
			return any_may_raise(
				list_make2(join->joinqual, ((const MergeJoin *) plan)->mergeclauses), known);
		case T_Append:
			return any_plan_may_raise(((const Append *) plan)->appendplans, known);
		case T_SubqueryScan:
			return plan_may_raise(((const SubqueryScan *) plan)->subplan, known);
		case T_CustomScan:
			return ((const CustomScan *) plan)->methods != &node_plan_methods ||
				   any_plan_may_raise(((const CustomScan *) plan)->custom_plans, known);
		default:
			return true;
	}
}

bool
plan_may_raise(const Plan *plan, List *known)
{
	check_stack_depth();
	return plan != NULL &&
		   (plan->initPlan != NIL || own_work_may_raise(plan, known) ||
			any_may_raise(list_make2(plan->targetlist, plan->qual), known) ||
			plan_may_raise(outerPlan(plan), known) || plan_may_raise(innerPlan(plan), known));
}

List *
known_parameters(const PlanState *state)
{
	List *known = NIL;

	for (int id = -1; (id = bms_next_member(state->plan->extParam, id)) >= 0;)
		if (state->state->es_param_exec_vals[id].execPlan == NULL)
			known = lappend_int(known, id);
	return known;
}

bool
running_plan_may_raise(const PlanState *state)
{
	return plan_may_raise(state->plan, known_parameters(state));
}

static bool
has_one_row(const Plan *plan)
{
	if (IsA(plan, CustomScan))
		return has_one_row(linitial(((const CustomScan *) plan)->custom_plans));
	return IsA(plan, Agg) && ((const Agg *) plan)->aggstrategy == AGG_PLAIN &&
		   ((const Agg *) plan)->groupingSets == NIL;
}

/* A scalar subquery raises an error at its second row. */
bool
subquery_may_raise(const SubPlanState *subquery)
{
	return running_plan_may_raise(subquery->planstate) ||
		   (subquery->subplan->subLinkType != EXISTS_SUBLINK &&
			!has_one_row(subquery->planstate->plan));
}
