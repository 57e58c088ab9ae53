#include "postgres.h"

#include "compile/constant.h"

#include "compile/raising.h"
#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "nodes/nodeFuncs.h"
#include "subtransaction.h"

typedef struct Evaluation
{
	ExprState *state;
	ExprContext *context;
	Datum datum;
	bool is_null;
} Evaluation;

static bool
reads_row(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_PlaceHolderVar:
		case T_CaseTestExpr:
		case T_Aggref:
		case T_SubPlan:
		case T_AlternativeSubPlan:
			return true;
		case T_ArrayCoerceExpr:
			return reads_row((Node *) ((ArrayCoerceExpr *) node)->arg, NULL);
		default:
			return expression_tree_walker(node, reads_row, NULL);
	}
}

bool
varies_by_row(Node *expression)
{
	return reads_row(expression, NULL);
}

static void
evaluate(void *argument)
{
	Evaluation *evaluation = argument;

	evaluation->datum = ExecEvalExpr(evaluation->state, evaluation->context, &evaluation->is_null);
}

/* Returns false if one of them is to wait for a row. */
static bool
run_subqueries(const Program *program, Node *expression)
{
	ExprContext *context = program->host->context;
	bool all_ran = true;
	ListCell *cell;

	foreach(cell, host_unknown_parameters(expression, context))
	{
		SubPlanState *subquery = context->ecxt_param_exec_vals[lfirst_int(cell)].execPlan;

		if (subquery == NULL)
			continue;
		if (program->awaited != NULL && subquery_may_raise(subquery))
		{
			*program->awaited = lappend_int(*program->awaited, lfirst_int(cell));
			all_ran = false;
		}
		else if (all_ran)
			ExecSetParamPlan(subquery, context);
	}
	return all_ran;
}

/* Returns false if it raised an error, which is then for the first row that needs it to raise. */
static bool
try_evaluating(Evaluation *evaluation, Node *expression)
{
	if (host_can_catch(expression, evaluation->context))
		return host_catch(evaluate, evaluation) == NULL;
	if (host_can_shield(expression, evaluation->context))
		return subtransaction_catch(evaluate, evaluation) == NULL;
	evaluate(evaluation);
	return true;
}

bool
evaluate_constant(Program *program, Expr *expression, Datum *datum, bool *is_null)
{
	Evaluation evaluation = {.is_null = true};

	if (IsA(expression, Const))
		evaluation = (Evaluation){.datum = ((Const *) expression)->constvalue,
								  .is_null = ((Const *) expression)->constisnull};
	else if (varies_by_row((Node *) expression))
		return false;
	else
	{
		ExprContext *context = program->host != NULL ? program->host->context : NULL;

		if (program->guards > 0 && !host_can_catch((Node *) expression, context))
			return false;
		if (context == NULL)
			program->may_ask = true;
		else
		{
			evaluation.state = host_prepare(program->host, expression);
			evaluation.context = context;
			if (!run_subqueries(program, (Node *) expression) ||
				!try_evaluating(&evaluation, (Node *) expression))
				return false;
		}
	}
	*datum = evaluation.datum;
	*is_null = evaluation.is_null;
	return true;
}
