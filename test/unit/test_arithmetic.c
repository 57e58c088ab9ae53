/*
 * Checked arithmetic on every pair of awkward values. The references follow PostgreSQL's rules.
 */
#include <float.h>
#include <math.h>

#include "evaluation.h"

static bool
word_reference(int code, Wide a, Wide b, Wide *result)
{
	if ((code == OP_DIVIDE || code == OP_MODULO) && b == 0)
		return false;
	switch (code)
	{
		case OP_ADD:
			*result = a + b;
			break;
		case OP_SUBTRACT:
			*result = a - b;
			break;
		case OP_MULTIPLY:
			*result = a * b;
			break;
		case OP_DIVIDE:
			*result = a / b;
			break;
		case OP_MODULO:
			*result = a % b;
			break;
		default:
			*result = code == OP_NEGATE || (code == OP_ABSOLUTE && a < 0) ? -a : a;
	}
	return true;
}

TEST(arithmetic_on_integers)
{
	const int64_t edges[] = {
		INT64_MIN, INT64_MIN + 1, -3037000500, INT32_MIN,  -46341,	   INT16_MIN, -7, -1, 0, 1, 2,
		INT16_MAX, 46341,		  INT32_MAX,   3037000499, 3037000500, INT64_MAX};

	for (int code = OP_ADD; code <= OP_NARROW; code++)
		for (int bits = 16; bits <= 64; bits *= 2)
		{
			Evaluation evaluation = evaluation_new("ww", 'w');
			int64_t greatest = INT64_MAX >> (64 - bits);

			describe_case("operation %d, %d bits", code, bits);
			plan_op(evaluation.plan, code, VALUE_WORD, 0, code < OP_NEGATE)->constant =
				(Value){-greatest - 1, greatest};
			for (uint32_t pair = 0; pair < LENGTH(edges) * LENGTH(edges); pair++)
			{
				Cell operands[] = {NUMBER(edges[pair / LENGTH(edges)]),
								   NUMBER(edges[pair % LENGTH(edges)])};
				Cell result = {0};
				bool valid =
					word_reference(code, operands[0].number, operands[1].number, &result.number) &&
					result.number >= -greatest - 1 && result.number <= greatest;

				evaluation_expect(&evaluation, operands, valid ? &result : NULL);
			}
			evaluation_expect(&evaluation, (Cell[]){NULL_CELL, NUMBER(0)}, &NULL_CELL);
			evaluation_check(&evaluation);
		}
}

#define APPLY(code, a, b) \
	((code) == OP_FLOAT_ADD		   ? (a) + (b) \
	 : (code) == OP_FLOAT_SUBTRACT ? (a) - (b) \
	 : (code) == OP_FLOAT_MULTIPLY ? (a) * (b) \
								   : (a) / (b))

static bool
float_reference(int code, bool single, double a, double b, double *result)
{
	*result = single ? APPLY(code, (float) a, (float) b) : APPLY(code, a, b);
	if (code == OP_FLOAT_DIVIDE)
		return !(b == 0 && !isnan(a)) && !(isinf(*result) && !isinf(a)) &&
			   !(*result == 0 && a != 0 && !isinf(b));
	return !(isinf(*result) && !isinf(a) && !isinf(b)) &&
		   !(code == OP_FLOAT_MULTIPLY && *result == 0 && a != 0 && b != 0);
}

static const double float_edges[] = {-INFINITY, -DBL_MAX,	  -FLT_MAX,		-0x1p63, -2.5,	   -0.0,
									 0,			DBL_TRUE_MIN, FLT_TRUE_MIN, 0.1,	 0.5,	   1.5,
									 3,			0x1p63,		  FLT_MAX,		DBL_MAX, INFINITY, NAN};

