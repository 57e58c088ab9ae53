#include "postgres.h"

#include "compile/constant.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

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
		bool can_catch = host_can_catch((Node *) expression, context);

		if (!can_catch && program->guards > 0)
			return false;
		if (context == NULL)
			program->may_ask = true;
		else
		{
			evaluation.state = host_prepare(program->host, expression);
			evaluation.context = context;
			if (!can_catch)
				evaluate(&evaluation);
			else if (host_catch(evaluate, &evaluation) != NULL)
				return false;
		}
	}
	*datum = evaluation.datum;
	*is_null = evaluation.is_null;
	return true;
}
