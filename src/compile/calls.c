#include "postgres.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "compile/constant.h"
#include "compile/extents.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

Call
call_of(Expr *expression)
{
	const FuncExpr *function = (FuncExpr *) expression;
	const OpExpr *operation = (OpExpr *) expression;

	if (IsA(expression, FuncExpr))
		return (Call){device_function(function->funcid, function->inputcollid),
					  function->funcresulttype, function->args, function->inputcollid};
	return (Call){device_function(OidIsValid(operation->opfuncid) ? operation->opfuncid
																  : get_opcode(operation->opno),
								  operation->inputcollid),
				  operation->opresulttype, operation->args, operation->inputcollid};
}

bool
constant_argument(Program *program, const Call *call, int index, Datum *datum)
{
	bool is_null;

	return evaluate_constant(program, list_nth(call->arguments, index), datum, &is_null) &&
		   !is_null;
}

bool
compile_argument(Program *program, const Call *call, int index, int target, Shape *shape)
{
	Expr *argument = list_nth(call->arguments, index);
	Requirement requirement = call->function->requirement;
	Oid type = exprType((Node *) argument);

	if (requirement == REQUIRES_SPANS)
		return compile_span(program, argument, target, shape);
	if (!compile_operand(program, argument, target, shape))
		return false;
	if (type == DATEOID && requirement == REQUIRES_FINITE_DATES)
		emit_checked(program, OP_NARROW, target, target, DATEOID);
	else if (type == DATEOID && requirement == REQUIRES_TIMESTAMPS)
		emit_fallible(program, OP_DATE_TO_TIMESTAMP, VALUE_WORD, target, target);
	else if (requirement == REQUIRES_INSTANTS)
		return emit_as_instant(program, type, target, shape);
	return true;
}

bool
compile_arguments(Program *program, const Call *call, int target, Shape *shapes)
{
	for (int index = 0; index < list_length(call->arguments); index++)
		if (!compile_argument(program, call, index, target + index, &shapes[index]))
			return false;
	return true;
}

/* Division fails only for these two divisors. */
static bool
division_is_safe(const Program *program, int code, const Shape *divisor)
{
	return (code == OP_DIVIDE || code == OP_MODULO) && divisor->constant_op >= 0 &&
		   program->ops[divisor->constant_op].constant.low != 0 &&
		   program->ops[divisor->constant_op].constant.low != -1;
}

/* Comparisons, and the functions of integers and floats. */
static bool
compile_plain_call(Program *program, const Call *call, int target)
{
	int code = call->function->code;
	int last = target + list_length(call->arguments) - 1;
	Shape shapes[MOST_ARGUMENTS] = {0};
	bool may_ask;

	if (!compile_arguments(program, call, target, shapes))
		return false;
	may_ask = program->may_ask;
	if (code == OP_COMPARE)
		emit_comparison(program, call->function->flag, target, shapes, target);
	else if (code <= OP_NARROW)
		emit_checked(program, code, target, last, call->type);
	else if (code != OP_NONE)
	{
		emit_fallible(program, code, VALUE_FLOAT, target, last)->flag = call->type == FLOAT4OID;
		if (code == OP_FLOAT_TO_WORD)
			emit_checked(program, OP_NARROW, target, target, call->type);
	}
	if (code == OP_FLOAT_FROM_WORD || division_is_safe(program, code, &shapes[1]))
		program->may_ask = may_ask;
	return true;
}

static bool
compile_by_family(Program *program, const Call *call, int target, Shape *shape)
{
	int code = call->function->code;

	if (code == OP_NONE)
		return compile_plain_call(program, call, target);
	if (code >= FIRST_EXTENT_OP)
		return compile_extent_call(program, call, target);
	if (code == OP_LIKE || code >= FIRST_TEXT_OP)
		return compile_text_call(program, call, target, shape);
	if (code == OP_INTERVAL_EXTRACT || code == OP_INTERVAL_PART)
		return compile_interval_field(program, call, target, shape);
	if (code >= FIRST_FUNCTION_OP && code < FIRST_DECIMAL_FUNCTION_OP)
		return compile_calendar_call(program, call, target, shape);
	if (call->type == NUMERICOID || code >= FIRST_DECIMAL_FUNCTION_OP)
		return compile_decimal_call(program, call, target, shape);
	return compile_plain_call(program, call, target);
}

bool
compile_call(Program *program, const Call *call, int target, Shape *shape)
{
	*shape = shape_of(encoding_of_operand(call->type, -1));
	/* The casts from smallint to oid and its aliases borrow the function of the cast to integer. */
	if (call->function == NULL || shape->encoding.form == FORM_UINT4 ||
		(!shape->encoding.computable && call->type != NUMERICOID))
		return false;
	return compile_by_family(program, call, target, shape);
}