TEST(arithmetic_on_floats)
{
	for (int code = OP_FLOAT_ADD; code <= OP_FLOAT_DIVIDE; code++)
		for (int single = 0; single <= 1; single++)
		{
			Evaluation evaluation = evaluation_new("ff", 'f');

			describe_case("operation %d, single %d", code, single);
			plan_op(evaluation.plan, code, VALUE_FLOAT, 0, 1)->flag = single;
			for (uint32_t pair = 0; pair < LENGTH(float_edges) * LENGTH(float_edges); pair++)
			{
				double a = float_edges[pair / LENGTH(float_edges)];
				double b = float_edges[pair % LENGTH(float_edges)];
				double result;
				bool valid;

				a = single ? (float) a : a;
				b = single ? (float) b : b;
				valid = float_reference(code, single, a, b, &result);
				evaluation_expect(&evaluation,
								  (Cell[]){NUMBER(float_bits(a)), NUMBER(float_bits(b))},
								  valid ? &NUMBER(float_single_nan(float_bits(result))) : NULL);
			}
			evaluation_check(&evaluation);
		}
}

TEST(arithmetic_converts_floats)
{
	Evaluation to_word = evaluation_new("f", 'w');
	Evaluation to_single = evaluation_new("f", 'f');

	plan_op(to_word.plan, OP_FLOAT_TO_WORD, VALUE_FLOAT, 0, 0);
	plan_op(to_single.plan, OP_FLOAT_NARROW, VALUE_FLOAT, 0, 0)->flag = true;
	for (uint32_t at = 0; at < LENGTH(float_edges); at++)
	{
		double number = float_edges[at];
		float single = (float) number;
		bool survives = !isinf(single) == !isinf(number) && (single == 0) == (number == 0);

		evaluation_expect(&to_word, &NUMBER(float_bits(number)),
						  number >= -0x1p63 && number < 0x1p63 ? &NUMBER(llrint(number)) : NULL);
		evaluation_expect(&to_single, &NUMBER(float_bits(number)),
						  survives ? &NUMBER(float_bits(single)) : NULL);
	}
	evaluation_check(&to_word);
	evaluation_check(&to_single);
}

static bool
decimal_reference(int code, Wide a, Wide b, Wide *result)
{
	Wide limit = (Wide) 1 << (DECIMAL_BITS - 1);

	*result = DECIMAL_NAN;
	if (a == DECIMAL_NAN || b == DECIMAL_NAN)
		return true;
	if (code != OP_DECIMAL_MULTIPLY)
		*result = code == OP_DECIMAL_ADD ? a + b : a - b;
	else if (__builtin_mul_overflow(a, b, result))
		return false;
	return *result >= -limit && *result < limit;
}

TEST(arithmetic_on_decimals)
{
	const Wide edges[] = {-((Wide) 3 << 123),
						  -((Wide) 1 << 64),
						  INT64_MIN,
						  -1,
						  0,
						  1,
						  10,
						  (Wide) 1 << 58,
						  INT64_MAX,
						  ((Wide) 1 << 64) + 5,
						  (Wide) 3 << 123,
						  DECIMAL_NAN};

	for (int code = OP_DECIMAL_ADD; code <= OP_DECIMAL_MULTIPLY; code++)
	{
		Evaluation evaluation = evaluation_new("dd", 'd');

		describe_case("operation %d", code);
		plan_op(evaluation.plan, code, VALUE_DECIMAL, 0, 1);
		for (uint32_t pair = 0; pair < LENGTH(edges) * LENGTH(edges); pair++)
		{
			Cell operands[] = {NUMBER(edges[pair / LENGTH(edges)]),
							   NUMBER(edges[pair % LENGTH(edges)])};
			Cell result = {0};
			bool valid =
				decimal_reference(code, operands[0].number, operands[1].number, &result.number);

			evaluation_expect(&evaluation, operands, valid ? &result : NULL);
		}
		evaluation_check(&evaluation);
	}
}

TEST(arithmetic_turns_dates_into_timestamps)
{
	Evaluation evaluation = evaluation_new("w", 'w');

	plan_op(evaluation.plan, OP_DATE_TO_TIMESTAMP, VALUE_WORD, 0, 0);
	evaluation_expect(&evaluation, &NUMBER(-1), &NUMBER(-86400000000));
	evaluation_expect(&evaluation, &NUMBER(106751982), &NUMBER(9223371244800000000));
	evaluation_expect(&evaluation, &NUMBER(106751983), NULL);
	evaluation_expect(&evaluation, &NUMBER(INT32_MIN), &NUMBER(INT64_MIN));
	evaluation_expect(&evaluation, &NUMBER(INT32_MAX), &NUMBER(INT64_MAX));
	evaluation_check(&evaluation);
}
