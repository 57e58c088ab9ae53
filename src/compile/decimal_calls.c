/*
 * Compiles the functions of numeric.
 */
#include "postgres.h"

#include "compile/calls.h"

#include "compile/decimal.h"
#include "compile/statistics.h"
#include "numeric.h"

/* The powers of ten up to this one are exact as doubles, and fit a word. */
#define MOST_FLOAT_SCALE 18

bool
emit_parse(Program *program, const Var *column, int32 typmod, int target, Shape *shape)
{
	bool is_declared = typmod >= VARHDRSZ;
	NumericSurvey survey = program->survey_column != NULL
							   ? program->survey_column(program->scope, column)
							   : survey_variable(program->root, column);
	int scale = is_declared ? Max(numeric_declared_scale(typmod), 0) : survey.scale;

	if (scale > DECIMAL_DIGITS)
		return false;
	emit_fallible(program, OP_DECIMAL_PARSE, VALUE_BYTES, target, target)->flag = scale;
	program->may_not_fit |= !survey.all_fit || scale > MOST_SURVEYED_SCALE;
	*shape = decimal_shape(scale);
	shape->scale_varies = !is_declared;
	return true;
}

static bool
compile_arithmetic(Program *program, const Call *call, int target, Shape *shape)
{
	int code = call->function->code;
	int last = list_length(call->arguments) - 1;
	Shape shapes[MOST_ARGUMENTS] = {0};
	int scale;

	if (!compile_arguments(program, call, target, shapes))
		return false;
	if (code == OP_DECIMAL_ADD || code == OP_DECIMAL_SUBTRACT)
		emit_same_scale(program, target, &shapes[0], target + 1, &shapes[1]);
	scale = shape_scale(&shapes[0]) + (code == OP_DECIMAL_MULTIPLY ? shape_scale(&shapes[1]) : 0);
	*shape = decimal_shape(scale);
	shape->scale_varies = shapes[0].scale_varies || shapes[last].scale_varies;
	emit(program, code, VALUE_DECIMAL, target, target + last);
	program->may_ask |= code != OP_DECIMAL_FROM_WORD;
	program->may_not_fit |= shape->scale_varies && scale > MOST_SURVEYED_SCALE;
	return scale <= DECIMAL_DIGITS;
}

/* Compiles the first argument, keeping `places` digits after the point, or fewer before it. */
static bool
compile_rounded(Program *program, const Call *call, int places, int target, Shape *shape)
{
	int dropped;

	if (places < -DECIMAL_DIGITS || places > DECIMAL_DIGITS ||
		!compile_argument(program, call, 0, target, shape) ||
		(dropped = shape_scale(shape) - places) > DECIMAL_DIGITS)
		return false;
	if (dropped > 0)
	{
		Op *op = emit(program, OP_DECIMAL_ROUND, VALUE_DECIMAL, target, target);

		op->flag = call->function->flag;
		op->constant = decimal_value(power_of_ten(dropped));
		*shape = decimal_shape(places);
	}
	emit_rescale(program, target, shape, Max(places, 0));
	*shape = decimal_shape(Max(places, 0));
	return true;
}

static void
emit_display(Program *program, Wide bound, int target, const Shape *shape)
{
	Op *op = emit(program, OP_DECIMAL_DISPLAY, VALUE_DECIMAL, target, target);

	op->flag = shape_scale(shape);
	op->constant = decimal_value(bound);
	program->may_ask |= bound != DECIMAL_NAN;
}

static bool
compile_rounding(Program *program, const Call *call, int target, Shape *shape)
{
	Datum places = Int32GetDatum(0);

	if ((list_length(call->arguments) > 1 && !constant_argument(program, call, 1, &places)) ||
		!compile_rounded(program, call, DatumGetInt32(places), target, shape))
		return false;
	emit_display(program, DECIMAL_NAN, target, shape);
	return true;
}

/* The cast to numeric(p, s), which has no room for an infinity. */
static bool
compile_coercion(Program *program, const Call *call, int target, Shape *shape)
{
	Datum typmod;
	int digits;

	if (!constant_argument(program, call, 1, &typmod) || DatumGetInt32(typmod) < VARHDRSZ ||
		!compile_rounded(program, call, numeric_declared_scale(DatumGetInt32(typmod)), target,
						 shape))
		return false;
	digits = numeric_declared_digits(DatumGetInt32(typmod));
	emit_display(program, digits <= DECIMAL_DIGITS ? power_of_ten(digits) : DECIMAL_INFINITY,
				 target, shape);
	return true;
}

bool
compile_decimal_call(Program *program, const Call *call, int target, Shape *shape)
{
	Shape number;

	switch (call->function->code)
	{
		case OP_DECIMAL_ROUND:
			return compile_rounding(program, call, target, shape);
		case OP_DECIMAL_DISPLAY:
			return compile_coercion(program, call, target, shape);
		case OP_DECIMAL_TO_WORD:
			if (!compile_rounded(program, call, 0, target, &number))
				return false;
			emit_fallible(program, OP_DECIMAL_TO_WORD, VALUE_DECIMAL, target, target);
			emit_checked(program, OP_NARROW, target, target, call->type);
			return true;
		case OP_DECIMAL_TO_FLOAT:
			if (!compile_argument(program, call, 0, target, &number) ||
				shape_scale(&number) > MOST_FLOAT_SCALE)
				return false;
			emit_fallible(program, OP_DECIMAL_TO_FLOAT, VALUE_DECIMAL, target, target)->constant =
				decimal_value(power_of_ten(shape_scale(&number)));
			return true;
		default:
			return compile_arithmetic(program, call, target, shape);
	}
}
