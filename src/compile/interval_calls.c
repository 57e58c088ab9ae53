/*
 * Compiles the functions of intervals. No register holds one as a value of its own: it is a
 * constant, the bytes of a column, or the microseconds between two timestamps.
 */
#include "compat.h"

#include "compile/calls.h"

#include "catalog/pg_type.h"
#include "compile/constant.h"
#include "interval.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static Expr *
without_relabels(Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return expression;
}

bool
subtracts_timestamps(Expr *interval)
{
	Oid function = IsA(interval, OpExpr) ? get_opcode(((OpExpr *) interval)->opno) : InvalidOid;

	return function == F_TIMESTAMP_MI || function == F_TIMESTAMPTZ_MI;
}

static bool
compile_difference(Program *program, Expr *difference, int target)
{
	for (int side = 0; side < 2; side++)
	{
		Shape moment;

		if (!compile_operand(program, list_nth(((OpExpr *) difference)->args, side), target + side,
							 &moment))
			return false;
		emit_checked(program, OP_NARROW, target + side, target + side, TIMESTAMPOID);
	}
	emit_checked(program, OP_SUBTRACT, target, target + 1, INT8OID);
	return true;
}

bool
compile_span(Program *program, Expr *interval, int target, Shape *shape)
{
	Datum datum;
	bool is_null;

	interval = without_relabels(interval);
	if (evaluate_constant(program, interval, &datum, &is_null))
	{
		Op *op = emit(program, OP_CONSTANT, VALUE_DECIMAL, target, target);

		op->flag = is_null ? STATE_NULL : 0;
		op->constant = decimal_value(is_null ? 0 : interval_span(DatumGetPointer(datum)));
	}
	else if (IsA(interval, Var) && compile_value(program, interval, target, shape))
		emit(program, OP_INTERVAL_SPAN, VALUE_BYTES, target, target);
	else if (!subtracts_timestamps(interval))
		emit_undecided(program, target);
	else if (compile_difference(program, interval, target))
		emit(program, OP_DECIMAL_FROM_WORD, VALUE_DECIMAL, target, target);
	else
		return false;
	*shape = decimal_shape(0);
	shape->is_span = true;
	return true;
}

/* Versions differ on an interval's weeks and quarters. */
static bool
interval_has_field(int unit)
{
	return (unit >= CALENDAR_MICROSECOND && unit <= CALENDAR_DAY) || unit == CALENDAR_MONTH ||
		   unit == CALENDAR_YEAR || unit == CALENDAR_EPOCH;
}

bool
compile_interval_field(Program *program, const Call *call, int target, Shape *shape)
{
	int unit = unit_of_call(program, call);
	Expr *interval = without_relabels(lsecond(call->arguments));
	bool is_stored = IsA(interval, Var);
	Shape unused;

	if (!interval_has_field(unit) ||
		!(is_stored
			  ? compile_value(program, interval, target, &unused)
			  : subtracts_timestamps(interval) && compile_difference(program, interval, target)))
		return false;
	emit_fallible(program, call->function->code, is_stored ? VALUE_BYTES : VALUE_WORD, target,
				  target)
		->flag = unit;
	if (call->type == NUMERICOID)
		*shape = decimal_shape(calendar_unit_scale(unit));
	return true;
}
