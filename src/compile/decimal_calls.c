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
/* PostgreSQL gives a quotient at least this many significant digits. */
#define QUOTIENT_DIGITS 16
/* It leaves 13 digits before the point of a value that is added up. */
#define MOST_SUMMED_QUOTIENT_SCALE 20
#define MOST_DIVISOR 1000000000000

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

/* The first digit in base 10,000 of a positive decimal, and the power that it stands at. */
static int
leading_digit(Wide decimal, int scale, int *weight)
{
	int padded = ROUND_UP(scale, DISK_BASE_DIGITS);

	decimal *= power_of_ten(padded - scale);
	for (*weight = -padded / DISK_BASE_DIGITS; decimal >= DISK_BASE; decimal /= DISK_BASE)
		++*weight;
	return (int) decimal;
}

static void
emit_decimal(Program *program, int target, Value value)
{
	emit(program, OP_CONSTANT, VALUE_DECIMAL, target, target)->constant = value;
}

/*
 * By a positive constant. As in PostgreSQL, the quotient's scale follows from the first digits of
 * both numbers, so the least dividend has the greatest.
 */
static bool
compile_division(Program *program, const Call *call, int target, Shape *shape)
{
	Datum datum;
	struct varlena *numeric;
	Wide divisor;
	Shape dividend;
	int scales[2];
	int weights[2];
	int digit;
	int least_scale;
	int zero_scale;
	int scale;
	Op *op;

	if (!constant_argument(program, call, 1, &datum))
		return false;
	numeric = PG_DETOAST_DATUM_PACKED(datum);
	scales[1] = numeric_display_scale(numeric);
	if (scales[1] > QUOTIENT_DIGITS || !numeric_to_decimal(numeric, scales[1], &divisor) ||
		divisor <= 0 || divisor > MOST_DIVISOR ||
		!compile_argument(program, call, 0, target, &dividend))
		return false;
	scales[0] = shape_scale(&dividend);
	least_scale = Max(scales[0], scales[1]);
	digit = leading_digit(divisor, scales[1], &weights[1]);
	zero_scale = QUOTIENT_DIGITS + DISK_BASE_DIGITS * (weights[1] + 1);
	/* The weight of the greatest threshold that the least dividend reaches. */
	if (leading_digit(1, scales[0], &weights[0]) <= digit)
		weights[0]--;
	scale = QUOTIENT_DIGITS + DISK_BASE_DIGITS * (weights[1] - weights[0]);
	if (zero_scale < least_scale || scale > MOST_SURVEYED_SCALE ||
		scale + scales[1] - scales[0] > DECIMAL_DIGITS)
		return false;

	emit_decimal(program, target + 1, decimal_value(power_of_ten(scale + scales[1] - scales[0])));
	emit_decimal(program, target + 2, (Value){least_scale, zero_scale});
	op = emit_fallible(program, OP_DECIMAL_DIVIDE, VALUE_DECIMAL, target, target + 1);
	op->c = target + 2;
	op->flag = scale;
	op->constant = (Value){
		(int64) divisor,
		(digit + 1) * (int64) power_of_ten(DISK_BASE_DIGITS * (weights[0] + 2) + scales[0])};
	*shape = decimal_shape(scale);
	shape->scale_varies = true;
	program->may_not_fit |= scale > MOST_SUMMED_QUOTIENT_SCALE;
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
