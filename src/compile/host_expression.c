#include "postgres.h"

#include "compile/host_expression.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static ExprState *
prepare_once(const Host *host, List **prepared, Expr *expression)
{
	MemoryContext caller;
	ExprState *state;
	ListCell *cell;

	foreach(cell, *prepared)
		if (equal(((ExprState *) lfirst(cell))->expr, expression))
			return lfirst(cell);
	caller = MemoryContextSwitchTo(host->node->state->es_query_cxt);
	state = ExecInitExpr(copyObject(expression), host->node);
	*prepared = lappend(*prepared, state);
	MemoryContextSwitchTo(caller);
	return state;
}

ExprState *
host_prepare(Host *host, Expr *expression)
{
	return prepare_once(host, &host->prepared, expression);
}

ExprState *
host_prepare_shielded(Host *host, Expr *expression)
{
	return prepare_once(host, &host->shielded, expression);
}

/* The built-in functions that run queries are volatile or not parallel safe. */
static bool
function_is_foreign(Oid function, void *unused)
{
	HeapTuple tuple;
	Form_pg_proc entry;
	bool foreign;

	if (function >= FirstGenbkiObjectId)
		return true;
	tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	entry = (Form_pg_proc) GETSTRUCT(tuple);
	foreign = entry->prolang != INTERNALlanguageId || entry->proparallel != PROPARALLEL_SAFE;
	ReleaseSysCache(tuple);
	return foreign;
}

/* A built-in function can reach a user's code through the operators or checks of such a type. */
static bool
type_is_foreign(Node *node)
{
	Oid type = exprType(node);

	if (type >= FirstGenbkiObjectId && (IsA(node, Var) || IsA(node, Const) || IsA(node, Param)))
		type = getBaseType(type);
	return type == RECORDOID || type == RECORDARRAYOID ||
		   (type >= FirstGenbkiObjectId && !type_is_enum(type));
}

static bool
is_unknown(const Param *parameter, const ExprContext *context)
{
	return parameter->paramkind == PARAM_EXEC &&
		   context->ecxt_param_exec_vals[parameter->paramid].execPlan != NULL;
}

static bool
runs_foreign_code(Node *node, void *context)
{
	const ExprContext *running = context;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_SubPlan:
		case T_AlternativeSubPlan:
		case T_CoerceToDomain:
		case T_XmlExpr:
			return true;
		case T_List:
		case T_CaseWhen:
			return expression_tree_walker(node, runs_foreign_code, context);
		case T_Param:
			if (running != NULL && is_unknown((Param *) node, running))
				return true;
			break;
		default:
			break;
	}
	return type_is_foreign(node) || check_functions_in_node(node, function_is_foreign, NULL) ||
		   expression_tree_walker(node, runs_foreign_code, context);
}

bool
host_can_catch(Node *expression, const ExprContext *context)
{
	return !runs_foreign_code(expression, (void *) context);
}

typedef struct Unknowns
{
	const ExprContext *context;
	List *found;
} Unknowns;

static bool
collect_unknowns(Node *node, void *context)
{
	Unknowns *unknowns = context;

	if (node != NULL && IsA(node, Param) && is_unknown((Param *) node, unknowns->context))
		unknowns->found = list_append_unique_int(unknowns->found, ((Param *) node)->paramid);
	return expression_tree_walker(node, collect_unknowns, unknowns);
}

List *
host_unknown_parameters(Node *expression, const ExprContext *context)
{
	Unknowns unknowns = {context};

	collect_unknowns(expression, &unknowns);
	return unknowns.found;
}

bool
host_knows_any(const List *parameters, const ExprContext *context)
{
	ListCell *cell;

	foreach(cell, parameters)
		if (context->ecxt_param_exec_vals[lfirst_int(cell)].execPlan == NULL)
			return true;
	return false;
}

bool
host_can_shield(Node *expression, const ExprContext *context)
{
	return !IsInParallelMode() && !contain_subplans(expression) &&
		   host_unknown_parameters(expression, context) == NIL;
}

/* What a function raises over its arguments, before it holds anything that an abort would free. */
static bool
blames_arguments(int code)
{
	int category = ERRCODE_TO_CATEGORY(code);

	return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		   category == ERRCODE_INVALID_SCHEMA_NAME || category == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

ErrorData *
host_catch(void (*work)(void *argument), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		work(argument);
	}
	PG_CATCH();
	{
		if (!blames_arguments(geterrcode()))
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return error;
}
