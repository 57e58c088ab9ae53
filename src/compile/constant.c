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
		/* A guarded one may never be needed, and could take long. */
		if (program->awaited != NULL && (program->guards > 0 || subquery_may_raise(subquery)))
		{
			*program->awaited = lappend_int(*program->awaited, lfirst_int(cell));
			all_ran = false;
		}
		else if (program->guards > 0 && subquery_may_raise(subquery))
			all_ran = false;
		else if (all_ran)
			ExecSetParamPlan(subquery, context);
	}
	return all_ran;
}

/* Returns false if it raised an error, which is then for the first row that needs it to raise. */
static bool
try_evaluating(Evaluation *evaluation, Host *host, Expr *expression)
{
	bool can_catch = host_can_catch((Node *) expression, host->context);
	bool shields = !can_catch && host_can_shield((Node *) expression, host->context);

	evaluation->state = (shields ? host_prepare_shielded : host_prepare)(host, expression);
	evaluation->context = host->context;
	if (can_catch || shields)
		return (shields ? subtransaction_catch : host_catch)(evaluate, evaluation) == NULL;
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
	else
	{
		if (varies_by_row((Node *) expression) ||
			(program->guards > 0 && !host_can_catch((Node *) expression, NULL)))
			return false;
		if (program->host == NULL || program->host->context == NULL)
			program->may_ask = true;
		else if (!run_subqueries(program, (Node *) expression) ||
				 !try_evaluating(&evaluation, program->host, expression))
			return false;
	}
	*datum = evaluation.datum;
	*is_null = evaluation.is_null;
	return true;
}
