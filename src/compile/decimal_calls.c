/*
 * Compiles the functions of numeric.
 */
#include "compat.h"

#include "compile/calls.h"

#include "compile/decimal.h"
#include "compile/statistics.h"
#include "compile/survey_sizes.h"
#include "numeric.h"

/* The powers of ten up to this one are exact as doubles, and fit a word. */
#define MOST_FLOAT_SCALE 18
/* A smaller quotient may show more places than the greatest scale has. */
#define LEAST_HELD_QUOTIENT 2e-8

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

/*
 * The scale that holds the quotients of all dividends by a constant, or else of those from 10^-4
 * up. The least dividend needs the most places.
 */
static int
scale_for_divisor(const Shape *dividend, Wide divisor, int divisor_scale)
{
	int lead = disk_leading_digit(divisor, divisor_scale);
	int of_zero = quotient_places(0, lead);
	int of_least = quotient_places(disk_leading_digit(1, shape_scale(dividend)), lead);
	int scale = Min(of_least, Max(MOST_SURVEYED_SCALE, of_zero + DISK_BASE_DIGITS));

	return Min(scale, DECIMAL_DIGITS);
}

/* A dividend of 0 is given the places of a 1. */
static bool
quotient_may_be_tiny(PlannerInfo *root, const Call *call)
{
	return Min(survey_sizes(root, linitial(call->arguments)).least, 1) <
		   survey_sizes(root, lsecond(call->arguments)).greatest * LEAST_HELD_QUOTIENT;
}

/* A quotient that shows more places than its register's scale is undecided. */
static bool
compile_division(Program *program, const Call *call, int target, Shape *shape)
{
	Shape shapes[2];
	int scale = MOST_SURVEYED_SCALE;
	Op *op;

	if (!compile_arguments(program, call, target, shapes))
		return false;
	if (shapes[1].constant_op >= 0 && !shapes[1].always_null)
	{
		Value divisor = program->ops[shapes[1].constant_op].constant;

		if (decimal_is_finite(divisor))
			scale = scale_for_divisor(&shapes[0], value_decimal(divisor), shape_scale(&shapes[1]));
	}
	scale = Max(scale, Max(shape_scale(&shapes[0]), shape_scale(&shapes[1])));
	op = emit_fallible(program, OP_DECIMAL_DIVIDE, VALUE_DECIMAL, target, target + 1);
	op->flag = scale;
	op->constant = (Value){shape_scale(&shapes[0]), shape_scale(&shapes[1])};
	*shape = decimal_shape(scale);
	shape->scale_varies = true;
	program->may_not_fit |=
		scale > MOST_SURVEYED_SCALE || (scale == MOST_SURVEYED_SCALE && program->root != NULL &&
										quotient_may_be_tiny(program->root, call));
	return true;
}

static bool
compile_bucket(Program *program, const Call *call, int target)
{
	Shape shapes[MOST_ARGUMENTS];
	Datum count;
	int scale = 0;
	Op *op;

	if (!constant_argument(program, call, MOST_ARGUMENTS, &count) || DatumGetInt32(count) <= 0 ||
		DatumGetInt32(count) == INT32_MAX)
		return false;
	for (int at = 0; at < MOST_ARGUMENTS; at++)
	{
		if (!compile_argument(program, call, at, target + at, &shapes[at]))
			return false;
		scale = Max(scale, shape_scale(&shapes[at]));
	}
	for (int at = 0; at < MOST_ARGUMENTS; at++)
		emit_rescale(program, target + at, &shapes[at], scale);
	op = emit_fallible(program, OP_WIDTH_BUCKET, encoding_kind(shapes[0].encoding), target,
					   target + 1);
	op->c = target + 2;
	op->flag = FLOAT_BUCKET_DIVIDES_FIRST;
	op->constant = word_value(DatumGetInt32(count));
	return true;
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
		case OP_DECIMAL_DIVIDE:
			return compile_division(program, call, target, shape);
		case OP_WIDTH_BUCKET:
			return compile_bucket(program, call, target);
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
